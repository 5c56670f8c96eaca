import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { openStore, type StoreOptions } from "../../src/store/open.ts";
import type { AuditRecord, Store, TaskHead, TaskWrite, Webhook } from "../../src/store/store.ts";

export const ann = { principal: "ann", tenant: "acme" };
export const strangers = [
  { principal: "bob", tenant: "acme" },
  { principal: "ann", tenant: "" },
  { principal: "", tenant: "acme" },
  { principal: "anna", tenant: "cme" },
];

export const WORKING = "TASK_STATE_WORKING";
export const COMPLETED = "TASK_STATE_COMPLETED";
export const DONE = { state: COMPLETED, running: false } as const;
export const WAITING = { state: "TASK_STATE_INPUT_REQUIRED", running: false } as const;

export function head(id: string, sequence: number, changes: Partial<TaskHead> = {}): TaskHead {
  return { id, contextId: "context", state: WORKING, statusAt: 1000, sequence, running: true, ...changes };
}

/** A write whose events come after number `after`. */
export function write(
  mode: TaskWrite["mode"],
  id: string,
  after: number,
  events: string[],
  changes?: Partial<TaskHead>,
): TaskWrite {
  return { mode, head: head(id, after + events.length, changes), events };
}

export function create(id: string, changes?: Partial<TaskHead>, webhook?: Webhook) {
  return { task: { ...write("create", id, 0, ['{"task":1}'], changes), webhook } };
}

export function record(changes: Partial<AuditRecord> = {}): AuditRecord {
  const call = { at: 1, operation: "sendMessage", binding: "JSONRPC", version: "1.0" };
  return { ...call, verdicts: [], outcome: "accepted", ...changes };
}

export function webhook(id: string, url = "https://hooks.example/a"): Webhook {
  return { config: { id, url, token: "secret" }, version: "1.0" };
}

export function temporaryFile(): string {
  const folder = mkdtempSync(join(tmpdir(), "parley-store-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, "private", "tasks.db");
}

/** A store that is closed when the test ends. */
export async function openForTest(location: string, options?: Partial<StoreOptions>): Promise<Store> {
  const store = await openStore(location, { agent: "agent", ...options });
  onTestFinished(() => store.close());
  return store;
}

/** Each call gives a new, empty store, and a way to open it again as another process would. */
export type Place = () => (options?: Partial<StoreOptions>) => Promise<Store>;
