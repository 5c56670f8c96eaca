import type { TaskState } from "../../protocol/model.ts";
import type { AuditEntry, AuditQuery, Numbered, OwnedTask, Search, TaskSearch } from "../search.ts";
import type { StoredAudit } from "./audit-trail.ts";
import { mentioning, optionalKey } from "./keys.ts";
import type { Condition } from "./program.ts";
import { scan } from "./scan.ts";
import type { Session } from "./session.ts";
import { HEAD_COLUMNS, type HeadRow, toOwnedTask } from "./task-rows.ts";

const AUDIT_COLUMNS =
  "id, entry, (SELECT t.state FROM parley_tasks t WHERE t.task = r.task AND t.owner = r.owner) AS state";

interface AuditRow {
  readonly id: number;
  readonly entry: string;
  readonly state: TaskState | null;
}

function commonConditions({ taskId, principal, tenant }: Search, column: string): Condition[] {
  return [
    ["task = ?", optionalKey(taskId)],
    [`${column} LIKE ?`, mentioning(principal)],
    [`${column} LIKE ?`, mentioning(tenant)],
  ];
}

export async function* auditCandidates(
  session: Session,
  query: AuditQuery,
): AsyncIterable<Numbered<AuditEntry>> {
  const texts = [query.rule, query.sha256?.toLowerCase(), query.outcome];
  const pages = scan<AuditRow>(session, {
    table: "parley_audit",
    columns: AUDIT_COLUMNS,
    conditions: [
      ...commonConditions(query, "entry"),
      ...texts.map((text): Condition => ["entry LIKE ?", mentioning(text)]),
    ],
    isIndexed: query.taskId !== undefined,
    below: query.cursor,
  });
  for await (const page of pages) {
    for (const { id, entry, state } of page) {
      const [principal, tenant, record] = JSON.parse(entry) as StoredAudit;
      yield [id, { owner: { principal, tenant }, record, taskState: state ?? undefined }];
    }
  }
}

export async function* taskCandidates(
  session: Session,
  query: TaskSearch,
): AsyncIterable<Numbered<OwnedTask>> {
  const { taskId, contextId, state, cursor } = query;
  const pages = scan<HeadRow>(session, {
    table: "parley_tasks",
    columns: HEAD_COLUMNS,
    conditions: [
      ...commonConditions(query, "names"),
      ["context = ?", optionalKey(contextId)],
      ["state = ?", state],
    ],
    isIndexed: taskId !== undefined || contextId !== undefined,
    below: cursor,
  });
  for await (const page of pages) for (const head of page) yield [head.id, toOwnedTask(head)];
}
