import { setImmediate as nextTurnOfLoop } from "node:timers/promises";
import type { Owner } from "../protocol/caller.ts";
import { toJsonText } from "../protocol/codec/json-writer.ts";
import { epochMilliseconds } from "../protocol/codec/timestamp.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import { KiB } from "../protocol/limits.ts";
import type { StreamResponse, Task, TaskStatus } from "../protocol/model.ts";
import { TaskAssembly } from "../protocol/task-assembly.ts";
import { flattened } from "../protocol/values.ts";
import type { Change, TaskHead, TaskWrite, Webhook } from "../store/store.ts";
import type { Core } from "./core.ts";
import { ownedKey } from "./ids.ts";
import { CALLERS_PATIENCE_MS, commitPatiently } from "./persistence.ts";
import type { LoggedItem } from "./task-reader.ts";

/** An agent that has produced this much waits until it is stored. */
const BACKLOG_BYTES = 256 * KiB;

/** What is stored together with the next events. */
export interface Riders extends Omit<Change, "task"> {
  readonly webhook?: Webhook | undefined;
}

export interface WriterListener {
  /** The note to store with the head. */
  note(): string | undefined;
  committed(writer: TaskWriter): void;
  /** Nothing more will be written: someone else got there first or, with an error, the store failed. */
  lost(error?: unknown): void;
}

/**
 * Writes one turn's events to a task's log. Events that arrive together, or during a commit, share one
 * commit, and no reader sees an event before its commit is durable.
 */
export class TaskWriter {
  readonly key: string;
  readonly id: string;
  readonly contextId: string;
  /** The task as far as it is durable, which is up to event `committedSequence`. */
  readonly committed: TaskAssembly;
  committedSequence: number;
  /** The latest status, durable or not. */
  status: TaskStatus;

  private readonly core: Core;
  private readonly owner: Owner;
  private readonly listener: WriterListener;
  private mode: TaskWrite["mode"];
  private sequence: number;
  private isRunning = true;
  private riders: Riders | undefined;
  private pending: LoggedItem[] = [];
  private pendingBytes = 0;
  private isDirty = false;
  private isLost = false;
  private flushing: Promise<void> | undefined;

  /** `task` is the log up to event `sequence`. A new task starts at 0, and its first event must be itself. */
  constructor(core: Core, owner: Owner, task: Task, sequence: number, listener: WriterListener) {
    this.core = core;
    this.owner = owner;
    this.listener = listener;
    this.id = task.id;
    this.contextId = task.contextId ?? "";
    this.key = ownedKey(owner, task.id);
    this.committed = new TaskAssembly(task);
    this.committedSequence = sequence;
    this.sequence = sequence;
    this.status = task.status;
    this.mode = sequence === 0 ? "create" : "take";
  }

  /** Everything is durable and the task has been let go. */
  get isFinished(): boolean {
    return !this.isRunning && !this.isDirty;
  }

  /** Whether what was given to `carry` is still to be committed. */
  get isCarrying(): boolean {
    return this.riders !== undefined;
  }

  /** For a task that the store has just handed to this process. */
  holdAlready(): void {
    this.mode = "append";
  }

  append(event: StreamResponse): void {
    const text = toJsonText(schemas.StreamResponse, event);
    // A large event is a few long pieces that its task's reply shares, and joining them would only copy them.
    const json = text.length < BACKLOG_BYTES ? flattened(text) : text;
    this.pending.push({ event, json, sequence: ++this.sequence });
    this.pendingBytes += json.length;
    if (event.statusUpdate) this.status = event.statusUpdate.status;
    this.flush();
  }

  carry(riders: Riders): void {
    this.riders = riders;
    this.flush();
  }

  release(): void {
    this.isRunning = false;
    this.flush();
  }

  /** Stops writing, whatever is pending. */
  abandon(): void {
    this.isLost = true;
  }

  /** A promise while too much is pending. It also lets other requests run past an agent that never waits. */
  backlog(): Promise<void> | undefined {
    return this.pendingBytes > BACKLOG_BYTES ? this.flushing?.then(() => nextTurnOfLoop()) : undefined;
  }

  /** Resolves once all that is pending has been committed or lost. */
  flush(): Promise<void> {
    this.isDirty = true;
    this.flushing ??= this.commitPending();
    return this.flushing;
  }

  /** Resolves once no commit is under way. */
  idle(): Promise<void> | undefined {
    return this.flushing;
  }

  /** Gives up if someone else has written to the task, without waiting for a write of ours to be refused. */
  async checkHold(): Promise<void> {
    const head = await this.core.store.readHead(this.owner, this.id);
    if (head && head.sequence <= this.committedSequence) return;
    // The head may only be ahead by a commit of our own whose answer is still on its way.
    await this.flushing;
    if (!head || head.sequence > this.committedSequence) this.lose();
  }

  headFor(status: TaskStatus, running: boolean): TaskHead {
    return {
      id: this.id,
      contextId: this.contextId,
      state: status.state,
      statusAt: status.timestamp ? epochMilliseconds(status.timestamp) : Date.now(),
      sequence: this.sequence,
      running,
      note: this.listener.note(),
    };
  }

  private async commitPending(): Promise<void> {
    // A tick comes only after the promise queue has emptied, by when an agent has said all it has ready.
    await new Promise(process.nextTick);
    try {
      while (this.isDirty && !this.isLost) {
        const { pending, pendingBytes } = this;
        // A task that is held outlasts any outage. If it has been taken over meanwhile, the store will say so.
        const patience = this.mode === "append" ? Number.POSITIVE_INFINITY : CALLERS_PATIENCE_MS;
        if (await commitPatiently(this.core, this.owner, this.takeChange(), patience)) {
          this.mode = "append";
          this.committedSequence += pending.length;
          for (const { event } of pending) this.committed.apply(event);
          if (pending.length > 0) this.core.feeds.publish(this.key, pending, pendingBytes);
          if (!this.isLost) this.listener.committed(this);
        } else {
          this.lose();
        }
      }
    } catch (error) {
      this.lose(error);
    }
    this.flushing = undefined;
  }

  private takeChange(): Change {
    const { mode, riders } = this;
    const events = this.pending.map(({ json }) => json);
    const task = { mode, head: this.headFor(this.status, this.isRunning), events, webhook: riders?.webhook };
    this.pending = [];
    this.pendingBytes = 0;
    this.riders = undefined;
    this.isDirty = false;
    return { task, send: riders?.send, issuedContext: riders?.issuedContext, audit: riders?.audit };
  }

  private lose(error?: unknown): void {
    if (this.isLost) return;
    this.isLost = true;
    this.listener.lost(error);
  }
}
