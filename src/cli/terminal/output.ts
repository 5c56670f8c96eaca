// Results go to stdout, and everything else to stderr.
import { makeWayFor } from "./progress.ts";
import { inert, inertLine, paint, type Tone } from "./text.ts";

export type Format = "text" | "json" | "jsonl";

export interface OutputFlags {
  readonly output: Format;
  readonly debug?: boolean;
}

/** Text, or text in a tone. */
export type Cell = string | readonly [Tone | undefined, string];

function parts(cell: Cell): readonly [Tone | undefined, string] {
  return typeof cell === "string" ? [undefined, cell] : cell;
}

let endsInBlankLine = true;

function write(text: string, stream: NodeJS.WriteStream = process.stdout): void {
  makeWayFor(text);
  stream.write(text);
  if (stream === process.stdout) endsInBlankLine = text === "\n";
}

/** Prints a blank line, unless the output is empty or has just had one. */
export function printGap(): void {
  if (!endsInBlankLine) write("\n");
}

export function printText(text: string): void {
  write(inert(text));
}

export function printLine(...cells: readonly Cell[]): void {
  write(`${cells.map((cell) => paint(...parts(cell))).join("")}\n`);
}

/** Prints `Label: value`, or nothing if there is no value. */
export function printField(label: string, value: Cell | undefined): void {
  if (value) printLine(["dim", `${label}: `], value);
}

/** Prints aligned columns. Without `headings` it is an indented list. */
export function printTable(rows: readonly (readonly Cell[])[], headings?: readonly string[]): void {
  const table = headings ? [headings.map((heading): Cell => ["dim", heading]), ...rows] : rows;
  const widthOf = (cell: Cell): number => inertLine(parts(cell)[1]).length;
  const widths: number[] = [];
  for (const row of table) {
    for (const [at, cell] of row.entries()) widths[at] = Math.max(widths[at] ?? 0, widthOf(cell));
  }
  for (const row of table) {
    const padded = row.map(
      (cell, at) => paint(...parts(cell)) + " ".repeat((widths[at] ?? 0) - widthOf(cell)),
    );
    write(`${headings ? "" : "  "}${padded.join("  ").trimEnd()}\n`);
  }
}

/** Prints a titled table after a blank line, or nothing if it has no rows. */
export function printSection(title: string, rows: readonly (readonly Cell[])[]): void {
  if (rows.length === 0) return;
  printLine();
  printLine(["bold", `${title}:`]);
  printTable(rows);
}

export function printJson(value: unknown, format: Format): void {
  printText(`${JSON.stringify(value, null, format === "jsonl" ? 0 : 2)}\n`);
}

/** Prints `value` if JSON was asked for, and otherwise leaves it to `printAsText`. */
export function printResult({ output }: OutputFlags, value: unknown, printAsText: () => void): void {
  if (output === "text") printAsText();
  else printJson(value, output);
}

/** A remark on stderr. Its later lines are indented, so that none can pass for a remark of its own. */
export function remark(label: string, text: string, tone: Tone = "dim"): void {
  const indented = inert(text).replaceAll("\n", `\n${" ".repeat(label.length + 2)}`);
  write(`${paint(tone, `${label}:`, process.stderr)} ${indented}\n`, process.stderr);
}
