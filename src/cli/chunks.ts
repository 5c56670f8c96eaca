import { signatureOf } from "../parts/content/signatures.ts";
import { closesFile, opensFile, repeatsLabels } from "../parts/output/boundaries.ts";
import type { Part } from "../protocol/model.ts";
import { asBuffer } from "../protocol/values.ts";

/** One text or file of an artifact, which may come as several Parts. It ends where the Part pipeline ends it. */
export class ChunkedContent {
  readonly first: Part;
  /** Of the raw chunks so far. */
  size = 0;
  private readonly signature: string | undefined;
  private isClosed = false;

  constructor(first: Part) {
    this.first = first;
    this.signature = first.raw && signatureOf(asBuffer(first.raw));
    if (first.raw) this.count(asBuffer(first.raw));
  }

  /** Takes the Part if it is the next chunk. */
  takes(part: Part): boolean {
    const { first } = this;
    if (this.isClosed || !repeatsLabels(first, part)) return false;
    if (first.text !== undefined) return part.text !== undefined;
    if (!first.raw || !part.raw || opensFile(first, this.signature, asBuffer(part.raw))) return false;
    this.count(asBuffer(part.raw));
    return true;
  }

  private count(piece: Buffer): void {
    this.size += piece.length;
    this.isClosed = closesFile(this.signature, piece, this.size);
  }
}
