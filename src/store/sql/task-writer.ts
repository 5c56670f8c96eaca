import type { Owner } from "../../protocol/caller.ts";
import { mayFollow } from "../rules.ts";
import type { OwnedTask } from "../search.ts";
import type { TaskHead, TaskWrite } from "../store.ts";
import { appendEvents } from "./event-log.ts";
import { keyOf } from "./keys.ts";
import { isAbandoned, type Presence } from "./presence.ts";
import { execute, insert, type Program, row, rows } from "./program.ts";
import type { Session } from "./session.ts";
import type { SqlOutbox } from "./sql-outbox.ts";
import {
  countTasks,
  HEAD_COLUMNS,
  type HeadRow,
  type LockedTask,
  lockTask,
  type Names,
  toOwnedTask,
} from "./task-rows.ts";

/** `due`: stored, and a webhook has something to deliver. */
export type WriteResult = "conflict" | "stored" | "due";

/** A task as it was before the write. */
type LogEnd = Pick<LockedTask, "id" | "sequence" | "has_webhooks">;

const CREATE = `
  INSERT INTO parley_tasks
    (agent, owner, task, context, state, status_at, sequence, holder, written_at, issued_context, names, note)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`;
const EXTEND = "UPDATE parley_tasks SET sequence = ?, written_at = ?, note = ? WHERE id = ?";
const SET_STATUS = "UPDATE parley_tasks SET state = ?, status_at = ?, holder = ? WHERE id = ?";
const ABANDONED = `
  SELECT id, holder FROM parley_tasks WHERE agent = ? AND holder IS NOT NULL AND ${isAbandoned("holder")} LIMIT ?`;
const ADOPT = `UPDATE parley_tasks SET holder = ? WHERE id = ? AND holder = ? RETURNING ${HEAD_COLUMNS}`;
// No process has the id 0, so the task is still running and anyone may adopt it.
const ABANDON = "UPDATE parley_tasks SET holder = 0 WHERE task = ? AND owner = ? AND holder = ?";

const noteOf = ({ note }: TaskHead): string | null => (note === undefined ? null : JSON.stringify(note));

/** Creates, extends and hands over tasks. */
export class TaskWriter {
  private readonly session: Session;
  private readonly presence: Presence;
  private readonly outbox: SqlOutbox;

  constructor(session: Session, presence: Presence, outbox: SqlOutbox) {
    this.session = session;
    this.presence = presence;
    this.outbox = outbox;
  }

  /** Changes nothing if it reports a conflict. */
  *write(owner: Owner, write: TaskWrite, issuesContext: boolean): Program<WriteResult> {
    const { mode, events, webhook } = write;
    const task = yield* mode === "create"
      ? this.create(owner, write, issuesContext)
      : this.extend(owner, write);
    if (!task) return "conflict";
    yield* appendEvents(task.id, task.sequence, events);
    if (webhook) yield* this.outbox.attach(owner, task.id, webhook, task.sequence);
    if (!webhook && !task.has_webhooks) return "stored";
    yield* this.outbox.markDue(task.id, task.sequence + events.length);
    return "due";
  }

  async adoptAbandoned(limit: number): Promise<OwnedTask[]> {
    const { session, presence } = this;
    const found = await session.read(rows<HeadRow>(ABANDONED, session.agent, ...presence.judge(), limit));
    if (found.length === 0) return [];
    return session.write({
      *program() {
        const adopted: OwnedTask[] = [];
        for (const { id, holder } of found) {
          const taken = yield* row<HeadRow>(ADOPT, session.processId, id, holder);
          if (taken) adopted.push(toOwnedTask(taken));
        }
        return adopted;
      },
      onLanded: (adopted) => {
        for (const { owner, head } of adopted) {
          presence.letGo(this.choreName(owner, head.id), () => this.abandon(owner, head.id));
        }
      },
    });
  }

  abandon(owner: Owner, taskId: string): Program<number> {
    return execute(ABANDON, keyOf(taskId), this.session.keyOfOwner(owner), this.session.processId);
  }

  choreName(owner: Owner, taskId: string): string {
    return `task ${this.session.keyOfOwner(owner)} ${keyOf(taskId)}`;
  }

  private *create(
    owner: Owner,
    { head, events }: TaskWrite,
    issuesContext: boolean,
  ): Program<LogEnd | undefined> {
    const key = this.session.keyOfOwner(owner);
    const names: Names = [owner.principal, owner.tenant, head.id, head.contextId];
    const id = yield* insert(
      CREATE,
      this.session.agent,
      key,
      keyOf(head.id),
      keyOf(head.contextId),
      head.state,
      head.statusAt,
      events.length,
      this.holderOf(head),
      Date.now(),
      Number(issuesContext),
      JSON.stringify(names),
      noteOf(head),
    );
    if (id === undefined) return undefined;
    yield* countTasks(key, head.state, this.presence.slot, 1);
    return { id, sequence: 0, has_webhooks: 0 };
  }

  private *extend(owner: Owner, write: TaskWrite): Program<LogEnd | undefined> {
    const { head, events } = write;
    const key = this.session.keyOfOwner(owner);
    const task = yield* lockTask(key, head.id);
    if (!task || !mayFollow(task, task.holder === this.session.processId, write)) return undefined;
    yield* execute(EXTEND, task.sequence + events.length, Date.now(), noteOf(head), task.id);
    const holder = this.holderOf(head);
    // These columns are indexed, so a mere chunk leaves them alone.
    if (head.state !== task.state || head.statusAt !== task.status_at || holder !== task.holder) {
      yield* execute(SET_STATUS, head.state, head.statusAt, holder, task.id);
    }
    if (head.state !== task.state) {
      yield* countTasks(key, task.state, this.presence.slot, -1);
      yield* countTasks(key, head.state, this.presence.slot, 1);
    }
    return task;
  }

  private holderOf(head: TaskHead): number | null {
    return head.running ? this.session.processId : null;
  }
}
