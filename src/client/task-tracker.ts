import { A2AError, taskNotFound } from "../protocol/errors.ts";
import {
  isInterrupted,
  isSettled,
  type StreamResponse,
  type Task,
  type TaskState,
  type TaskStatus,
} from "../protocol/model.ts";
import { TaskAssembly } from "../protocol/task-assembly.ts";
import { eventsBetween, isSameTask, lagsBehind } from "../protocol/task-difference.ts";

export interface Update {
  readonly event: StreamResponse;
  /** A message found in a snapshot's history. It belongs in the task, but is no answer to the caller. */
  readonly isHistory?: boolean;
  /** Nothing follows. */
  isLast?: boolean;
}

export interface TrackerOptions {
  /** The states at which to stop. By default, those that answer a send. */
  readonly until?: ((state: TaskState) => boolean) | undefined;
  /** The task as the reader has it already. Without it, the first update is a `task` event. */
  readonly known?: Task | undefined;
}

const WORKING: TaskStatus = { state: "TASK_STATE_WORKING" };

/** Turns events and snapshots, from any number of connections, into one account in which nothing is repeated. */
export class TaskTracker {
  taskId: string | undefined;
  /** The agent has sent something. */
  hasBegun = false;
  /** There is nothing more to wait for. */
  isOver = false;
  private readonly until: (state: TaskState) => boolean;
  /** The task as it stood before the message that continues it. */
  private previous: Task | undefined;
  private assembly: TaskAssembly | undefined;
  /** The status that the message answers, for as long as the agent may still be showing it. */
  private answered: TaskStatus | undefined;
  /** The latest snapshot, if it showed that status. */
  private stale: Task | undefined;

  constructor(taskId: string | undefined, { until = isSettled, known }: TrackerOptions) {
    this.taskId = taskId;
    this.until = until;
    this.assembly = known && new TaskAssembly(known);
  }

  /** Says how the task stood just before a message was sent to it. */
  continueFrom(previous: Task): void {
    this.previous = previous;
    if (isInterrupted(previous.status.state)) this.answered = previous.status;
  }

  get isWaitingForCaller(): boolean {
    return this.assembly !== undefined && isInterrupted(this.assembly.status.state);
  }

  endsAt({ state }: TaskStatus): boolean {
    return this.until(state);
  }

  isAheadOf(snapshot: Task): boolean {
    return (
      !this.endsAt(snapshot.status) &&
      this.assembly !== undefined &&
      lagsBehind(this.assembly.snapshot(0), snapshot)
    );
  }

  /** Adds to `updates` whatever is new in the event. */
  absorb(event: StreamResponse, updates: Update[]): void {
    if (event.task) {
      this.absorbSnapshot(event.task, updates);
    } else if (event.message) {
      this.isOver = !this.hasBegun || this.stale !== undefined;
      this.pass({ event }, updates);
    } else {
      const { taskId, contextId } = event.statusUpdate ?? event.artifactUpdate;
      this.checkId(taskId);
      // Many agents skip the opening snapshot, above all when a task is continued.
      this.assembly ??= begin({ ...this.previous, id: taskId, contextId, status: WORKING }, updates);
      this.stale = undefined;
      this.pass({ event }, updates);
      if (event.statusUpdate) this.isOver = this.endsAt(event.statusUpdate.status);
    }
    this.hasBegun = true;
    if (this.isOver) (updates.at(-1) as Update).isLast = true;
  }

  /** The agent has given its whole answer, so a status that looked left over is the real one. */
  believe(updates: Update[]): void {
    this.answered = undefined;
    if (this.stale) this.absorb({ task: this.stale }, updates);
  }

  private absorbSnapshot(snapshot: Task, updates: Update[]): void {
    this.checkId(snapshot.id);
    this.stale = this.answered && isLeftOver(snapshot.status, this.answered) ? snapshot : undefined;
    const task = this.stale ? { ...snapshot, status: WORKING } : snapshot;
    if (this.assembly === undefined) {
      this.assembly = begin(task, updates);
    } else {
      const known = this.assembly.snapshot();
      if (!isSameTask(known, task)) throw taskNotFound(task.id);
      const news = eventsBetween(known, task);
      for (const event of news) this.pass({ event, isHistory: event.message !== undefined }, updates);
      // Even a status that is no news tells the reader that the agent has the task.
      if (!news.at(-1)?.statusUpdate && (this.endsAt(task.status) || (this.previous && !this.hasBegun))) {
        updates.push({
          event: { statusUpdate: { taskId: task.id, contextId: task.contextId ?? "", status: task.status } },
        });
      }
    }
    this.isOver = this.endsAt(task.status);
  }

  private pass(update: Update, updates: Update[]): void {
    this.assembly?.apply(update.event);
    updates.push(update);
  }

  private checkId(taskId: string): void {
    this.taskId ??= taskId;
    if (taskId !== this.taskId) {
      throw new A2AError("INVALID_AGENT_RESPONSE", "The agent answered about a different task.", {
        rule: "client.other_task",
      });
    }
  }
}

function begin(task: Task, updates: Update[]): TaskAssembly {
  updates.push({ event: { task } });
  return new TaskAssembly(task);
}

/** Agents show the old status until their work on a new message begins. Some drop its message meanwhile. */
function isLeftOver(status: TaskStatus, answered: TaskStatus): boolean {
  return (
    status.state === answered.state &&
    (status.timestamp === undefined || status.timestamp === answered.timestamp) &&
    (status.message === undefined || status.message.messageId === answered.message?.messageId)
  );
}
