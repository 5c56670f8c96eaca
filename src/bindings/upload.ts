import { Readable } from "node:stream";
import { KiB } from "../protocol/limits.ts";
import type { Target } from "./binding.ts";

const SLICE = 64 * KiB;

type Listener = NonNullable<Target["onUpload"]>;

function* slicesOf(body: Buffer, onUpload: Listener): Generator<Buffer> {
  for (let at = 0; at < body.length; at += SLICE) {
    yield body.subarray(at, at + SLICE);
    onUpload(Math.min(at + SLICE, body.length), body.length);
  }
}

/** One write tells nothing until it ends, so a large body that someone watches goes in slices. */
export function watchedUpload(
  { onUpload }: Target,
  body: string | Buffer | undefined,
): { readonly size: number; readonly slices: Readable } | undefined {
  if (!onUpload || !body || body.length <= SLICE) return undefined;
  const bytes = typeof body === "string" ? Buffer.from(body) : body;
  return { size: bytes.length, slices: Readable.from(slicesOf(bytes, onUpload), { objectMode: false }) };
}
