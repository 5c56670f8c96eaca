// An operator's searches. Every store narrows them down in its own way, and leaves the last word to these tests.
import type { Owner } from "../protocol/caller.ts";
import type { TaskState } from "../protocol/model.ts";
import type { AuditRecord, TaskHead } from "./store.ts";

export interface Search {
  readonly principal?: string | undefined;
  readonly tenant?: string | undefined;
  readonly taskId?: string | undefined;
  /** The `next` of the page before. */
  readonly cursor?: number | undefined;
  readonly limit: number;
}

export interface AuditQuery extends Search {
  /** Broken by the request or by one of its Parts. */
  readonly rule?: string | undefined;
  /** Of one of its Parts, in hex. */
  readonly sha256?: string | undefined;
  readonly outcome?: AuditRecord["outcome"] | undefined;
}

export interface TaskSearch extends Search {
  readonly contextId?: string | undefined;
  readonly state?: TaskState | undefined;
}

export interface AuditEntry {
  readonly owner: Owner;
  readonly record: AuditRecord;
  /** The state that the record's task is in now. */
  readonly taskState?: TaskState | undefined;
}

export interface OwnedTask {
  readonly owner: Owner;
  readonly head: TaskHead;
}

export interface Page<T> {
  readonly items: T[];
  /** Present when there are more. */
  readonly next?: number | undefined;
}

function allows<T>(wanted: T | undefined, actual: T | undefined): boolean {
  return wanted === undefined || wanted === actual;
}

function allowsOwner({ principal, tenant }: Search, owner: Owner): boolean {
  return allows(principal, owner.principal) && allows(tenant, owner.tenant);
}

export function matchesAudit(query: AuditQuery, { owner, record }: AuditEntry): boolean {
  const sha256 = query.sha256?.toLowerCase();
  return (
    allowsOwner(query, owner) &&
    allows(query.taskId, record.taskId) &&
    allows(query.outcome, record.outcome) &&
    (allows(query.rule, record.rule) || record.verdicts.some(({ rule }) => rule === query.rule)) &&
    (sha256 === undefined || record.verdicts.some((verdict) => verdict.sha256 === sha256))
  );
}

export function matchesTask(query: TaskSearch, { owner, head }: OwnedTask): boolean {
  return (
    allowsOwner(query, owner) &&
    allows(query.taskId, head.id) &&
    allows(query.contextId, head.contextId) &&
    allows(query.state, head.state)
  );
}

export type Numbered<T> = readonly [serial: number, item: T];

/** Takes one page from candidates that come in falling order of their serial numbers. */
export async function pageOf<T>(
  candidates: Iterable<Numbered<T>> | AsyncIterable<Numbered<T>>,
  { cursor = Number.POSITIVE_INFINITY, limit }: Search,
  matches: (item: T) => boolean,
): Promise<Page<T>> {
  const items: T[] = [];
  for await (const [serial, item] of candidates) {
    if (serial >= cursor || !matches(item)) continue;
    if (items.length === limit) return { items, next: serial + 1 };
    items.push(item);
  }
  return { items };
}
