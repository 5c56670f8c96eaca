import type { Owner } from "../../protocol/caller.ts";
import { MiB } from "../../protocol/limits.ts";
import { abridged, isExpendable, takeBytes } from "../rules.ts";
import {
  type AuditEntry,
  type AuditQuery,
  matchesAudit,
  matchesTask,
  type Numbered,
  type OwnedTask,
  type Page,
  pageOf,
  type TaskSearch,
} from "../search.ts";
import type { AuditRecord, Change, SendOutcome, Store, TaskHead, TaskQuery } from "../store.ts";
import { MemoryOutbox } from "./memory-outbox.ts";
import { RecentMap } from "./recent-map.ts";
import { hasDeliveriesLeft, type MemoryLimits, ownerKey, type StoredTask, TaskTable } from "./task-table.ts";

/** Something small that is kept beside the tasks. */
interface Trace extends Owner {
  readonly at: number;
}

interface SendTrace extends Trace {
  readonly outcome: SendOutcome;
}

interface AuditTrace extends Trace {
  readonly record: AuditRecord;
}

const DEFAULT_LIMITS: MemoryLimits = { tasks: 20_000, bytes: 256 * MiB };

/** The rough size of a trace or verdict, apart from any long text in it. */
const TRACE_BYTES = 200;

const weighSend = ({ outcome }: SendTrace): number =>
  TRACE_BYTES + (outcome.kind === "message" ? outcome.json.length : 0);
const weighContext = (_: Trace, key: string): number => TRACE_BYTES + key.length;
const weighAudit = ({ record }: AuditTrace): number =>
  TRACE_BYTES * (2 + record.verdicts.length) + (record.messageId?.length ?? 0);

/** Keeps nothing past the end of the process, and forgets the oldest of everything once it is full. */
export class MemoryStore implements Store {
  readonly outbox: MemoryOutbox;
  private readonly tasks: TaskTable;
  private readonly claims = new Set<string>();
  private readonly sends: RecentMap<string, SendTrace>;
  private readonly contexts: RecentMap<string, Trace>;
  private readonly audit: RecentMap<number, AuditTrace>;
  /** Apart from the rest, so that a flood of refusals pushes out only its own kind. */
  private readonly expendableAudit: RecentMap<number, AuditTrace>;
  private readonly values = new Map<string, string>();
  private auditSerial = 0;

  constructor(limits: MemoryLimits = DEFAULT_LIMITS) {
    this.tasks = new TaskTable(limits);
    this.outbox = new MemoryOutbox(this.tasks);
    const share = limits.bytes / 32;
    this.sends = new RecentMap(share, weighSend);
    this.contexts = new RecentMap(share, weighContext);
    this.audit = new RecentMap(share, weighAudit);
    this.expendableAudit = new RecentMap(share, weighAudit);
  }

  async commit(owner: Owner, change: Change): Promise<boolean> {
    const { task: write, send, issuedContext, audit } = change;
    if (write) {
      const task = this.tasks.write(owner, write);
      if (!task) return false;
      if (write.webhook) this.outbox.attach(task, write.webhook, task.events.length - write.events.length);
      if (task.hooks) this.outbox.wake(task);
    }
    const { principal, tenant } = owner;
    const at = Date.now();
    if (send) {
      const key = ownerKey(owner) + send.key;
      this.claims.delete(key);
      if (send.outcome) this.sends.set(key, { principal, tenant, at, outcome: send.outcome });
    }
    if (issuedContext !== undefined)
      this.contexts.set(ownerKey(owner) + issuedContext, { principal, tenant, at });
    if (audit && isExpendable(change)) {
      this.expendableAudit.set(++this.auditSerial, { principal, tenant, at, record: abridged(audit) });
    } else if (audit) {
      this.audit.set(++this.auditSerial, { principal, tenant, at, record: audit });
    }
    return true;
  }

  async readHead(owner: Owner, taskId: string): Promise<TaskHead | undefined> {
    return this.tasks.get(owner, taskId)?.head;
  }

  async readEvents(owner: Owner, taskId: string, after: number, maxBytes = Infinity): Promise<string[]> {
    return takeBytes(this.tasks.get(owner, taskId)?.events ?? [], after, maxBytes);
  }

  async listHeads(owner: Owner, query: TaskQuery): Promise<{ heads: TaskHead[]; total: number }> {
    return this.tasks.list(owner, query);
  }

  async claimSend(owner: Owner, sendKey: string): Promise<"claimed" | "pending" | SendOutcome> {
    const key = ownerKey(owner) + sendKey;
    const earlier = this.claims.has(key) ? "pending" : this.sends.get(key)?.outcome;
    if (earlier) return earlier;
    this.claims.add(key);
    return "claimed";
  }

  async wasIssuedContext(owner: Owner, contextId: string): Promise<boolean> {
    return this.contexts.get(ownerKey(owner) + contextId) !== undefined;
  }

  // No other process shares this store, so none writes to it or leaves work in it.
  onRemoteWrite(): () => void {
    return () => {};
  }

  async adoptAbandoned(): Promise<OwnedTask[]> {
    return [];
  }

  searchAudit(query: AuditQuery): Promise<Page<AuditEntry>> {
    const entries = [...this.audit.entries(), ...this.expendableAudit.entries()].map(
      ([serial, { principal, tenant, record }]): Numbered<AuditEntry> => {
        const owner = { principal, tenant };
        const task = record.taskId === undefined ? undefined : this.tasks.get(owner, record.taskId);
        return [serial, { owner, record, taskState: task?.head.state }];
      },
    );
    return pageOf(entries.sort(latestFirst), query, (entry) => matchesAudit(query, entry));
  }

  searchTasks(query: TaskSearch): Promise<Page<OwnedTask>> {
    const tasks = this.tasks
      .all()
      .map(({ serial, owner, head }): Numbered<OwnedTask> => [serial, { owner, head }]);
    return pageOf(tasks.sort(latestFirst), query, (task) => matchesTask(query, task));
  }

  async readValue(name: string): Promise<string | undefined> {
    return this.values.get(name);
  }

  async writeValue(name: string, value: string | undefined): Promise<void> {
    if (value === undefined) this.values.delete(name);
    else this.values.set(name, value);
  }

  async ensureValue(name: string, value: string): Promise<string> {
    const kept = this.values.get(name) ?? value;
    this.values.set(name, kept);
    return kept;
  }

  async deleteTask(owner: Owner, taskId: string): Promise<boolean> {
    const task = this.tasks.get(owner, taskId);
    if (!task) return false;
    this.tasks.delete(task);
    for (const trail of [this.audit, this.expendableAudit]) {
      trail.deleteWhere((trace) => trace.record.taskId === taskId && ownerKey(trace) === ownerKey(owner));
    }
    return true;
  }

  async deleteOwner(owner: Owner): Promise<number> {
    return this.remove(this.tasks.ownedBy(owner), (trace) => ownerKey(trace) === ownerKey(owner));
  }

  async sweep(before: number): Promise<number> {
    const isStale = (task: StoredTask): boolean =>
      task.writtenAt < before && !task.head.running && !hasDeliveriesLeft(task);
    return this.remove(this.tasks.all().filter(isStale), (trace) => trace.at < before);
  }

  backlogMs(): number {
    return 0;
  }

  async checkHealth(): Promise<void> {
    this.tasks.checkRoom();
  }

  async close(): Promise<void> {}

  private remove(tasks: readonly StoredTask[], isDoomed: (trace: Trace) => boolean): number {
    for (const task of tasks) this.tasks.delete(task);
    const hasTask = ({ outcome, ...owner }: SendTrace): boolean =>
      outcome.kind === "task" && this.tasks.get(owner, outcome.taskId) !== undefined;
    this.sends.deleteWhere((send) => isDoomed(send) && !hasTask(send));
    for (const traces of [this.contexts, this.audit, this.expendableAudit]) traces.deleteWhere(isDoomed);
    return tasks.length;
  }
}

function latestFirst([a]: Numbered<unknown>, [b]: Numbered<unknown>): number {
  return b - a;
}
