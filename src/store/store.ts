import type { Verdict } from "../parts/inspection.ts";
import type { Owner } from "../protocol/caller.ts";
import type { TaskPushNotificationConfig, TaskState } from "../protocol/model.ts";
import type { ProtocolVersion } from "../protocol/parameters.ts";
import type { Outbox } from "./outbox.ts";
import type { AuditEntry, AuditQuery, OwnedTask, Page, TaskSearch } from "./search.ts";

/** The small record that stands beside a task's log. */
export interface TaskHead {
  readonly id: string;
  readonly contextId: string;
  readonly state: TaskState;
  /** The time of the latest status, in epoch milliseconds. Listings are ordered by it. */
  readonly statusAt: number;
  /** The number of the latest event. Events count from 1. */
  readonly sequence: number;
  /** Some process holds the task and is running a turn of it. */
  readonly running: boolean;
  /** Whatever the runtime needs to carry on after a restart. Opaque to the store. */
  readonly note?: string | undefined;
}

export interface TaskWrite {
  /**
   * - `create`: the owner has no task of this id.
   * - `append`: the log ends just before these events, and this process holds the task.
   * - `take`: the log ends just before these events, whoever holds the task.
   * - `end`: the events go wherever the log ends, whoever holds the task; `head.sequence` is ignored.
   *
   * No write succeeds on a terminal task. After a write, this process holds the task if `head.running`.
   */
  readonly mode: "create" | "append" | "take" | "end";
  /** As it stands after the events. */
  readonly head: TaskHead;
  /** StreamResponse JSON, each on one line. There may be none. */
  readonly events: readonly string[];
  /** Receives these events and all later ones. */
  readonly webhook?: Webhook | undefined;
}

export interface Webhook {
  readonly config: TaskPushNotificationConfig & { readonly id: string };
  /** The version its caller spoke, which its deliveries are in. */
  readonly version: ProtocolVersion;
}

/** What became of a send that may be repeated. */
export type SendOutcome =
  /** `opening`, in the record of an alias, is a digest of the message that made the task. */
  | { readonly kind: "task"; readonly taskId: string; readonly opening?: string }
  | { readonly kind: "message"; readonly json: string }
  /** Nobody can say whether the agent got it. A claim whose process has died reads as this. */
  | { readonly kind: "unknown" };

export interface AuditRecord {
  /** Epoch milliseconds. */
  readonly at: number;
  readonly operation: string;
  readonly binding: string;
  readonly version: string;
  readonly messageId?: string | undefined;
  readonly taskId?: string | undefined;
  readonly traceId?: string | undefined;
  /** The terms on which an upstream agent was reached, in a few words. */
  readonly contract?: string | undefined;
  /** The extensions that the agent applied. */
  readonly extensions?: readonly string[] | undefined;
  readonly verdicts: readonly Verdict[];
  /** `refused`: by a check of ours. `failed`: the agent gave an error. `output_refused`: its output broke a rule. */
  readonly outcome: "accepted" | "repeated" | "refused" | "failed" | "output_refused";
  readonly reason?: string | undefined;
  readonly rule?: string | undefined;
}

/** Everything in a change is stored, or nothing is. */
export interface Change {
  readonly task?: TaskWrite | undefined;
  /** Settles a claim. With no outcome the claim is dropped, so that the message can be sent again. */
  readonly send?: { readonly key: string; readonly outcome: SendOutcome | undefined } | undefined;
  /** Notes that the agent issued this context to this owner, or that the owner has used it again. */
  readonly issuedContext?: string | undefined;
  readonly audit?: AuditRecord | undefined;
}

export interface TaskQuery {
  readonly contextId?: string | undefined;
  readonly state?: TaskState | undefined;
  /** Inclusive. */
  readonly statusSince?: number | undefined;
  /** The last task of the page before. */
  readonly after?: Pick<TaskHead, "statusAt" | "id"> | undefined;
  readonly limit: number;
}

/**
 * One agent's tasks. A read never shows what is not yet durable. A store that cannot do its job rejects
 * with UNAVAILABLE, and works again once the cause is gone.
 */
export interface TaskStore {
  /**
   * Resolves once durable: to true, or to false when the condition of the task write does not hold.
   * After UNAVAILABLE the same change may be sent again, and is stored only once. A task or claim whose
   * failed change is not sent again within a lease counts as abandoned.
   */
  commit(owner: Owner, change: Change): Promise<boolean>;
  readHead(owner: Owner, taskId: string): Promise<TaskHead | undefined>;
  /** The events after number `after`. It stops once past `maxBytes`, but always gives one if there is one. */
  readEvents(owner: Owner, taskId: string, after: number, maxBytes?: number): Promise<string[]>;
  /** Newest status first. `total` counts the matches on all pages. */
  listHeads(owner: Owner, query: TaskQuery): Promise<{ heads: TaskHead[]; total: number }>;
  /** Durably claims a send for this process, or tells what became of the claim that came first. */
  claimSend(owner: Owner, key: string): Promise<"claimed" | "pending" | SendOutcome>;
  wasIssuedContext(owner: Owner, contextId: string): Promise<boolean>;
  /**
   * Calls back when another process has written to a task, or with no arguments when such news may have
   * been missed. Returns a function that stops it.
   */
  onRemoteWrite(listener: (owner?: Owner, taskId?: string) => void): () => void;
  /** Takes hold of running tasks whose process is gone. Each is given to only one taker. */
  adoptAbandoned(limit: number): Promise<OwnedTask[]>;
}

/** All that is kept for one agent. Its searches cross owners, so they are for operators and never for callers. */
export interface Store extends TaskStore {
  readonly outbox: Outbox;
  /** Newest first. */
  searchAudit(query: AuditQuery): Promise<Page<AuditEntry>>;
  /** Most recently created first. `readEvents` gives the log of each. */
  searchTasks(query: TaskSearch): Promise<Page<OwnedTask>>;
  readValue(name: string): Promise<string | undefined>;
  /** Undefined deletes the value. */
  writeValue(name: string, value: string | undefined): Promise<void>;
  /** Stores the value unless the name has one, and gives whichever it then has. Replicas agree on it. */
  ensureValue(name: string, value: string): Promise<string>;
  /** Deletes a task in any state, with its events, webhooks and audit records. False if there is none. */
  deleteTask(owner: Owner, taskId: string): Promise<boolean>;
  /** Deletes everything of an owner, and gives the number of tasks. */
  deleteOwner(owner: Owner): Promise<number>;
  /**
   * Deletes what was last written before this time, but for tasks that are running or have deliveries
   * left, and the sends of tasks that stay. Gives the number of tasks.
   */
  sweep(before: number): Promise<number>;
  /** How long the oldest write has waited, while more are waiting than one commit takes. Otherwise 0. */
  backlogMs(): number;
  /** Rejects with UNAVAILABLE unless the store can take a write now. */
  checkHealth(): Promise<void>;
  /** Finishes the writes under way. Whatever this process still holds is then abandoned. */
  close(): Promise<void>;
}
