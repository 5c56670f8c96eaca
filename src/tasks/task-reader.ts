import type { Owner } from "../protocol/caller.ts";
import { A2AError, taskNotFound } from "../protocol/errors.ts";
import { KiB, MiB } from "../protocol/limits.ts";
import type { StreamResponse, TaskState } from "../protocol/model.ts";
import type { StreamItem } from "../protocol/operations.ts";
import type { TaskStore } from "../store/store.ts";
import { parseEvent } from "./task-log.ts";

/** The most that is held for a slow reader. Beyond it the reader catches up from the log. */
const BACKLOG_BYTES = 1 * MiB;
const CATCH_UP_BYTES = 256 * KiB;

export interface LoggedItem extends StreamItem {
  readonly sequence: number;
  readonly json: string;
}

export interface ReaderOptions {
  readonly owner: Owner;
  readonly taskId: string;
  /** The number of the last event that the reader already has. */
  readonly after: number;
  /** Goes out before any event. */
  readonly first?: StreamItem | undefined;
  /** The stream ends with the first event that puts the task in such a state. */
  readonly until: (state: TaskState) => boolean;
  readonly signal: AbortSignal | undefined;
}

function stateIn(event: StreamResponse): TaskState | undefined {
  return (event.statusUpdate ?? event.task)?.status.state;
}

/**
 * One reader's place in a task's log. Live events are only a shortcut: whenever they leave a gap, it reads
 * the log, so every reader gets the same events in the same order however slow it is.
 */
export class TaskReader implements AsyncIterableIterator<readonly StreamItem[]> {
  private readonly store: TaskStore;
  private readonly owner: Owner;
  private readonly taskId: string;
  private readonly until: ReaderOptions["until"];
  private readonly signal: AbortSignal | undefined;
  private readonly detach: () => void;
  private first: StreamItem | undefined;
  private position: number;
  private live: (readonly LoggedItem[])[] = [];
  private liveBytes = 0;
  private isBehind = false;
  private isDone = false;
  private failure: A2AError | undefined;
  private wake: (() => void) | undefined;

  constructor(store: TaskStore, options: ReaderOptions, detach: () => void) {
    this.store = store;
    this.owner = options.owner;
    this.taskId = options.taskId;
    this.until = options.until;
    this.signal = options.signal;
    this.first = options.first;
    this.position = options.after;
    this.detach = detach;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<readonly StreamItem[]>> {
    try {
      while (!this.isDone) {
        const batch = this.takeLive();
        if (batch.length === 0 && this.isBehind && !this.isDone) this.advance(await this.readLog(), batch);
        if (batch.length > 0) return { done: false, value: batch };
        if (this.failure) throw this.failure;
        if (this.isDone || this.isBehind || this.live.length > 0) continue;
        await new Promise<void>((resolve) => {
          this.wake = resolve;
        });
      }
      return { done: true, value: undefined };
    } catch (error) {
      this.finish();
      throw error;
    }
  }

  async return(): Promise<IteratorResult<readonly StreamItem[]>> {
    this.finish();
    return { done: true, value: undefined };
  }

  offer(items: readonly LoggedItem[], bytes: number): void {
    this.liveBytes += bytes;
    // A reader that is waiting takes the events at once, so their size does not count against it.
    if (this.wake === undefined && this.liveBytes > BACKLOG_BYTES && this.first === undefined) {
      // It has to go to the log anyway, so nothing need be held for it meanwhile.
      this.isBehind = true;
      this.live = [];
    } else {
      this.live.push(items);
    }
    this.rouse();
  }

  nudge(): void {
    this.isBehind = true;
    this.rouse();
  }

  /** The reader still gets what it has been offered, and then the error. */
  fail(error: A2AError): void {
    this.failure ??= error;
    this.isBehind = false;
    this.detach();
    this.rouse();
  }

  stopOnAbort(): void {
    if (this.signal?.aborted) this.handleEvent();
    else this.signal?.addEventListener("abort", this);
  }

  /** The abort listener. Being its own listener saves each of many thousand streams a closure. */
  handleEvent(): void {
    this.live = [];
    this.fail(new A2AError("CANCELED", "The caller stopped reading."));
  }

  private takeLive(): StreamItem[] {
    const batch: StreamItem[] = [];
    if (this.first) this.deliver(this.first, batch);
    this.first = undefined;
    for (const items of this.live) this.advance(items, batch);
    this.live = [];
    this.liveBytes = 0;
    return batch;
  }

  private async readLog(): Promise<LoggedItem[]> {
    this.isBehind = false;
    const after = this.position;
    const events = await this.store.readEvents(this.owner, this.taskId, after, CATCH_UP_BYTES);
    if (events.length > 0) this.isBehind = true;
    else if (!(await this.store.readHead(this.owner, this.taskId))) throw taskNotFound(this.taskId);
    return events.map((json, index) => ({ json, event: parseEvent(json), sequence: after + index + 1 }));
  }

  private advance(items: readonly LoggedItem[], batch: StreamItem[]): void {
    for (const item of items) {
      if (this.isDone) return;
      if (item.sequence > this.position + 1) this.isBehind = true;
      if (item.sequence !== this.position + 1) continue;
      this.position = item.sequence;
      // After the Task, a stream carries only updates (specification 3.1.2).
      if (item.event.message === undefined) this.deliver(item, batch);
    }
  }

  private deliver(item: StreamItem, batch: StreamItem[]): void {
    batch.push(item);
    const state = stateIn(item.event);
    if (state !== undefined && this.until(state)) this.finish();
  }

  private finish(): void {
    this.isDone = true;
    this.detach();
    this.signal?.removeEventListener("abort", this);
    this.rouse();
  }

  private rouse(): void {
    this.wake?.();
    this.wake = undefined;
  }
}
