import type { Owner } from "../../protocol/caller.ts";
import { A2AError } from "../../protocol/errors.ts";
import { isTerminal } from "../../protocol/model.ts";
import { mayFollow } from "../rules.ts";
import type { TaskHead, TaskQuery, TaskWrite } from "../store.ts";
import type { Hook } from "./memory-outbox.ts";
import { LOW_WATER } from "./recent-map.ts";

export interface MemoryLimits {
  readonly tasks: number;
  readonly bytes: number;
}

export interface StoredTask {
  readonly serial: number;
  readonly owner: Owner;
  readonly events: string[];
  head: TaskHead;
  hooks: Hook[] | undefined;
  bytes: number;
  writtenAt: number;
}

const EVENT_OVERHEAD = 32;

/** The length in front keeps one owner's key from starting with another's. */
export function ownerKey({ principal, tenant }: Owner): string {
  return `${principal.length},${tenant.length},${principal}${tenant}`;
}

export function hasDeliveriesLeft(task: StoredTask): boolean {
  return task.hooks?.some((hook) => hook.cursor < task.events.length) ?? false;
}

/** Tasks within a count and a size. The oldest finished ones make room for new work. */
export class TaskTable {
  private readonly byOwner = new Map<string, Map<string, StoredTask>>();
  /** In the order that they finished. */
  private readonly finished = new Set<StoredTask>();
  private readonly limits: MemoryLimits;
  private serial = 0;
  private count = 0;
  private bytes = 0;

  constructor(limits: MemoryLimits) {
    this.limits = limits;
  }

  get(owner: Owner, taskId: string): StoredTask | undefined {
    return this.byOwner.get(ownerKey(owner))?.get(taskId);
  }

  ownedBy(owner: Owner): StoredTask[] {
    return [...(this.byOwner.get(ownerKey(owner))?.values() ?? [])];
  }

  all(): StoredTask[] {
    return [...this.byOwner.values()].flatMap((tasks) => [...tasks.values()]);
  }

  list(owner: Owner, query: TaskQuery): { heads: TaskHead[]; total: number } {
    const { contextId, state, statusSince = Number.NEGATIVE_INFINITY, after, limit } = query;
    const matches = this.ownedBy(owner)
      .map(({ head }) => head)
      .filter((head) => head.statusAt >= statusSince && (state === undefined || head.state === state))
      .filter((head) => contextId === undefined || head.contextId === contextId);
    const remaining = after ? matches.filter((head) => newestFirst(after, head) < 0) : matches;
    return { heads: remaining.sort(newestFirst).slice(0, limit), total: matches.length };
  }

  /** Gives the task as written, or undefined when the condition of the write does not hold. */
  write(owner: Owner, write: TaskWrite): StoredTask | undefined {
    const { mode, head, events } = write;
    const stored = this.get(owner, head.id);
    if (stored ? !mayFollow(stored.head, stored.head.running, write) : mode !== "create") return undefined;
    let bytes = 0;
    for (const event of events) bytes += event.length + EVENT_OVERHEAD;
    // A task can always end, since that is what lets it be evicted.
    if (!this.makeRoom(stored ? 0 : 1, bytes) && !(stored && isTerminal(head.state))) throw full(mode);
    const task = stored ?? this.add(owner, head);
    for (const event of events) task.events.push(event);
    task.head = head.sequence === task.events.length ? head : { ...head, sequence: task.events.length };
    task.writtenAt = Date.now();
    this.charge(task, bytes);
    if (isTerminal(head.state)) this.finished.add(task);
    return task;
  }

  /** Counts something that is kept with a task toward the size of the store. */
  charge(task: StoredTask, bytes: number): void {
    task.bytes += bytes;
    this.bytes += bytes;
  }

  /** Throws if no new task would fit. */
  checkRoom(): void {
    if (!this.makeRoom(1, 0)) throw full("create");
  }

  delete(task: StoredTask): void {
    const key = ownerKey(task.owner);
    const tasks = this.byOwner.get(key);
    tasks?.delete(task.head.id);
    if (tasks?.size === 0) this.byOwner.delete(key);
    this.finished.delete(task);
    task.hooks = undefined;
    this.count--;
    this.bytes -= task.bytes;
  }

  private add({ principal, tenant }: Owner, head: TaskHead): StoredTask {
    const owner = { principal, tenant };
    const task = { serial: ++this.serial, owner, events: [], head, hooks: undefined, bytes: 0, writtenAt: 0 };
    const key = ownerKey(owner);
    const tasks = this.byOwner.get(key);
    if (tasks) tasks.set(head.id, task);
    else this.byOwner.set(key, new Map([[head.id, task]]));
    this.count++;
    return task;
  }

  private makeRoom(tasks: number, bytes: number): boolean {
    if (this.fits(tasks, bytes, 1)) return true;
    if (bytes > this.limits.bytes) return false;
    for (const task of this.finished) {
      if (!hasDeliveriesLeft(task)) this.delete(task);
      if (this.fits(0, bytes, LOW_WATER)) break;
    }
    return this.fits(tasks, bytes, 1);
  }

  private fits(tasks: number, bytes: number, share: number): boolean {
    return this.count + tasks <= this.limits.tasks * share && this.bytes + bytes <= this.limits.bytes * share;
  }
}

function newestFirst(a: Pick<TaskHead, "statusAt" | "id">, b: TaskHead): number {
  return b.statusAt - a.statusAt || Number(a.id < b.id) - Number(a.id > b.id);
}

// Running tasks that waited for room could wait for each other for ever, so theirs is no passing fault.
function full(mode: TaskWrite["mode"]): A2AError {
  return new A2AError(mode === "append" ? "INTERNAL" : "UNAVAILABLE", "The memory store is full.", {
    rule: "store.full",
    hint: "Finish or cancel some tasks, or run the server on SQLite or PostgreSQL.",
  });
}
