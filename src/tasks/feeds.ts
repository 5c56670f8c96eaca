import type { Owner } from "../protocol/caller.ts";
import type { A2AError } from "../protocol/errors.ts";
import type { TaskStore } from "../store/store.ts";
import { ownedKey } from "./ids.ts";
import { type LoggedItem, type ReaderOptions, TaskReader } from "./task-reader.ts";

/** Hands each task's committed events to those who are reading it in this process. */
export class Feeds {
  private readonly store: TaskStore;
  private readonly readers = new Map<string, Set<TaskReader>>();
  private closedWith: A2AError | undefined;

  constructor(store: TaskStore) {
    this.store = store;
  }

  open(options: ReaderOptions): TaskReader {
    const key = ownedKey(options.owner, options.taskId);
    const readers = this.readers.get(key) ?? new Set();
    const reader = new TaskReader(this.store, options, () => {
      if (readers.delete(reader) && readers.size === 0) this.readers.delete(key);
    });
    this.readers.set(key, readers.add(reader));
    if (this.closedWith) reader.fail(this.closedWith);
    else reader.stopOnAbort();
    return reader;
  }

  isRead(key: string): boolean {
    return this.readers.has(key);
  }

  publish(key: string, items: readonly LoggedItem[], bytes: number): void {
    for (const reader of this.readers.get(key) ?? []) reader.offer(items, bytes);
  }

  /** Sends readers to the log for events written by someone else: those of one task, or of all. */
  nudge(owner?: Owner, taskId?: string): void {
    const all =
      owner && taskId !== undefined ? [this.readers.get(ownedKey(owner, taskId))] : this.readers.values();
    for (const readers of all) for (const reader of readers ?? []) reader.nudge();
  }

  fail(key: string, error: A2AError): void {
    for (const reader of this.readers.get(key) ?? []) reader.fail(error);
  }

  close(error: A2AError): void {
    this.closedWith = error;
    for (const key of this.readers.keys()) this.fail(key, error);
  }
}
