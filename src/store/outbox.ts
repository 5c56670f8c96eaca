import type { Owner } from "../protocol/caller.ts";
import { digest } from "./digest.ts";
import type { Webhook } from "./store.ts";

/** How far a webhook has come through its task's log. */
export interface Progress {
  /** The number of the last event that is dealt with. */
  readonly cursor: number;
  /** Attempts that have failed in a row. */
  readonly failures: number;
}

/** A webhook that is behind its task's log, leased to this process. */
export interface Delivery extends Progress {
  /** The store's own name for the webhook. */
  readonly serial: number;
  readonly owner: Owner;
  readonly taskId: string;
  readonly webhookId: string;
  /** Shared by one owner's webhooks at one origin, which tend to be slow or dead together. */
  readonly lane: string;
}

export type PutResult = "stored" | "no_task" | "no_room";

/** Each webhook is a cursor into its task's log, so an event is stored once however many receive it. */
export interface Outbox {
  /**
   * Adds a webhook for the events still to come, or replaces the one of the same id, which keeps its
   * place.
   */
  put(owner: Owner, taskId: string, webhook: Webhook): Promise<PutResult>;
  /** Oldest first. Undefined if there is no such task. */
  list(owner: Owner, taskId: string): Promise<Webhook[] | undefined>;
  /** False if there is no such task. */
  delete(owner: Owner, taskId: string, webhookId: string): Promise<boolean>;
  /** Those due longest come first. A lease lasts until it is released or its process is gone. */
  lease(limit: number, busyLanes: readonly string[]): Promise<Delivery[]>;
  /** If the webhook is still behind, it is due again at `dueAt`. Does nothing if the lease was lost. */
  release(delivery: Delivery, progress: Progress, dueAt: number): Promise<void>;
  /** Calls back when a write by this process has made a webhook due. Returns a function that stops it. */
  onDue(listener: () => void): () => void;
}

export const WEBHOOKS_PER_TASK = 16;

/** Whether the webhook replaces one of those present or fits beside them. */
export function hasRoom(present: readonly Webhook[], { config }: Webhook): boolean {
  return present.length < WEBHOOKS_PER_TASK || present.some((other) => other.config.id === config.id);
}

export function laneOf({ principal, tenant }: Owner, { config }: Webhook): string {
  return digest(JSON.stringify([principal, tenant, new URL(config.url).origin]));
}
