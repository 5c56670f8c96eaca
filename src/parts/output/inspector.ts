// An agent's events. A Part that fails is not delivered, and what was delivered before it stays.
import { jsonTextOf } from "../../protocol/codec/json-writer.ts";
import { A2AError } from "../../protocol/errors.ts";
import {
  type Artifact,
  isSettled,
  type Message,
  type StreamResponse,
  type Task,
  type TaskArtifactUpdateEvent,
  type TaskState,
  type TaskStatus,
  type TaskStatusUpdateEvent,
} from "../../protocol/model.ts";
import type { JsonValue, MaybePromise } from "../../protocol/values.ts";
import { Batch, Candidate } from "../candidate.ts";
import { examine, recordRefusal, screen } from "../examination.ts";
import { withParts } from "../input.ts";
import type { Inspection, OutputInspector } from "../inspection.ts";
import { Modes } from "../media-types.ts";
import type { Setup } from "../setup.ts";
import { checkCount, checkMetadata } from "../stages/budget.ts";
import { andThen, mapInOrder } from "./in-order.ts";
import { isPiece, OpenArtifact } from "./open-artifact.ts";

type Events = readonly StreamResponse[];

/** A task that was cut short is not blamed for a file that it left unfinished. */
function concludes(state: TaskState): boolean {
  return isSettled(state) && !/FAILED|CANCELED|REJECTED/.test(state);
}

function sizeOf(value: JsonValue | undefined): number {
  return value === undefined ? 0 : jsonTextOf(value).length;
}

export class Inspector implements OutputInspector {
  private readonly setup: Setup;
  private readonly inspection: Inspection;
  private readonly earlier: Task | undefined;
  private readonly modes: Modes | undefined;
  /** The artifacts whose last file may yet be added to. */
  private open: Map<string, OpenArtifact> | undefined;
  private produced = 0;

  constructor(setup: Setup, inspection: Inspection, earlier: Task | undefined) {
    this.setup = setup;
    this.inspection = inspection;
    this.earlier = earlier;
    const accepted = inspection.acceptedOutputModes;
    this.modes = accepted?.length ? new Modes(accepted) : undefined;
  }

  inspect(event: StreamResponse): MaybePromise<Events> {
    this.checkBudget(event);
    if (event.artifactUpdate) return this.inspectArtifact(event, event.artifactUpdate, "artifact");
    if (event.statusUpdate) return this.inspectStatusUpdate(event, event.statusUpdate);
    if (event.task)
      return andThen(this.inspectTask(event.task), (task) => [task === event.task ? event : { task }]);
    // A message that is the whole answer is what the caller's modes were about.
    const checked = this.inspectParts(event.message, "message", this.modes);
    return andThen(checked, (message) => [message === event.message ? event : { message }]);
  }

  private batch(modes?: Modes): Batch {
    return new Batch(this.setup, this.inspection, "output", modes);
  }

  /** A task is held in memory while it runs, so an agent that never stops must not be followed for ever. */
  private checkBudget(event: StreamResponse): void {
    const { artifactUpdate, statusUpdate, message, task } = event;
    const { metadata } = artifactUpdate ?? statusUpdate ?? task ?? {};
    if (metadata) checkMetadata(this.batch(), metadata, task ? "task" : "update");
    const holder = artifactUpdate?.artifact ?? statusUpdate?.status.message ?? message;
    this.produced += sizeOf(metadata) + sizeOf(holder?.metadata);
    for (const part of holder?.parts ?? []) {
      this.produced += (part.text ?? part.raw ?? part.url)?.length ?? sizeOf(part.data);
      this.produced += sizeOf(part.metadata);
    }
    const { outputSize } = this.setup.limits;
    if (this.produced <= outputSize) return;
    throw this.batch().refusal("task", "part.size", `takes one turn's output past ${outputSize} bytes`);
  }

  private inspectArtifact(
    event: StreamResponse,
    update: TaskArtifactUpdateEvent,
    path: string,
  ): MaybePromise<Events> {
    const { artifact, append } = update;
    if (!append) this.open?.delete(artifact.artifactId);
    const open = this.open?.get(artifact.artifactId);
    if (open || artifact.parts.some((part) => isPiece(this.setup, part))) {
      return this.inspectFiles(update, path, open);
    }
    return andThen(this.inspectParts(artifact, path, this.modes), (checked) => [
      checked === artifact ? event : { artifactUpdate: { ...update, artifact: checked } },
    ]);
  }

  private async inspectFiles(
    update: TaskArtifactUpdateEvent,
    path: string,
    known?: OpenArtifact,
  ): Promise<Events> {
    const { artifactId } = update.artifact;
    const batch = this.batch(this.modes);
    const begun = update.append
      ? this.earlier?.artifacts?.find((one) => one.artifactId === artifactId)
      : undefined;
    const open = known ?? new OpenArtifact(batch, begun?.parts ?? []);
    this.open ??= new Map();
    if (update.lastChunk) this.open.delete(artifactId);
    else this.open.set(artifactId, open);
    try {
      return await open.extend(batch, update, path);
    } catch (error) {
      throw this.refused(artifactId, error);
    }
  }

  private inspectStatusUpdate(event: StreamResponse, update: TaskStatusUpdateEvent): MaybePromise<Events> {
    const checked = andThen(this.inspectStatus(update.status), (status) =>
      status === update.status ? event : { statusUpdate: { ...update, status } },
    );
    return andThen(checked, (last) =>
      this.open?.size && isSettled(update.status.state) ? this.settle(update.status.state, last) : [last],
    );
  }

  private async settle(state: TaskState, last: StreamResponse): Promise<Events> {
    const open = concludes(state) ? [...(this.open ?? [])] : [];
    this.open = undefined;
    const released: Events[] = [];
    for (const [artifactId, artifact] of open) {
      try {
        released.push(await artifact.conclude(this.batch(this.modes)));
      } catch (error) {
        throw this.refused(artifactId, error);
      }
    }
    return [...released.flat(), last];
  }

  /** What an agent says about its work is no deliverable, so the caller's modes do not bind it. */
  private inspectStatus(status: TaskStatus): MaybePromise<TaskStatus> {
    if (status.message === undefined) return status;
    const checked = this.inspectParts(status.message, "status.message");
    return andThen(checked, (message) => (message === status.message ? status : { ...status, message }));
  }

  /** A snapshot leaves out an artifact whose file cannot be judged until more of it has come. */
  private inspectTask(task: Task): MaybePromise<Task> {
    if (!task.artifacts && !task.history && !task.status.message) return task;
    const { id: taskId, contextId = "" } = task;
    const lastChunk = concludes(task.status.state);
    const inspectArtifact = (artifact: Artifact, at: number): MaybePromise<Events> => {
      const artifactUpdate = { taskId, contextId, artifact, lastChunk };
      return this.inspectArtifact({ artifactUpdate }, artifactUpdate, `task.artifacts[${at}]`);
    };
    const inspectPast = (message: Message, at: number): MaybePromise<Message> =>
      this.inspectParts(message, `task.history[${at}]`);
    return andThen(this.inspectStatus(task.status), (status) =>
      andThen(mapInOrder(task.history ?? [], inspectPast), (history) =>
        andThen(mapInOrder(task.artifacts ?? [], inspectArtifact), (events) => {
          const checked = { ...task, status };
          if (task.history) checked.history = history;
          if (task.artifacts)
            checked.artifacts = events.flat().flatMap((one) => one.artifactUpdate?.artifact ?? []);
          return checked;
        }),
      ),
    );
  }

  /** For Parts that each stand alone. */
  private inspectParts<Holder extends Message | Artifact>(
    holder: Holder,
    path: string,
    modes?: Modes,
  ): MaybePromise<Holder> {
    const batch = this.batch(modes);
    const artifactId = (holder as Partial<Artifact>).artifactId;
    const candidates: Candidate[] = [];
    const unfinished: Candidate[] = [];
    let isCleaned = false;
    try {
      if (artifactId === undefined) checkCount(batch, holder.parts.length, `${path}.parts`);
      checkMetadata(batch, holder.metadata, path);
      for (const part of holder.parts) {
        const candidate = new Candidate(batch, part, `${path}.parts[${candidates.length}]`);
        candidates.push(candidate);
        if (screen(candidate)) unfinished.push(candidate);
        isCleaned ||= candidate.part !== part;
      }
    } catch (error) {
      throw this.refused(artifactId, recordRefusal(batch, candidates, error));
    }
    const checked = isCleaned
      ? withParts(
          holder,
          candidates.map(({ part }) => part),
        )
      : holder;
    return unfinished.length > 0 ? this.finish(batch, unfinished, artifactId).then(() => checked) : checked;
  }

  private async finish(batch: Batch, candidates: Candidate[], artifactId: string | undefined): Promise<void> {
    try {
      await examine(batch, candidates);
    } catch (error) {
      throw this.refused(artifactId, recordRefusal(batch, candidates, error));
    }
    for (const candidate of candidates)
      if (candidate.bytes) this.inspection.verdicts?.push(candidate.verdict());
  }

  /** Drops what was held back of a bad artifact, and names the artifact in the error. */
  private refused(artifactId: string | undefined, error: unknown): unknown {
    if (artifactId === undefined) return error;
    this.open?.delete(artifactId);
    return error instanceof A2AError ? error.with({ metadata: { ...error.metadata, artifactId } }) : error;
  }
}
