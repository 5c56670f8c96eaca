import { createHash, hash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { KiB, MiB } from "../../protocol/limits.ts";
import { asBuffer } from "../../protocol/values.ts";
import type { Content } from "../inspection.ts";

/** Content that can be read at any position, whether it lies in memory or on disk. */
export interface Bytes {
  readonly size: number;
  /** Gives less than was asked for only at the end. */
  read(start: number, length: number): Promise<Buffer>;
}

const CHUNK_SIZE = 128 * KiB;
/** Reading from memory never waits, so other requests are given a turn this often. */
const BYTES_PER_TURN = 2 * MiB;

export function bytesOf(content: Uint8Array): Bytes {
  const buffer = asBuffer(content);
  return { size: buffer.length, read: async (start, length) => buffer.subarray(start, start + length) };
}

export function sliceOf(bytes: Bytes, offset: number, length: number): Bytes {
  const size = Math.max(0, Math.min(length, bytes.size - offset));
  return {
    size,
    read: (start, wanted) => bytes.read(offset + start, Math.max(0, Math.min(wanted, size - start))),
  };
}

export async function* chunksOf(bytes: Bytes, signal?: AbortSignal): AsyncGenerator<Buffer> {
  for (let start = 0; start < bytes.size; start += CHUNK_SIZE) {
    if (start > 0 && start % BYTES_PER_TURN === 0) await nextTurn();
    signal?.throwIfAborted();
    yield bytes.read(start, CHUNK_SIZE);
  }
}

export function sha256Of(content: string | Uint8Array): string {
  return hash("sha256", content);
}

export async function digestOf(bytes: Bytes, signal?: AbortSignal): Promise<string> {
  const digest = createHash("sha256");
  for await (const chunk of chunksOf(bytes, signal)) digest.update(chunk);
  return digest.digest("hex");
}

export function contentOf(bytes: Bytes, sha256: string, mediaType: string): Content {
  return {
    size: bytes.size,
    sha256,
    mediaType,
    stream: () => chunksOf(bytes),
    bytes: () => bytes.read(0, bytes.size),
  };
}
