import { formatBytes } from "../../protocol/display.ts";
import { tidyingOnInterrupt } from "./interrupt.ts";
import { inertLine } from "./text.ts";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;
const BAR_WIDTH = 20;
/** Leaves room for the bar on a terminal of 80 columns. */
const LONGEST_LABEL = 32;

let isDrawn = false;
let isMidLine = false;

/** Makes way for output. Progress stays away for as long as that output leaves its line unfinished. */
export function makeWayFor(output: string): void {
  clearProgress();
  if (output !== "") isMidLine = !output.endsWith("\n");
}

function clearProgress(): void {
  if (!isDrawn) return;
  isDrawn = false;
  process.stderr.cursorTo(0);
  process.stderr.clearLine(0);
}

/** Tells how many bytes have moved, and of how many if that is known. `label` stands in while they move. */
export type Advance = (done: number, total?: number, label?: string) => void;

function describeTransfer(done: number, total?: number): string {
  if (!total) return formatBytes(done);
  const bar = "█".repeat(Math.min(1, done / total) * BAR_WIDTH).padEnd(BAR_WIDTH, "░");
  return `${bar} ${formatBytes(done)} of ${formatBytes(total)}`;
}

/** Keeps a line on stderr alive while `work` runs, if that is a terminal. Quick work shows nothing. */
export async function withProgress<T>(label: string, work: (advance: Advance) => Promise<T>): Promise<T> {
  const { stderr } = process;
  let transfer: Parameters<Advance> | undefined;
  let frame = 0;
  const startedAt = performance.now();
  const draw = (): void => {
    frame++;
    if (isMidLine) return;
    const [done, total, activity = label] = transfer ?? [];
    const seconds = Math.floor((performance.now() - startedAt) / 1000);
    const detail = done === undefined ? `${seconds}s` : describeTransfer(done, total);
    clearProgress();
    const line = `${FRAMES[frame % FRAMES.length]} ${inertLine(activity).slice(0, LONGEST_LABEL)}  ${detail}`;
    stderr.write(line.slice(0, (stderr.columns || 80) - 1));
    isDrawn = true;
  };
  const timer = stderr.isTTY && process.env.TERM !== "dumb" ? setInterval(draw, FRAME_MS) : undefined;
  const advance: Advance = (done, total, activity) => {
    transfer = done === total ? undefined : [done, total, activity];
  };
  try {
    return await tidyingOnInterrupt(() => work(advance), clearProgress);
  } finally {
    clearInterval(timer);
    clearProgress();
  }
}
