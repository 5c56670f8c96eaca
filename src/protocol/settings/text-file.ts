import { readFileSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { A2AError } from "../errors.ts";

export const USUAL_JSON_FAULTS =
  "Look for single quotes, a comment, a code fence, NaN, Infinity or a trailing comma.";

/** A failed file operation in the system's own words, such as "no such file or directory". */
export function fileError(action: string, path: string, cause: unknown): A2AError {
  const { errno = 0, message } = cause as NodeJS.ErrnoException;
  const why = getSystemErrorMap().get(errno)?.[1] ?? message;
  return new A2AError("INVALID_CONFIGURATION", `Cannot ${action} ${path}: ${why}.`, {
    rule: "file.unusable",
    hint: "Check the path and its permissions.",
    cause,
  });
}

export function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (cause) {
    throw fileError("read", path, cause);
  }
}

/** Decodes UTF-8, without the byte order mark that some editors add. */
export function textOf(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new A2AError("INVALID_CONFIGURATION", `${name} is not UTF-8 text.`, {
      rule: "file.encoding",
      hint: "Save it again with the encoding UTF-8.",
    });
  }
}

export function readText(path: string): string {
  return textOf(readBytes(path), path);
}
