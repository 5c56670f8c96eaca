import type { OutputInspector } from "../parts/inspection.ts";
import { timestampNow } from "../protocol/codec/timestamp.ts";
import { isSettled, type Message, type StreamResponse, type Task } from "../protocol/model.ts";
import { TaskAssembly } from "../protocol/task-assembly.ts";
import { eventsBetween } from "../protocol/task-difference.ts";
import { extended, type MaybePromise } from "../protocol/values.ts";
import { eventInContext } from "./contexts.ts";
import { inOrder } from "./in-order.ts";
import { wrongTask } from "./refusals.ts";
import { statusNow } from "./statuses.ts";

/** The ids that an agent's first event gives its task. Some agents open with an update instead of a Task. */
export function idsIn(event: StreamResponse): { id: string; contextId: string } {
  const update = event.statusUpdate ?? event.artifactUpdate;
  return {
    id: (event.task?.id ?? update?.taskId) as string,
    contextId: (event.task ?? update)?.contextId ?? "",
  };
}

/** The first event of a log. What else the agent put in its Task follows as updates, inspected like any others. */
export function bareTask(given: Task | undefined, id: string, contextId: string, message: Message): Task {
  const isPlain =
    given?.status.timestamp !== undefined && !given.status.message && !isSettled(given.status.state);
  const status = isPlain ? given.status : statusNow("TASK_STATE_SUBMITTED");
  const task: Task = { id, contextId, status, history: [extended(message, { taskId: id, contextId })] };
  if (given?.metadata) task.metadata = given.metadata;
  return task;
}

/** Turns what an agent says about a task into events fit for its log: new, inspected and in the caller's terms. */
export class Transcript {
  /** The task as the agent has told it, which separates the news in a snapshot from what it repeats. */
  readonly told: TaskAssembly;
  private readonly id: string;
  private readonly contextId: string;
  private readonly inspector: OutputInspector;
  private readonly write: (event: StreamResponse) => void;

  constructor(task: Task, inspector: OutputInspector, write: (event: StreamResponse) => void) {
    this.told = new TaskAssembly(task);
    this.id = task.id;
    this.contextId = task.contextId ?? "";
    this.inspector = inspector;
    this.write = write;
  }

  add(event: StreamResponse): MaybePromise<void> {
    if (event.task) return this.addSnapshot(event.task);
    const update = event.artifactUpdate ?? event.statusUpdate;
    if (update && update.taskId !== this.id) throw wrongTask();
    const chunk = event.artifactUpdate;
    // The official SDKs drop or refuse a chunk that is appended to nothing.
    if (chunk?.append && !this.told.hasArtifact(chunk.artifact.artifactId)) {
      return this.add({ artifactUpdate: { ...chunk, append: false } });
    }
    this.told.apply(event);
    const passed = this.inspector.inspect(event);
    return passed instanceof Promise ? passed.then((events) => this.writeAll(events)) : this.writeAll(passed);
  }

  private addSnapshot(task: Task): MaybePromise<void> {
    if (task.id !== this.id) throw wrongTask();
    if (task.status === this.told.status && !task.artifacts && !task.history) return undefined;
    return inOrder(eventsBetween(this.told.snapshot(), task), (news) => this.add(news));
  }

  private writeAll(events: readonly StreamResponse[]): void {
    for (const event of events) {
      if (event.statusUpdate) event.statusUpdate.status.timestamp ??= timestampNow();
      this.write(eventInContext(event, this.contextId));
    }
  }
}
