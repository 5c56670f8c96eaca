import { randomBytes, randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { link, mkdir, open, readdir, readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type BlobContent, type BlobKey, type BlobStore, scopeOf } from "../../parts/blobs.ts";
import type { Owner } from "../../protocol/caller.ts";
import { once } from "./once.ts";

const SECRET_FILE = "link.key";

/** For `catch`: a missing file gives `undefined`. */
function ifMissing(error: NodeJS.ErrnoException): undefined {
  if (error.code !== "ENOENT") throw error;
}

/** A folder for each owner, and in it a file for each hash. Several processes may share one. */
export class DiskBlobs implements BlobStore {
  readonly isDurable: boolean;
  private readonly root: string;

  constructor(root: string, isDurable = true) {
    this.root = root;
    this.isDurable = isDurable;
  }

  readonly linkSecret = once(async () => {
    const path = join(this.root, SECRET_FILE);
    const existing = await readFile(path).catch(ifMissing);
    if (existing) return existing;
    // Unlike a rename, a link never replaces the key that another process has just made.
    await this.write(path, randomBytes(32), (draft) =>
      link(draft, path).catch((error: NodeJS.ErrnoException) => {
        if (error.code !== "EEXIST") throw error;
      }),
    );
    return readFile(path);
  });

  async put(key: BlobKey, content: BlobContent): Promise<void> {
    const path = this.pathOf(key);
    const now = new Date();
    const isRenewed = await utimes(path, now, now).then(() => true, ifMissing);
    if (!isRenewed) await this.write(path, content.stream(), (draft) => rename(draft, path));
  }

  async get(key: BlobKey): Promise<BlobContent | undefined> {
    const path = this.pathOf(key);
    const status = await stat(path).catch(ifMissing);
    return status && { size: status.size, stream: () => createReadStream(path) };
  }

  async sweep(before: number): Promise<number> {
    let deleted = 0;
    for (const entry of (await readdir(this.root, { withFileTypes: true }).catch(ifMissing)) ?? []) {
      if (entry.isDirectory()) deleted += await this.deleteIn(entry.name, before);
    }
    return deleted;
  }

  deleteOwner(owner: Owner): Promise<number> {
    return this.deleteIn(scopeOf(owner), Infinity);
  }

  async delete(key: BlobKey): Promise<void> {
    await rm(this.pathOf(key), { force: true });
  }

  async close(): Promise<void> {}

  private pathOf({ scope, sha256 }: BlobKey): string {
    return join(this.root, scope, sha256);
  }

  /** Drafts that a crash left behind go too. */
  private async deleteIn(scope: string, before: number): Promise<number> {
    const folder = join(this.root, scope);
    let deleted = 0;
    for (const name of (await readdir(folder).catch(ifMissing)) ?? []) {
      const status = await stat(join(folder, name)).catch(ifMissing);
      if (status === undefined || status.mtimeMs >= before) continue;
      await rm(join(folder, name), { force: true });
      deleted++;
    }
    return deleted;
  }

  /** Writes a draft beside `path`, and has `publish` give it its name once it is safely on disk. */
  private async write(
    path: string,
    content: Uint8Array | AsyncIterable<Uint8Array>,
    publish: (draft: string) => Promise<void>,
  ): Promise<void> {
    const folder = dirname(path);
    const firstMade = await mkdir(folder, { recursive: true, mode: 0o700 });
    const draft = `${path}.${randomUUID()}`;
    try {
      await writeFile(draft, content, { mode: 0o600, flag: "wx", flush: this.isDurable });
      await publish(draft);
    } finally {
      await rm(draft, { force: true });
    }
    // A name lasts only once its folder is synced, and so does the name of each new folder.
    const outermost = firstMade === undefined ? folder : dirname(firstMade);
    for (let next = folder; this.isDurable; next = dirname(next)) {
      await syncFolder(next);
      if (next.length <= outermost.length) break;
    }
  }
}

async function syncFolder(path: string): Promise<void> {
  if (process.platform === "win32") return;
  const folder = await open(path);
  try {
    await folder.sync();
  } finally {
    await folder.close();
  }
}
