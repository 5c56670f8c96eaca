import type { Owner } from "../../protocol/caller.ts";
import { Listeners } from "../listeners.ts";
import { type Delivery, hasRoom, laneOf, type Outbox, type Progress, type PutResult } from "../outbox.ts";
import type { Webhook } from "../store.ts";
import type { StoredTask, TaskTable } from "./task-table.ts";

export interface Hook {
  readonly serial: number;
  readonly task: StoredTask;
  webhook: Webhook;
  lane: string;
  cursor: number;
  failures: number;
  dueAt: number;
}

const sizeOf = (webhook: Webhook): number => JSON.stringify(webhook).length;

export class MemoryOutbox implements Outbox {
  private readonly tasks: TaskTable;
  /** Behind their logs, in the order that they began to wait. */
  private readonly waiting = new Set<Hook>();
  private readonly leased = new Map<number, Hook>();
  private readonly listeners = new Listeners();
  private serial = 0;

  constructor(tasks: TaskTable) {
    this.tasks = tasks;
  }

  async put(owner: Owner, taskId: string, webhook: Webhook): Promise<PutResult> {
    const task = this.tasks.get(owner, taskId);
    if (!task) return "no_task";
    if (!hasRoom(webhooksOf(task), webhook)) return "no_room";
    this.attach(task, webhook, task.events.length);
    this.wake(task);
    return "stored";
  }

  async list(owner: Owner, taskId: string): Promise<Webhook[] | undefined> {
    const task = this.tasks.get(owner, taskId);
    return task && webhooksOf(task);
  }

  async delete(owner: Owner, taskId: string, webhookId: string): Promise<boolean> {
    const task = this.tasks.get(owner, taskId);
    const hook = task && hookOf(task, webhookId);
    if (hook) {
      task.hooks = task.hooks?.filter((other) => other !== hook);
      this.tasks.charge(task, -sizeOf(hook.webhook));
    }
    return task !== undefined;
  }

  async lease(limit: number, busyLanes: readonly string[]): Promise<Delivery[]> {
    const deliveries: Delivery[] = [];
    const now = Date.now();
    for (const hook of this.waiting) {
      if (deliveries.length === limit) break;
      const { serial, task, webhook, lane, cursor, failures } = hook;
      if (hook.dueAt > now || busyLanes.includes(lane)) continue;
      this.waiting.delete(hook);
      if (!task.hooks?.includes(hook)) continue;
      this.leased.set(serial, hook);
      const { owner, head } = task;
      deliveries.push({
        serial,
        owner,
        taskId: head.id,
        webhookId: webhook.config.id,
        lane,
        cursor,
        failures,
      });
    }
    return deliveries;
  }

  async release({ serial }: Delivery, { cursor, failures }: Progress, dueAt: number): Promise<void> {
    const hook = this.leased.get(serial);
    if (!hook) return;
    this.leased.delete(serial);
    const isBehind = cursor < hook.task.events.length;
    Object.assign(hook, { cursor, failures, dueAt: isBehind ? dueAt : 0 });
    if (isBehind) this.waiting.add(hook);
  }

  onDue(listener: () => void): () => void {
    return this.listeners.add(listener);
  }

  attach(task: StoredTask, webhook: Webhook, cursor: number): void {
    const fresh = { webhook, lane: laneOf(task.owner, webhook), failures: 0, dueAt: 0 };
    const hook = hookOf(task, webhook.config.id);
    this.tasks.charge(task, sizeOf(webhook) - (hook ? sizeOf(hook.webhook) : 0));
    if (hook) Object.assign(hook, fresh);
    else task.hooks = [...(task.hooks ?? []), { serial: ++this.serial, task, cursor, ...fresh }];
  }

  /** Queues the task's webhooks that have fallen behind. */
  wake({ hooks = [], events }: StoredTask): void {
    const behind = hooks.filter((hook) => hook.cursor < events.length && !this.leased.has(hook.serial));
    for (const hook of behind) this.waiting.add(hook);
    if (behind.length > 0) this.listeners.notify();
  }
}

function webhooksOf(task: StoredTask): Webhook[] {
  return task.hooks?.map((hook) => hook.webhook) ?? [];
}

function hookOf(task: StoredTask, webhookId: string): Hook | undefined {
  return task.hooks?.find((hook) => hook.webhook.config.id === webhookId);
}
