// Where accepted files are kept. The implementations are in src/store/blobs.
import type { Owner } from "../protocol/caller.ts";
import { sha256Of } from "./content/bytes.ts";

export interface BlobKey {
  /** Stands for the owner. */
  readonly scope: string;
  readonly sha256: string;
}

export interface BlobContent {
  readonly size: number;
  stream(): AsyncIterable<Uint8Array>;
}

export interface BlobStore {
  /** Whether blobs outlive the process. */
  readonly isDurable: boolean;
  /** Signs links. Every process that shares the store gets the same one. */
  linkSecret(): Promise<Uint8Array>;
  /** A blob appears whole or not at all. Putting it again renews its age. */
  put(key: BlobKey, content: BlobContent): Promise<void>;
  get(key: BlobKey): Promise<BlobContent | undefined>;
  /** Deletes the blobs last put before this time, in epoch milliseconds, and counts them. */
  sweep(before: number): Promise<number>;
  /** A blob that is not there is no error. */
  delete(key: BlobKey): Promise<void>;
  deleteOwner(owner: Owner): Promise<number>;
  close(): Promise<void>;
}

/** A name for an owner that is safe in a path or a link, and does not spell out who it is. */
export function scopeOf({ principal, tenant }: Owner): string {
  return sha256Of(JSON.stringify([principal, tenant])).slice(0, 32);
}
