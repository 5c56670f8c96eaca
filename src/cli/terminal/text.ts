// Everything that reaches the terminal passes through here, since an agent's text may hold escapes.
import { relative } from "node:path";
import { styleText } from "node:util";

/** Control characters but tab and newline, and those that reorder the text around them. */
const ACTIVE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Text that a terminal shows and does not obey. The escapes are JSON's, so JSON keeps its value. */
export function inert(text: string): string {
  // A chunk of streamed text may end between the two halves of a CRLF.
  return text.replace(/\r(?=\n|$)/g, "").replace(ACTIVE, escaped);
}

/** The same on one line, so that a value cannot pass for the next field. */
export function inertLine(text: string): string {
  return inert(text).replace(/[\t\n]+/g, " ");
}

export type Tone = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";

/** One line of inert text, in colour if the stream is a terminal and NO_COLOR allows. */
export function paint(
  tone: Tone | undefined,
  text: string,
  stream: NodeJS.WriteStream = process.stdout,
): string {
  return tone ? styleText(tone, inertLine(text), { stream }) : inertLine(text);
}

/** A command that is safe to paste into a shell, whoever chose its words. */
export function commandLine(...words: readonly string[]): string {
  // Started by npm or npx, the command is probably not on the user's own PATH.
  const program = process.env.npm_command ? ["node", relative(".", process.argv[1] ?? "")] : ["parley"];
  return [...program, ...words]
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
}

/** In UTC, to the second. */
export function formatTime(time: number | string): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, "Z");
}
