import { randomBytes, randomUUID } from "node:crypto";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type BlobContent, type BlobKey, type BlobStore, scopeOf } from "../../parts/blobs.ts";
import type { Owner } from "../../protocol/caller.ts";
import { MiB } from "../../protocol/limits.ts";
import { DiskBlobs } from "./disk.ts";

interface Kept extends BlobKey {
  readonly size: number;
  readonly putAt: number;
}

const MOST_FILES = 10_000;

/** Goes with the memory task store: a private folder that is removed on closing. The oldest files make room. */
export class TemporaryBlobs implements BlobStore {
  readonly isDurable = false;
  private readonly folder = join(tmpdir(), `parley-blobs-${randomUUID()}`);
  private readonly disk = new DiskBlobs(this.folder, false);
  private readonly secret = randomBytes(32);
  /** Oldest first. */
  private readonly kept = new Map<string, Kept>();
  private readonly capacity: number;
  private size = 0;

  constructor(capacity = 2048 * MiB) {
    this.capacity = capacity;
  }

  async linkSecret(): Promise<Uint8Array> {
    return this.secret;
  }

  async put(key: BlobKey, content: BlobContent): Promise<void> {
    const { size } = content;
    if (size > this.capacity) throw new Error(`A temporary blob store holds at most ${this.capacity} bytes`);
    await this.disk.put(key, content);
    this.forget(key);
    this.kept.set(key.scope + key.sha256, { scope: key.scope, sha256: key.sha256, size, putAt: Date.now() });
    this.size += size;
    for (const oldest of this.kept.values()) {
      if (this.size <= this.capacity && this.kept.size <= MOST_FILES) break;
      await this.delete(oldest);
    }
  }

  get(key: BlobKey): Promise<BlobContent | undefined> {
    return this.disk.get(key);
  }

  sweep(before: number): Promise<number> {
    return this.deleteWhere(({ putAt }) => putAt < before);
  }

  delete(key: BlobKey): Promise<void> {
    this.forget(key);
    return this.disk.delete(key);
  }

  deleteOwner(owner: Owner): Promise<number> {
    const owned = scopeOf(owner);
    return this.deleteWhere(({ scope }) => scope === owned);
  }

  close(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true });
  }

  private async deleteWhere(matches: (blob: Kept) => boolean): Promise<number> {
    const doomed = [...this.kept.values()].filter(matches);
    for (const blob of doomed) await this.delete(blob);
    return doomed.length;
  }

  private forget({ scope, sha256 }: BlobKey): void {
    this.size -= this.kept.get(scope + sha256)?.size ?? 0;
    this.kept.delete(scope + sha256);
  }
}
