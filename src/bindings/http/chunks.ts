/** A chunk costs far more than a byte to keep, so a sender of single bytes must not decide how many there are. */
const MOST_LOOSE_CHUNKS = 1024;

/** Bytes that arrive in pieces. */
export class Chunks {
  size = 0;
  private pieces: Buffer[] = [];
  private merged = 0;

  add(chunk: Buffer): void {
    this.size += chunk.length;
    if (this.pieces.push(chunk) - this.merged < MOST_LOOSE_CHUNKS) return;
    this.merged = this.pieces.push(Buffer.concat(this.pieces.splice(this.merged)));
  }

  /** Gives all the bytes, and keeps none. */
  take(): Buffer {
    const { pieces } = this;
    this.pieces = [];
    this.size = 0;
    this.merged = 0;
    return pieces.length === 1 ? (pieces[0] as Buffer) : Buffer.concat(pieces);
  }
}
