// Loaded into a server with --import, so that it can be asked what it holds.
import { getHeapStatistics, queryObjects } from "node:v8";

export interface Memory {
  /** Bytes of heap and buffers in use after a full collection. */
  readonly held: number;
  readonly rss: number;
}

export interface Answers {
  readonly memory: Memory;
  readonly timers: number;
}

const Timeout = setTimeout(() => {}).constructor;

const ANSWERS: { [Question in keyof Answers]: () => Answers[Question] } = {
  memory() {
    // Buffers that the first collection finds dead are released by the second.
    globalThis.gc?.();
    globalThis.gc?.();
    const { used_heap_size, external_memory } = getHeapStatistics();
    return { held: used_heap_size + external_memory, rss: process.memoryUsage.rss() };
  },
  // Node's own list of active resources leaves out timers that do not keep the process alive.
  timers: () => queryObjects(Timeout, { format: "count" }),
};

process.on("message", (question: keyof Answers) => process.send?.(ANSWERS[question]()));
process.on("disconnect", () => process.exit());
