import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { KiB, MiB } from "../../protocol/limits.ts";
import type { Bytes } from "./bytes.ts";

const MOST_IN_MEMORY = 4 * MiB;
/** Content this small is never worth a file. */
const ALWAYS_IN_MEMORY = 32 * KiB;

/** Frees the disk space of a spool that was handed to a user, once the user has dropped it. */
const abandoned = new FinalizationRegistry<FileHandle>((file) => void file.close().catch(() => {}));

/**
 * Holds content while it is judged: in memory while it is small, and then in a file that has no name,
 * so that not even a crash leaves rejected content behind.
 */
export class Spool implements Bytes {
  size = 0;
  private chunks: Uint8Array[] = [];
  private joined: Buffer | undefined;
  private file: FileHandle | undefined;

  /**
   * `held` is the size of the spools that are kept beside this one, which share its room in memory.
   * The caller releases the result. If the source fails, nothing is left to release.
   */
  static async from(source: AsyncIterable<Uint8Array>, held = 0): Promise<Spool> {
    const spool = new Spool();
    const room = Math.max(MOST_IN_MEMORY - held, ALWAYS_IN_MEMORY);
    try {
      for await (const chunk of source) await spool.append(chunk, room);
      return spool;
    } catch (error) {
      await spool.release();
      throw error;
    }
  }

  async read(start: number, length: number): Promise<Buffer> {
    if (this.file === undefined) {
      this.joined ??= Buffer.concat(this.chunks.splice(0));
      return this.joined.subarray(start, start + length);
    }
    const buffer = Buffer.allocUnsafe(Math.max(0, Math.min(length, this.size - start)));
    const { bytesRead } = await this.file.read(buffer, 0, buffer.length, start);
    return buffer.subarray(0, bytesRead);
  }

  async release(): Promise<void> {
    await this.file?.close();
  }

  private async append(chunk: Uint8Array, room: number): Promise<void> {
    this.size += chunk.length;
    this.chunks.push(chunk);
    if (this.size <= room) return;
    if (this.file === undefined) {
      const path = join(tmpdir(), `parley-${randomUUID()}`);
      this.file = await open(path, "ax+", 0o600);
      abandoned.register(this, this.file);
      await unlink(path);
    }
    // In one piece, since each write waits a turn of the event loop, and the sender is blamed for a long wait.
    await this.file.appendFile(Buffer.concat(this.chunks.splice(0)));
  }
}
