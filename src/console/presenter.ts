// Puts the protocol's events in the form that the browser draws, so that it needs no logic of the protocol's.
import { explain } from "../parts/explain.ts";
import type { Verdict } from "../parts/inspection.ts";
import { FileExtent } from "../parts/output/file-extent.ts";
import type { Artifact, Message, Part, StreamResponse, TaskStatus } from "../protocol/model.ts";
import { asBuffer } from "../protocol/values.ts";
import type { Judgement, ShownPart, ShownStatus, Step } from "./answers.ts";

export function judgementOf(verdict: Verdict): Judgement {
  return { verdict, stages: explain(verdict) };
}

export function shownStatus(
  taskId: string,
  contextId: string | undefined,
  { state, timestamp }: TaskStatus,
): ShownStatus {
  return { taskId, contextId, state, timestamp };
}

/** Follows the events of one task. */
export class Presenter {
  private readonly ticketFor: ((url: string) => string) | undefined;
  /** For each artifact, the file that its next Part may continue. */
  private readonly openFiles = new Map<string, FileExtent>();

  /** Without `ticketFor`, links are shown and cannot be downloaded. */
  constructor(ticketFor?: (url: string) => string) {
    this.ticketFor = ticketFor;
  }

  stepsOf({ task, message, statusUpdate, artifactUpdate }: StreamResponse): Step[] {
    if (message) return [this.message(message)];
    if (artifactUpdate) return [this.artifact(artifactUpdate.artifact, artifactUpdate.append ?? false)];
    if (statusUpdate) return this.status(statusUpdate.taskId, statusUpdate.contextId, statusUpdate.status);
    if (!task) return [];
    return [
      ...(task.history ?? []).map((said) => this.message(said)),
      ...(task.artifacts ?? []).map((artifact) => this.artifact(artifact, false)),
      ...this.status(task.id, task.contextId, task.status),
    ];
  }

  private status(taskId: string, contextId: string | undefined, status: TaskStatus): Step[] {
    const said = status.message ? [this.message(status.message)] : [];
    return [...said, { status: shownStatus(taskId, contextId, status) }];
  }

  private message({ messageId, role, contextId, parts }: Message): Step {
    return { message: { messageId, role, contextId, parts: parts.map((part) => this.part(part)) } };
  }

  private artifact({ artifactId, name, parts }: Artifact, append: boolean): Step {
    if (!append) this.openFiles.delete(artifactId);
    const shown = parts.map((part) => {
      const continues = this.openFiles.get(artifactId)?.extend(part) ?? false;
      if (!continues) this.openFiles.set(artifactId, new FileExtent(part));
      return { ...this.part(part), continues };
    });
    return { artifact: { artifactId, name, append, parts: shown } };
  }

  private part({ text, raw, url, data, mediaType, filename }: Part): ShownPart {
    const labels = { mediaType, filename };
    if (text !== undefined) return { kind: "text", content: text, ...labels };
    if (raw) return { kind: "raw", content: asBuffer(raw).toString("base64"), ...labels };
    if (url !== undefined) return { kind: "url", content: url, ticket: this.ticketFor?.(url), ...labels };
    return { kind: "data", content: JSON.stringify(data, undefined, 2), ...labels };
  }
}
