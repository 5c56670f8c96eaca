import { buffer } from "node:stream/consumers";
import { filePart } from "../parts/sending.ts";
import { parseJson } from "../protocol/codec/json-text.ts";
import { A2AError } from "../protocol/errors.ts";
import { REQUEST_LIMITS } from "../protocol/limits.ts";
import type { Part } from "../protocol/model.ts";
import { readText, textOf, USUAL_JSON_FAULTS } from "../protocol/settings/text-file.ts";
import type { JsonValue } from "../protocol/values.ts";
import { usageError } from "./failure.ts";
import type { PartFlag } from "./grammar/options.ts";

const STDIN = "-";
const LINK = /^https?:\/\//i;
const INLINE_JSON = /^\s*[[{]/;

function readStdin(): Promise<Buffer> {
  if (!process.stdin.readableEnded) return buffer(process.stdin);
  throw usageError("Only one Part can come from the standard input.", "Give the others as files.");
}

export async function readStdinText(): Promise<string> {
  return textOf(await readStdin(), "The standard input");
}

/** Parses JSON that the user wrote. `name` says where. */
export function jsonFrom(text: string, name: string): JsonValue {
  if (text.trim() === "") throw usageError(`${name} is empty.`, "Give it one JSON value.");
  try {
    return parseJson(text, REQUEST_LIMITS) as JsonValue;
  } catch (error) {
    if (!(error instanceof A2AError)) throw error;
    const position = /position (\d+)/.exec(error.message)?.[1];
    const line = position ? `:${text.slice(0, Number(position)).split("\n").length}` : "";
    throw usageError(`${name}${line}: ${error.message}`, error.hint ?? USUAL_JSON_FAULTS);
  }
}

async function dataFrom(value: string): Promise<JsonValue> {
  if (value === STDIN) return jsonFrom(await readStdinText(), "stdin");
  return INLINE_JSON.test(value) ? jsonFrom(value, "--data") : jsonFrom(readText(value), value);
}

async function partFrom({ kind, value, mediaType }: PartFlag): Promise<Part> {
  const declared = mediaType === undefined ? {} : { mediaType };
  if (kind === "text") return { text: value, ...declared };
  if (kind === "data") return { data: await dataFrom(value), ...declared };
  if (LINK.test(value)) return { url: value, ...declared };
  return filePart(value === STDIN ? await readStdin() : value, { mediaType });
}

/** The Parts, in the order of their flags. */
export async function partsFrom(flags: readonly PartFlag[]): Promise<Part[]> {
  const parts: Part[] = [];
  for (const flag of flags) parts.push(await partFrom(flag));
  return parts;
}

export function nameOf({ kind, value }: PartFlag): string {
  if (kind === "text") return "The text";
  return value === STDIN || INLINE_JSON.test(value) ? `--${kind}` : value;
}

/** Has an error about `message.parts[1]` speak of the file that the user named. */
export function aboutFlags(error: unknown, flags: readonly PartFlag[]): unknown {
  if (!(error instanceof A2AError)) return error;
  const message = error.message.replace(/^message\.parts\[(\d+)\](?= )/, (path, at: string) => {
    const flag = flags[Number(at)];
    if (!flag) return path;
    return flag.kind === "file" && LINK.test(flag.value) ? "--file" : nameOf(flag);
  });
  return error.with({ message });
}
