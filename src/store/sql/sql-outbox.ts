import type { Owner } from "../../protocol/caller.ts";
import { Listeners } from "../listeners.ts";
import { type Delivery, hasRoom, laneOf, type Outbox, type Progress, type PutResult } from "../outbox.ts";
import type { Webhook } from "../store.ts";
import { keyOf } from "./keys.ts";
import { isAbandoned, type Presence } from "./presence.ts";
import { execute, type Program, row, rows } from "./program.ts";
import type { Session } from "./session.ts";
import { lockTask, type Names } from "./task-rows.ts";

const LIST = `
  SELECT w.webhook FROM parley_tasks t LEFT JOIN parley_webhooks w ON w.task_id = t.id
  WHERE t.task = ? AND t.owner = ? ORDER BY w.id`;
const ATTACH = `
  INSERT INTO parley_webhooks (agent, task_id, name, lane, delivered, failures, webhook) VALUES (?, ?, ?, ?, ?, 0, ?)
  ON CONFLICT (task_id, name) DO UPDATE SET lane = excluded.lane, webhook = excluded.webhook, failures = 0, due_at = NULL`;
const FLAG_TASK = "UPDATE parley_tasks SET has_webhooks = 1 WHERE id = ?";
const MARK_DUE =
  "UPDATE parley_webhooks SET due_at = ? WHERE task_id = ? AND due_at IS NULL AND delivered < ?";
const DELETE = "DELETE FROM parley_webhooks WHERE task_id = ? AND name = ?";
const IS_FREE = `due_at <= ? AND (holder IS NULL OR ${isAbandoned("holder")})`;
const DUE = `
  SELECT id FROM parley_webhooks WHERE agent = ? AND ${IS_FREE} AND ? NOT LIKE '%' || lane || '%'
  ORDER BY due_at LIMIT ?`;
const LEASE = `
  UPDATE parley_webhooks SET holder = ? WHERE id = ? AND ${IS_FREE}
  RETURNING lane, delivered, failures, webhook, (SELECT names FROM parley_tasks t WHERE t.id = task_id) AS names`;
// SQLite gives a deleted webhook's id to the next one, which never has the same task and cursor too.
const RELEASE = `
  UPDATE parley_webhooks SET holder = NULL, delivered = ?, failures = ?, due_at = ?
  WHERE id = ? AND task_id = ? AND delivered = ? AND holder = ?`;

interface LeasedRow {
  readonly lane: string;
  readonly delivered: number;
  readonly failures: number;
  readonly webhook: string;
  readonly names: string;
}

/** A webhook has a `due_at` exactly while it is behind its log. The lock on its task keeps that true. */
export class SqlOutbox implements Outbox {
  readonly listeners = new Listeners();
  private readonly session: Session;
  private readonly presence: Presence;

  constructor(session: Session, presence: Presence) {
    this.session = session;
    this.presence = presence;
  }

  async put(owner: Owner, taskId: string, webhook: Webhook): Promise<PutResult> {
    const program = (): Program<PutResult> => this.add(owner, taskId, webhook);
    const result = await this.session.write({ program, task: { owner, taskId } });
    this.listeners.notify();
    return result;
  }

  list(owner: Owner, taskId: string): Promise<Webhook[] | undefined> {
    return this.session.read(listWebhooks(this.session.keyOfOwner(owner), taskId));
  }

  delete(owner: Owner, taskId: string, webhookId: string): Promise<boolean> {
    const key = this.session.keyOfOwner(owner);
    return this.session.write({
      task: { owner, taskId },
      *program() {
        const task = yield* lockTask(key, taskId);
        if (task) yield* execute(DELETE, task.id, keyOf(webhookId));
        return task !== undefined;
      },
    });
  }

  async lease(limit: number, busyLanes: readonly string[]): Promise<Delivery[]> {
    const { session, presence } = this;
    const due = await session.read(
      rows<{ id: number }>(DUE, session.agent, Date.now(), ...presence.judge(), busyLanes.join(), limit),
    );
    if (due.length === 0) return [];
    return session.write({
      *program() {
        const deliveries: Delivery[] = [];
        for (const { id } of due) {
          const leased = yield* row<LeasedRow>(LEASE, session.processId, id, Date.now(), ...presence.judge());
          if (leased) deliveries.push(toDelivery(id, leased));
        }
        return deliveries;
      },
      onLanded: (deliveries) => {
        for (const lost of deliveries)
          presence.letGo(`webhook ${lost.serial}`, () => this.giveBack(lost, lost, 0));
      },
    });
  }

  release(delivery: Delivery, progress: Progress, dueAt: number): Promise<void> {
    return this.session.write({ program: () => this.giveBack(delivery, progress, dueAt), task: delivery });
  }

  onDue(listener: () => void): () => void {
    return this.listeners.add(listener);
  }

  /** The caller has the task's lock, and calls `markDue` next. */
  *attach(owner: Owner, taskRow: number, webhook: Webhook, cursor: number): Program {
    const [name, lane] = [keyOf(webhook.config.id), laneOf(owner, webhook)];
    yield* execute(ATTACH, this.session.agent, taskRow, name, lane, cursor, JSON.stringify(webhook));
    yield* execute(FLAG_TASK, taskRow);
  }

  markDue(taskRow: number, sequence: number): Program<number> {
    return execute(MARK_DUE, Date.now(), taskRow, sequence);
  }

  private *add(owner: Owner, taskId: string, webhook: Webhook): Program<PutResult> {
    const key = this.session.keyOfOwner(owner);
    const task = yield* lockTask(key, taskId);
    if (!task) return "no_task";
    if (!hasRoom((yield* listWebhooks(key, taskId)) ?? [], webhook)) return "no_room";
    yield* this.attach(owner, task.id, webhook, task.sequence);
    yield* this.markDue(task.id, task.sequence);
    return "stored";
  }

  private *giveBack(delivery: Delivery, { cursor, failures }: Progress, dueAt: number): Program {
    const task = yield* lockTask(this.session.keyOfOwner(delivery.owner), delivery.taskId);
    if (!task) return;
    const lease = [delivery.serial, task.id, delivery.cursor, this.session.processId];
    yield* execute(RELEASE, cursor, failures, cursor < task.sequence ? dueAt : null, ...lease);
  }
}

function* listWebhooks(owner: string, taskId: string): Program<Webhook[] | undefined> {
  const found = yield* rows<{ webhook: string | null }>(LIST, keyOf(taskId), owner);
  if (found.length === 0) return undefined;
  return found.flatMap(({ webhook }) => (webhook === null ? [] : [JSON.parse(webhook)]));
}

function toDelivery(serial: number, { lane, delivered, failures, webhook, names }: LeasedRow): Delivery {
  const [principal, tenant, taskId] = JSON.parse(names) as Names;
  const webhookId = (JSON.parse(webhook) as Webhook).config.id;
  return { serial, owner: { principal, tenant }, taskId, webhookId, lane, cursor: delivered, failures };
}
