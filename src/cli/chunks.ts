import { signatureOf } from "../parts/content/signatures.ts";
import type { Part } from "../protocol/model.ts";
import { asBuffer } from "../protocol/values.ts";

export function continuesFile(first: Part, _last: Part, next: Part): boolean {
  if (first.raw ? next.raw === undefined : first.text === undefined || next.text === undefined) return false;
  if ((next.filename ?? first.filename) !== first.filename) return false;
  if (next.mediaType === undefined) return true;
  return next.mediaType === first.mediaType && !(next.raw && signatureOf(asBuffer(next.raw)));
}
