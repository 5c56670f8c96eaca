import type { Owner } from "../../protocol/caller.ts";
import { A2AError } from "../../protocol/errors.ts";
import { type Logger, SILENT } from "../../protocol/logger.ts";
import { Listeners } from "../listeners.ts";
import {
  type AuditEntry,
  type AuditQuery,
  matchesAudit,
  matchesTask,
  type OwnedTask,
  type Page,
  pageOf,
  type TaskSearch,
} from "../search.ts";
import type { Change, SendOutcome, Store, TaskHead, TaskQuery } from "../store.ts";
import { Committer } from "./committer.ts";
import { wasIssuedContext } from "./contexts.ts";
import { type Database, storeFailure, unusable } from "./database.ts";
import { readEvents } from "./event-log.ts";
import { LEASE_MS, Presence } from "./presence.ts";
import { Removal } from "./removal.ts";
import { checkFormat, upgrade } from "./schema.ts";
import { auditCandidates, taskCandidates } from "./searches.ts";
import { Sends } from "./sends.ts";
import { Session } from "./session.ts";
import { SqlOutbox } from "./sql-outbox.ts";
import { listHeads, readHead } from "./task-rows.ts";
import { TaskWriter } from "./task-writer.ts";
import { AGENT_NAME, ensureValue, listAgents, probe, readValue, writeValue } from "./values.ts";

export interface SqlStoreOptions {
  /** Agents that share a file or database see nothing of each other. */
  readonly agent: string;
  readonly logger?: Logger | undefined;
  /** For a tool that works beside the server: the store must exist, and its format is left as it is. */
  readonly guest?: boolean | undefined;
  /** How long a silent replica keeps its work. */
  readonly leaseMs?: number | undefined;
}

const OPENING_HINT = "Check the `store` setting, and that this user may write there.";

/** The store on SQLite or PostgreSQL. */
export class SqlStore implements Store {
  readonly outbox: SqlOutbox;
  private readonly session: Session;
  private readonly presence: Presence;
  private readonly tasks: TaskWriter;
  private readonly sends: Sends;
  private readonly committer: Committer;
  private readonly removal: Removal;
  private readonly remoteWrites = new Listeners<[owner?: Owner, taskId?: string]>();
  private closing: Promise<void> | undefined;

  /** Takes over the database, and closes it on failure. */
  static async open(database: Database, options: SqlStoreOptions): Promise<SqlStore> {
    const store = new SqlStore(database, options);
    try {
      if (options.guest) {
        await database.read(checkFormat());
        return store;
      }
      await database.migrate(upgrade());
      await database.watch(store.session.agent, (task) =>
        store.remoteWrites.notify(task?.owner, task?.taskId),
      );
      await Promise.all([store.presence.join(), store.ensureValue(AGENT_NAME, options.agent)]);
      return store;
    } catch (error) {
      await store.close();
      if (error instanceof A2AError) throw error;
      const fault = database.faultOf(error);
      const message = `The store cannot be opened: ${(error as Error).message}.`;
      if (fault !== "refused") throw storeFailure(fault, error).with({ message, hint: OPENING_HINT });
      throw unusable(message, OPENING_HINT, error);
    }
  }

  private constructor(database: Database, { agent, logger = SILENT, leaseMs = LEASE_MS }: SqlStoreOptions) {
    this.session = new Session(database, agent);
    this.presence = new Presence(this.session, database, leaseMs, logger);
    this.outbox = new SqlOutbox(this.session, this.presence);
    this.tasks = new TaskWriter(this.session, this.presence, this.outbox);
    this.sends = new Sends(this.session, this.presence);
    this.committer = new Committer(this.session, this.presence, this.tasks, this.sends);
    this.removal = new Removal(this.session, this.presence);
  }

  async commit(owner: Owner, change: Change): Promise<boolean> {
    const result = await this.committer.commit(owner, change);
    if (result === "due") this.outbox.listeners.notify();
    return result !== "conflict";
  }

  readHead(owner: Owner, taskId: string): Promise<TaskHead | undefined> {
    return this.session.read(readHead(this.session.keyOfOwner(owner), taskId));
  }

  readEvents(owner: Owner, taskId: string, after: number, maxBytes = Infinity): Promise<string[]> {
    return this.session.read(readEvents(this.session.keyOfOwner(owner), taskId, after, maxBytes));
  }

  listHeads(owner: Owner, query: TaskQuery): Promise<{ heads: TaskHead[]; total: number }> {
    return this.session.read(listHeads(this.session.keyOfOwner(owner), query));
  }

  claimSend(owner: Owner, key: string): Promise<"claimed" | "pending" | SendOutcome> {
    return this.sends.claim(owner, key);
  }

  wasIssuedContext(owner: Owner, contextId: string): Promise<boolean> {
    return this.session.read(wasIssuedContext(this.session, owner, contextId));
  }

  onRemoteWrite(listener: (owner?: Owner, taskId?: string) => void): () => void {
    return this.remoteWrites.add(listener);
  }

  adoptAbandoned(limit: number): Promise<OwnedTask[]> {
    return this.tasks.adoptAbandoned(limit);
  }

  searchAudit(query: AuditQuery): Promise<Page<AuditEntry>> {
    return pageOf(auditCandidates(this.session, query), query, (entry) => matchesAudit(query, entry));
  }

  searchTasks(query: TaskSearch): Promise<Page<OwnedTask>> {
    return pageOf(taskCandidates(this.session, query), query, (task) => matchesTask(query, task));
  }

  readValue(name: string): Promise<string | undefined> {
    return this.session.read(readValue(this.session.agent, name));
  }

  writeValue(name: string, value: string | undefined): Promise<void> {
    return this.session.write({ program: () => writeValue(this.session.agent, name, value) });
  }

  ensureValue(name: string, value: string): Promise<string> {
    return this.session.write({ program: () => ensureValue(this.session.agent, name, value) });
  }

  /** All that have used the database, this one among them. */
  listAgents(): Promise<string[]> {
    return this.session.read(listAgents());
  }

  deleteTask(owner: Owner, taskId: string): Promise<boolean> {
    return this.removal.deleteTask(owner, taskId);
  }

  deleteOwner(owner: Owner): Promise<number> {
    return this.removal.deleteOwner(owner);
  }

  sweep(before: number): Promise<number> {
    return this.removal.sweep(before);
  }

  backlogMs(): number {
    return this.session.backlogMs;
  }

  checkHealth(): Promise<void> {
    return this.session.write({ program: () => probe(this.session.agent) });
  }

  close(): Promise<void> {
    this.closing ??= this.presence.leave().then(() => this.session.close());
    return this.closing;
  }
}
