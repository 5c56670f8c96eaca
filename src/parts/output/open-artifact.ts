import type { Part, StreamResponse, TaskArtifactUpdateEvent } from "../../protocol/model.ts";
import { type Batch, Candidate } from "../candidate.ts";
import { examine, recordRefusal, screen } from "../examination.ts";
import { withParts } from "../input.ts";
import { parseMediaType } from "../media-types.ts";
import type { Setup } from "../setup.ts";
import { checkBudget, checkMetadata } from "../stages/budget.ts";
import { checkFilename } from "../stages/structure.ts";
import { ChunkedFile } from "./chunked-file.ts";

/** Whether a Part can be judged only with its neighbours: bytes, or text that must add up to a typed document. */
export function isPiece({ schemas }: Setup, part: Part): boolean {
  if (part.raw !== undefined) return true;
  const type = part.text === undefined || !part.mediaType ? undefined : parseMediaType(part.mediaType);
  return type !== undefined && schemas.find(type) !== undefined;
}

/** An artifact that holds a file. Its events are held back for as long as that file is in doubt. */
export class OpenArtifact {
  private file: ChunkedFile | undefined;
  private readonly held: StreamResponse[] = [];

  /** `delivered` is what earlier turns put in it. */
  constructor(batch: Batch, delivered: readonly Part[]) {
    for (const [at, part] of delivered.entries()) {
      const piece = new Candidate(batch, part, `artifact.parts[${at}]`);
      if (!this.file?.extend(piece) && isPiece(batch.setup, part)) this.file = new ChunkedFile(piece);
    }
  }

  /** Takes the next event, and gives those that may now be delivered. */
  async extend(batch: Batch, update: TaskArtifactUpdateEvent, path: string): Promise<StreamResponse[]> {
    const { artifact } = update;
    const candidates = artifact.parts.map((part, at) => new Candidate(batch, part, `${path}.parts[${at}]`));
    try {
      checkMetadata(batch, artifact.metadata, path);
      for (const candidate of candidates) await this.add(candidate);
      if (!update.lastChunk) await this.file?.review(batch);
    } catch (error) {
      throw recordRefusal(batch, this.file ? [this.file.candidate, ...candidates] : candidates, error);
    }
    const parts = candidates.map(({ part }) => part);
    this.held.push({ artifactUpdate: { ...update, artifact: withParts(artifact, parts) } });
    if (update.lastChunk) return this.conclude(batch);
    return this.file?.isCleared === false ? [] : this.held.splice(0);
  }

  async conclude(batch: Batch): Promise<StreamResponse[]> {
    const { file } = this;
    try {
      await file?.conclude(batch);
    } catch (error) {
      throw recordRefusal(batch, file ? [file.candidate] : [], error);
    }
    return this.held.splice(0);
  }

  private async add(candidate: Candidate): Promise<void> {
    checkFilename(candidate);
    const { batch, part } = candidate;
    if (this.file?.extend(candidate)) {
      checkBudget(candidate);
    } else if (isPiece(batch.setup, part)) {
      checkBudget(candidate);
      await this.file?.conclude(batch);
      this.file = new ChunkedFile(candidate);
    } else if (screen(candidate)) {
      await examine(batch, [candidate]);
    }
  }
}
