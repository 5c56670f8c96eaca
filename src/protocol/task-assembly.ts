import type {
  Artifact,
  Message,
  StreamResponse,
  Task,
  TaskArtifactUpdateEvent,
  TaskStatus,
} from "./model.ts";

/**
 * Folds a task's events into the task they describe, at a cost per event that does not grow with the
 * task. Events are never changed, though their Parts and Messages are shared with the result.
 */
export class TaskAssembly {
  private base: Task;
  private readonly artifacts = new Map<string, Artifact>();
  private history: Message[] = [];

  constructor(task: Task) {
    this.base = task;
    this.restart(task);
  }

  get status(): TaskStatus {
    return this.base.status;
  }

  hasArtifact(artifactId: string): boolean {
    return this.artifacts.has(artifactId);
  }

  /** A `message` event adds to the history, and a `task` event replaces everything. */
  apply(event: StreamResponse): void {
    if (event.artifactUpdate) {
      this.applyArtifact(event.artifactUpdate);
    } else if (event.statusUpdate) {
      const { status, metadata } = event.statusUpdate;
      this.base = { ...this.base, status };
      if (metadata) this.base.metadata = { ...this.base.metadata, ...metadata };
      // Some agents announce a message in the history first and in a status next.
      if (status.message && status.message.messageId !== this.history.at(-1)?.messageId) {
        this.history.push(status.message);
      }
    } else if (event.message) {
      this.history.push(event.message);
    } else {
      this.restart(event.task);
    }
  }

  /** The task so far. Later events do not change it. `historyLength` is as in specification 3.2.4. */
  snapshot(historyLength?: number): Task {
    const { id, contextId, status, metadata } = this.base;
    const task: Task = contextId === undefined ? { id, status } : { id, contextId, status };
    if (this.artifacts.size > 0) {
      task.artifacts = [];
      for (const artifact of this.artifacts.values()) task.artifacts.push(withOwnParts(artifact));
    }
    if (this.history.length > 0 && historyLength !== 0)
      task.history = this.history.slice(-(historyLength ?? 0));
    if (metadata) task.metadata = metadata;
    return task;
  }

  private restart(task: Task): void {
    this.base = task;
    this.history = task.history?.slice() ?? [];
    if (this.artifacts.size > 0) this.artifacts.clear();
    for (const artifact of task.artifacts ?? [])
      this.artifacts.set(artifact.artifactId, withOwnParts(artifact));
  }

  private applyArtifact({ artifact, append }: TaskArtifactUpdateEvent): void {
    const whole = append ? this.artifacts.get(artifact.artifactId) : undefined;
    if (whole === undefined) {
      this.artifacts.set(artifact.artifactId, withOwnParts(artifact));
      return;
    }
    for (const part of artifact.parts) whole.parts.push(part);
    if (artifact.name) whole.name = artifact.name;
    if (artifact.description) whole.description = artifact.description;
    if (artifact.metadata) whole.metadata = { ...whole.metadata, ...artifact.metadata };
    if (artifact.extensions)
      whole.extensions = [...new Set([...(whole.extensions ?? []), ...artifact.extensions])];
  }
}

function withOwnParts(artifact: Artifact): Artifact {
  return { ...artifact, parts: artifact.parts.slice() };
}
