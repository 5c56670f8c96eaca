// Measures an archive by expanding it. What its headers say about sizes is never believed.
import { Readable, type Transform } from "node:stream";
import { createGunzip, createInflateRaw } from "node:zlib";
import { KiB, MiB } from "../../protocol/limits.ts";
import { type Bytes, chunksOf, sliceOf } from "../content/bytes.ts";
import { isArchive, OPENING_SIZE, signatureOf } from "../content/signatures.ts";
import { Spool } from "../content/spool.ts";
import type { Limits } from "../policy.ts";
import { tarEntries } from "./tar.ts";
import { zipEntries } from "./zip.ts";

export type ArchiveLimits = Pick<Limits, "archiveDepth" | "archiveEntries" | "archiveSize" | "archiveRatio">;

/** Below this, a high ratio harms nobody. */
const HARMLESS_SIZE = 16 * MiB;

/** Its message continues a sentence about the archive. */
export class LimitPassed extends Error {}

export function exceedsRatio(expanded: number, packed: number, ratio: number): boolean {
  return expanded > HARMLESS_SIZE && expanded > packed * ratio;
}

/** Runs a source through a decompressor, no faster than the result is read. */
export async function* through(
  source: AsyncIterable<Uint8Array>,
  decoder: Transform,
): AsyncGenerator<Buffer> {
  const input = Readable.from(source, { objectMode: false });
  input.on("error", (error) => decoder.destroy(error)).pipe(decoder);
  try {
    yield* decoder;
  } finally {
    input.destroy();
  }
}

function isCorruption(error: unknown): boolean {
  return (error as NodeJS.ErrnoException).code?.startsWith("Z_") === true;
}

/** One walk through an archive and all that it holds. It stops at the first limit that is passed. */
export class ArchiveWalk {
  entries = 0;
  expandedSize = 0;
  /** Of the outermost zip's entries, in lower case. */
  readonly names: string[] = [];
  /** Why some of it could not be measured. The walk goes on, so that one bad entry hides no other. */
  unreadable: string | undefined;
  private readonly bytes: Bytes;
  private readonly limits: ArchiveLimits;
  private readonly signal: AbortSignal;

  constructor(bytes: Bytes, limits: ArchiveLimits, signal: AbortSignal) {
    this.bytes = bytes;
    this.limits = limits;
    this.signal = signal;
  }

  /** Throws LimitPassed for an archive that passes a limit. */
  run(): Promise<void> {
    return this.visit(this.bytes, 1);
  }

  private async visit(bytes: Bytes, depth: number, isGunzipped = false): Promise<void> {
    const signature = signatureOf(await bytes.read(0, OPENING_SIZE));
    if (!isArchive(signature)) return;
    // A tar.gz is one archive to anyone who makes it.
    const level = isGunzipped && signature === "application/x-tar" ? depth - 1 : depth;
    if (level > this.limits.archiveDepth) {
      throw new LimitPassed(`holds archives nested more than ${this.limits.archiveDepth} deep`);
    }
    if (signature === "application/zip") await this.visitZip(bytes, level);
    else if (signature === "application/x-tar") await this.visitTar(bytes, level);
    else await this.visitGzip(bytes, level);
  }

  private async visitGzip(bytes: Bytes, depth: number): Promise<void> {
    const gunzip = createGunzip({ chunkSize: 64 * KiB });
    await this.expand(through(chunksOf(bytes), gunzip), depth, true);
    // zlib stops at padding, where other readers go on to a further member.
    for await (const rest of chunksOf(sliceOf(bytes, gunzip.bytesWritten, bytes.size), this.signal)) {
      if (rest.equals(Buffer.alloc(rest.length))) continue;
      this.unreadable ??= "has more after its end";
      return;
    }
  }

  private async visitZip(bytes: Bytes, depth: number): Promise<void> {
    for await (const entry of zipEntries(bytes)) {
      this.countEntry();
      if (depth === 1 && entry.name) this.names.push(entry.name);
      if (entry.unreadable !== undefined) {
        this.unreadable ??= entry.unreadable;
      } else if (entry.isDeflated) {
        await this.expand(through(chunksOf(entry.content), createInflateRaw()), depth, false);
      } else {
        this.countBytes(entry.content.size);
        await this.visit(entry.content, depth + 1);
      }
    }
  }

  private async visitTar(bytes: Bytes, depth: number): Promise<void> {
    for await (const { content, holes } of tarEntries(bytes)) {
      this.countEntry();
      this.countBytes(holes);
      await this.visit(content, depth + 1);
    }
  }

  /** Counts a decompressor's output, and keeps it only if it is itself an archive. */
  private async expand(output: AsyncGenerator<Buffer>, depth: number, isGunzipped: boolean): Promise<void> {
    const spool = await Spool.from(this.archiveIn(output));
    try {
      await this.visit(spool, depth + 1, isGunzipped);
    } finally {
      await spool.release();
    }
  }

  private async *archiveIn(output: AsyncGenerator<Buffer>): AsyncGenerator<Buffer> {
    let opening: Buffer | undefined = Buffer.alloc(0);
    let isKept = true;
    try {
      for await (const chunk of output) {
        this.countBytes(chunk.length);
        if (opening) opening = Buffer.concat([opening, chunk.subarray(0, OPENING_SIZE)]);
        if (opening && opening.length >= OPENING_SIZE) {
          isKept = isArchive(signatureOf(opening));
          opening = undefined;
        }
        if (isKept) yield chunk;
      }
    } catch (error) {
      if (!isCorruption(error)) throw error;
      this.unreadable ??= "is damaged or cut short";
    }
  }

  private countEntry(): void {
    this.signal.throwIfAborted();
    this.entries++;
    const { archiveEntries } = this.limits;
    if (this.entries > archiveEntries) throw new LimitPassed(`has more than ${archiveEntries} entries`);
  }

  private countBytes(size: number): void {
    this.signal.throwIfAborted();
    this.expandedSize += size;
    const { archiveSize, archiveRatio } = this.limits;
    if (this.expandedSize > archiveSize) throw new LimitPassed("expands to more than the size allowed");
    if (exceedsRatio(this.expandedSize, this.bytes.size, archiveRatio)) {
      throw new LimitPassed(`expands to more than ${archiveRatio} times its size`);
    }
  }
}
