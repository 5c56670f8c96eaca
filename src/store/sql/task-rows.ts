import type { TaskState } from "../../protocol/model.ts";
import type { OwnedTask } from "../search.ts";
import type { TaskHead, TaskQuery } from "../store.ts";
import { keyOf, optionalKey } from "./keys.ts";
import { allOf, type Condition, execute, type Program, row, rows } from "./program.ts";

export const HEAD_COLUMNS = "id, names, state, status_at, sequence, holder, note";

interface StatusRow {
  readonly id: number;
  readonly state: TaskState;
  readonly status_at: number;
  readonly sequence: number;
  readonly holder: number | null;
}

export interface HeadRow extends StatusRow {
  readonly names: string;
  readonly note: string | null;
}

export interface LockedTask extends StatusRow {
  readonly has_webhooks: number;
}

export type Names = [principal: string, tenant: string, taskId: string, contextId: string];

const READ = `SELECT ${HEAD_COLUMNS} FROM parley_tasks WHERE task = ? AND owner = ?`;
const LOCK = `
  SELECT id, state, status_at, sequence, holder, has_webhooks FROM parley_tasks
  WHERE task = ? AND owner = ? {lock}`;
const COUNT = `
  INSERT INTO parley_task_counts (owner, state, slot, tasks) VALUES (?, ?, ?, ?)
  ON CONFLICT (owner, state, slot) DO UPDATE SET tasks = parley_task_counts.tasks + excluded.tasks`;

// Ties are in order of creation. If the last task of a page is deleted, its equals repeat and none is skipped.
const AFTER = `(status_at, id) <
  (?, coalesce((SELECT id FROM parley_tasks WHERE task = ? AND owner = ?), ${Number.MAX_SAFE_INTEGER}))`;

export function toOwnedTask({ names, state, status_at, sequence, holder, note }: HeadRow): OwnedTask {
  const [principal, tenant, id, contextId] = JSON.parse(names) as Names;
  const head = { id, contextId, state, statusAt: status_at, sequence, running: holder !== null };
  return { owner: { principal, tenant }, head: note === null ? head : { ...head, note: JSON.parse(note) } };
}

export function* readHead(owner: string, taskId: string): Program<TaskHead | undefined> {
  const found = yield* row<HeadRow>(READ, keyOf(taskId), owner);
  return found && toOwnedTask(found).head;
}

/** Whoever changes a task, its log or its webhooks starts here. */
export function lockTask(owner: string, taskId: string): Program<LockedTask | undefined> {
  return row(LOCK, keyOf(taskId), owner);
}

export function countTasks(owner: string, state: TaskState, slot: number, change: number): Program<number> {
  return execute(COUNT, owner, state, slot, change);
}

export function* listHeads(owner: string, query: TaskQuery): Program<{ heads: TaskHead[]; total: number }> {
  const { contextId, state, statusSince, after, limit } = query;
  const filters: Condition[] = [
    ["owner = ?", owner],
    ["context = ?", optionalKey(contextId)],
    // The concatenation keeps the planner from the index of states, where that of contexts is far narrower.
    [contextId === undefined ? "state = ?" : "state || '' = ?", state],
    ["status_at >= ?", statusSince],
  ];
  const page = allOf(...filters, [AFTER, after?.statusAt, optionalKey(after?.id), after && owner]);
  const found = yield* rows<HeadRow>(
    `SELECT ${HEAD_COLUMNS} FROM parley_tasks WHERE ${page.sql} ORDER BY status_at DESC, id DESC LIMIT ?`,
    ...page.values,
    limit,
  );
  const all = allOf(...filters);
  const source =
    contextId === undefined && statusSince === undefined
      ? "CAST(sum(tasks) AS BIGINT) AS total FROM parley_task_counts"
      : "count(*) AS total FROM parley_tasks";
  const counted = yield* row<{ total: number | null }>(`SELECT ${source} WHERE ${all.sql}`, ...all.values);
  return { heads: found.map((head) => toOwnedTask(head).head), total: counted?.total ?? 0 };
}
