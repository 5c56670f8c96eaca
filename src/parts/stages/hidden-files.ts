// Part of stage 4. A file written as base64 in data would reach the agent without a file's checks.
import type { Candidate } from "../candidate.ts";
import { signatureOf } from "../content/signatures.ts";

/** Enough base64 to reach a Windows program's header, or the end of a tar file's first. */
const ENCODED_HEAD = 1400;
const DATA_URI = /^\s*data:[^,]{0,200};base64,/i;
/** Lines may be wrapped and indented, and a URI may escape the marks. */
const BASE64 = /^\s*[\w+/%-]{32}[\w+/%=\s-]*$/;
const ESCAPE = /%(2b|2f|3d|0a|0d)/gi;

export function checkHiddenFiles(candidate: Candidate): void {
  for (const text of candidate.longStrings ?? []) {
    const hidden = fileIn(text.slice(0, ENCODED_HEAD));
    if (hidden === undefined) continue;
    candidate.breach("part.binary_in_data", `hides a file (${hidden}) as base64 in its data`, {
      hint: "Send the file as a raw or URL Part.",
    });
  }
}

/** The type of the file that the text encodes, however many times over. */
function fileIn(text: string): string | undefined {
  const encoded = text.replace(DATA_URI, "");
  if (!BASE64.test(encoded)) return undefined;
  const head = Buffer.from(encoded.replace(ESCAPE, decodeURIComponent), "base64");
  return signatureOf(head) ?? fileIn(head.toString("latin1"));
}
