import { unusable } from "./database.ts";
import { execute, type Program, row } from "./program.ts";

/**
 * Format N is what the first N of these produce. Once released, a migration never changes.
 *
 * Every table grows at its end, and a request touches as few indexes as it can: each index page that a
 * commit dirties costs several times as much as a statement.
 */
const MIGRATIONS = [
  `CREATE TABLE parley_processes (
     id BIGINT PRIMARY KEY, agent {key} NOT NULL, slot INTEGER NOT NULL, expires_at BIGINT NOT NULL,
     last_commit BIGINT NOT NULL DEFAULT 0);

   CREATE TABLE parley_tasks (
     id {serial}, agent {key} NOT NULL, owner {key} NOT NULL, task {key} NOT NULL, context {key} NOT NULL,
     state {key} NOT NULL, status_at BIGINT NOT NULL, sequence BIGINT NOT NULL, holder BIGINT,
     written_at BIGINT NOT NULL, issued_context INTEGER NOT NULL, has_webhooks INTEGER NOT NULL DEFAULT 0,
     names TEXT NOT NULL, note TEXT);
   CREATE UNIQUE INDEX parley_tasks_by_name ON parley_tasks (task, owner);
   CREATE INDEX parley_tasks_by_time ON parley_tasks (owner, status_at, id);
   CREATE INDEX parley_tasks_by_state ON parley_tasks (owner, state, status_at, id);
   CREATE INDEX parley_tasks_by_context ON parley_tasks (context, owner, status_at, id);
   CREATE INDEX parley_tasks_held ON parley_tasks (agent, holder) WHERE holder IS NOT NULL;

   CREATE TABLE parley_task_counts (
     owner {key} NOT NULL, state {key} NOT NULL, slot INTEGER NOT NULL, tasks BIGINT NOT NULL,
     PRIMARY KEY (owner, state, slot)) {clustered};

   CREATE TABLE parley_events (
     task_id BIGINT NOT NULL, last_sequence BIGINT NOT NULL, size INTEGER NOT NULL, lines TEXT NOT NULL,
     PRIMARY KEY (task_id, last_sequence));

   CREATE TABLE parley_webhooks (
     id {serial}, agent {key} NOT NULL, task_id BIGINT NOT NULL, name {key} NOT NULL, lane {key} NOT NULL,
     delivered BIGINT NOT NULL, failures INTEGER NOT NULL, due_at BIGINT, holder BIGINT,
     webhook TEXT NOT NULL, UNIQUE (task_id, name));
   CREATE INDEX parley_webhooks_due ON parley_webhooks (agent, due_at, lane, holder) WHERE due_at IS NOT NULL;

   CREATE TABLE parley_sends (
     id {serial}, agent {key} NOT NULL, owner {key} NOT NULL, send {key} NOT NULL UNIQUE,
     written_at BIGINT NOT NULL, holder BIGINT, outcome TEXT, task {key});

   CREATE TABLE parley_contexts (
     id {serial}, agent {key} NOT NULL, owner {key} NOT NULL, context {key} NOT NULL,
     written_at BIGINT NOT NULL, UNIQUE (context, owner));

   CREATE TABLE parley_audit (
     id {serial}, agent {key} NOT NULL, owner {key} NOT NULL, task {key}, written_at BIGINT NOT NULL,
     expendable INTEGER NOT NULL, entry TEXT NOT NULL);
   CREATE INDEX parley_audit_by_task ON parley_audit (task) WHERE task IS NOT NULL;
   CREATE INDEX parley_audit_expendable ON parley_audit (agent, id) WHERE expendable = 1;

   CREATE TABLE parley_values (
     agent {key} NOT NULL, name {key} NOT NULL, value TEXT NOT NULL, PRIMARY KEY (agent, name))`,
];

export const FORMAT = MIGRATIONS.length;

function* readFormat(): Program<number> {
  const found = yield* row<{ format: number | null }>("SELECT max(format) AS format FROM parley_format");
  const format = found?.format ?? 0;
  if (format <= FORMAT) return format;
  throw unusable(
    `The store is in format ${format}, and this version of Parley reads formats up to ${FORMAT}.`,
    "Upgrade Parley. Nothing in the store was changed.",
  );
}

export function* upgrade(): Program {
  yield* execute("CREATE TABLE IF NOT EXISTS parley_format (format INTEGER PRIMARY KEY)");
  for (let format = yield* readFormat(); format < FORMAT; format++) {
    for (const statement of (MIGRATIONS[format] as string).split(";")) yield* execute(statement);
    yield* execute("INSERT INTO parley_format (format) VALUES (?)", format + 1);
  }
}

/** For a guest, which must not change the format under a server that is running. */
export function* checkFormat(): Program {
  if ((yield* readFormat()) === FORMAT) return;
  throw unusable("The store is in an older format.", "Start this version of the server on it first.");
}
