import { createHash, type Hash } from "node:crypto";
import { A2AError } from "../../protocol/errors.ts";
import type { Part } from "../../protocol/model.ts";
import { Batch, Candidate } from "../candidate.ts";
import { type CharsetCheck, checkFor } from "../content/charset.ts";
import { HEAD_SIZE, signatureOf } from "../content/signatures.ts";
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
/** Faults that sound files can have merely by being read as one. */
const OF_JOINING = new Set([
  "part.media_type_mismatch",
  "part.encoding",
  "part.archive_unreadable",
  "part.archive_limit",
  "part.schema",
]);

function breaksOneOf(rules: ReadonlySet<string>, error: unknown): boolean {
  return error instanceof A2AError && rules.has(error.rule ?? "");
}

/** A piece that has a type of its own, and so may be the beginning of another file. */
interface Start {
  readonly piece: Candidate;
  readonly offset: number;
}

/**
 * A file that an artifact holds in one or more pieces. Nothing on the wire says whether more will come,
 * so it is judged as it stands, and again as it grows. Nor does anything say whether a piece that repeats
 * the labels is a second file, so pieces that fail as one file are given a trial as several.
 */
export class ChunkedFile {
  /** Whether all that has come so far may be delivered. */
  isCleared = false;
  /** The whole file, as it was last judged. */
  candidate: Candidate;
  /** Set when the pieces have passed only as these several files. */
  private apart: Candidate[] | undefined;
  private readonly first: Candidate;
  private readonly laterStarts: Start[] = [];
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
  extend(piece: Candidate): boolean {
    const { part } = piece;
    const offset = this.size;
    if (!this.extent.extend(part)) return false;
    if (part.mediaType && !this.flow && offset > 0 && this.size > offset)
      this.laterStarts.push({ piece, offset });
    this.add(bytesIn(part));
    return true;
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
      if (breaksOneOf(CURABLE, error)) return;
      throw error;
    }
    if (this.size < HEAD_SIZE || this.needsWhole()) return;
    const { charset } = this.candidate;
    this.flow = { digest: createHash("sha256"), isValid: charset ? checkFor(charset) : undefined };
    this.laterStarts.length = 0;
    for (const piece of this.pieces.splice(0)) this.flow.digest.update(piece);
  }

  async conclude(batch: Batch): Promise<void> {
    if (!this.isCleared) await this.judge(batch);
    const { candidate, flow } = this;
    if (flow) {
      Object.assign(candidate.findings, { size: this.size, sha256: flow.digest.digest("hex") });
      if (flow.isValid?.() === false) misencoded(candidate);
    }
    for (const file of this.apart ?? [candidate]) batch.inspection.verdicts?.push(file.verdict());
  }

  /** Keeps the work linear: past its beginning, a file is looked at again only when it has doubled. */
  private isWorthJudging(): boolean {
    if (this.judgedSize === 0) return true;
    return !this.needsWhole() && (this.judgedSize < HEAD_SIZE || this.size >= 2 * this.judgedSize);
  }

  private needsWhole(): boolean {
    const { findings, batch } = this.candidate;
    const { scanner, policy } = batch.setup;
    return Boolean(this.apart ?? findings.archive ?? scanner ?? policy.rules ?? schemaOf(this.candidate));
  }

  private async judge(batch: Batch): Promise<void> {
    const whole = this.pieces.length === 1 ? (this.pieces[0] as Buffer) : Buffer.concat(this.pieces);
    this.pieces = [whole];
    this.judgedSize = this.size;
    this.apart = undefined;
    this.candidate = holding(this.first, whole, trialOf(batch));
    try {
      await judgeAll([this.candidate], batch);
    } catch (error) {
      if (!breaksOneOf(OF_JOINING, error)) throw error;
      this.apart = await this.judgeApart(whole, batch);
      if (this.apart === undefined) throw error;
    }
    this.isCleared = true;
  }

  /** Gives the files, if there can be several and all of them pass. */
  private async judgeApart(whole: Buffer, batch: Batch): Promise<Candidate[] | undefined> {
    const [second] = this.laterStarts;
    // A cut through the signature would hide what the file is.
    if (
      !second ||
      signatureOf(whole.subarray(0, second.offset)) !== signatureOf(whole.subarray(0, HEAD_SIZE))
    )
      return undefined;
    const trial = trialOf(batch);
    const starts = [{ piece: this.first, offset: 0 }, ...this.laterStarts];
    const files = starts.map(({ piece, offset }, at) =>
      holding(piece, whole.subarray(offset, starts[at + 1]?.offset), trial),
    );
    try {
      await judgeAll(files, batch);
      return files;
    } catch (error) {
      if (breaksOneOf(OF_JOINING, error)) return undefined;
      throw error;
    }
  }
}

/** A file's pieces have been counted already, and judgements that failed must not count against it. */
function trialOf(batch: Batch): Batch {
  const trial = new Batch(batch.setup, batch.inspection, "output", batch.modes);
  trial.expandedSize = batch.expandedSize;
  return trial;
}

/** A file's first piece, with all of the file in it. */
function holding({ part, path }: Candidate, whole: Buffer, trial: Batch): Candidate {
  const content = part.raw ? { raw: whole } : { text: whole.toString() };
  return new Candidate(trial, { ...part, ...content } as Part, path);
}

/** The files share one trial, and what they expand to counts against `batch` once they have passed. */
async function judgeAll(files: readonly Candidate[], batch: Batch): Promise<void> {
  const trial = (files[0] as Candidate).batch;
  await examine(trial, files.filter(screen));
  batch.expandedSize = trial.expandedSize;
}
