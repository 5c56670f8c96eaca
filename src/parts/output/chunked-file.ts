import { createHash, type Hash } from "node:crypto";
import { A2AError } from "../../protocol/errors.ts";
import type { Part } from "../../protocol/model.ts";
import { Batch, Candidate } from "../candidate.ts";
import { type CharsetCheck, checkFor } from "../content/charset.ts";
import { HEAD_SIZE } from "../content/signatures.ts";
import { examine, screen } from "../examination.ts";
import { checkSize } from "../stages/budget.ts";
import { misencoded } from "../stages/detect.ts";
import { schemaOf } from "../stages/rules.ts";
import { bytesIn, FileExtent } from "./file-extent.ts";

/** Faults that the rest of a file may yet put right. */
const CURABLE = new Set([
  "part.media_type_mismatch",
  "part.encoding",
  "part.archive_unreadable",
  "part.schema",
  "part.custom",
]);
/**
 * A file that an artifact holds in one or more pieces. Nothing on the wire says whether more will come,
 * so it is judged as it stands, and again as it grows.
 */
export class ChunkedFile {
  /** Whether all that has come so far may be delivered. */
  isCleared = false;
  /** The whole file, as it was last judged. */
  candidate: Candidate;
  private readonly first: Candidate;
  private readonly extent: FileExtent;
  private pieces: Buffer[] = [];
  private judgedSize = 0;
  /** Set once its beginning has passed and nothing needs all of it at once. Pieces are then not kept. */
  private flow: { readonly digest: Hash; readonly isValid: CharsetCheck | undefined } | undefined;

  constructor(first: Candidate) {
    this.first = first;
    this.candidate = first;
    this.extent = new FileExtent(first.part);
    this.add(bytesIn(first.part));
  }

  /** Takes the Part if it is this file's next piece, and says whether it was. */
  extend(part: Part): boolean {
    const isNext = this.extent.extend(part);
    if (isNext) this.add(bytesIn(part));
    return isNext;
  }

  private get size(): number {
    return this.extent.size;
  }

  private add(piece: Buffer): void {
    if (piece.length === 0) return;
    if (this.flow) {
      this.flow.digest.update(piece);
      if (this.flow.isValid?.(piece) === false) misencoded(this.candidate);
    } else {
      checkSize(this.candidate, this.size);
      this.pieces.push(piece);
      this.isCleared = false;
    }
  }

  /** Judges what has come so far, if that could clear it. Throws only for a fault that no more can cure. */
  async review(batch: Batch): Promise<void> {
    if (this.isCleared || !this.isWorthJudging()) return;
    try {
      await this.judge(batch);
    } catch (error) {
      if (error instanceof A2AError && CURABLE.has(error.rule ?? "")) return;
      throw error;
    }
    if (this.size < HEAD_SIZE || this.needsWhole()) return;
    const { charset } = this.candidate;
    this.flow = { digest: createHash("sha256"), isValid: charset ? checkFor(charset) : undefined };
    for (const piece of this.pieces.splice(0)) this.flow.digest.update(piece);
  }

  async conclude(batch: Batch): Promise<void> {
    if (!this.isCleared) await this.judge(batch);
    const { candidate, flow } = this;
    if (flow) {
      Object.assign(candidate.findings, { size: this.size, sha256: flow.digest.digest("hex") });
      if (flow.isValid?.() === false) misencoded(candidate);
    }
    batch.inspection.verdicts?.push(candidate.verdict());
  }

  /** Keeps the work linear: past its beginning, a file is looked at again only when it has doubled. */
  private isWorthJudging(): boolean {
    if (this.judgedSize === 0) return true;
    return !this.needsWhole() && (this.judgedSize < HEAD_SIZE || this.size >= 2 * this.judgedSize);
  }

  private needsWhole(): boolean {
    const { findings, batch } = this.candidate;
    const { scanner, policy } = batch.setup;
    return Boolean(findings.archive ?? scanner ?? policy.rules ?? schemaOf(this.candidate));
  }

  private async judge(batch: Batch): Promise<void> {
    const { part, path } = this.first;
    const whole = this.pieces.length === 1 ? (this.pieces[0] as Buffer) : Buffer.concat(this.pieces);
    this.pieces = [whole];
    this.judgedSize = this.size;
    // Its pieces have been counted already, and earlier judgements of it must not count against it.
    const own = new Batch(batch.setup, batch.inspection, "output", batch.modes);
    own.expandedSize = batch.expandedSize;
    const content = part.raw ? { raw: whole } : { text: whole.toString() };
    this.candidate = new Candidate(own, { ...part, ...content } as Part, path);
    if (screen(this.candidate)) await examine(own, [this.candidate]);
    batch.expandedSize = own.expandedSize;
    this.isCleared = true;
  }
}
