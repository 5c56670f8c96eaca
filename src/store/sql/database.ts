import { randomInt } from "node:crypto";
import type { Owner } from "../../protocol/caller.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import type { Program } from "./program.ts";

export interface TaskName {
  readonly owner: Owner;
  readonly taskId: string;
}

/** One write among those that share a transaction. */
export interface Job<Result = unknown> {
  /** Runs again if its transaction is rolled back, so it changes nothing outside the database. */
  program(): Program<Result>;
  /** The task that it reads and then changes. Jobs for one task run in order; others may interleave. */
  readonly task?: TaskName | undefined;
  /** Other processes are told of the write to `task`. */
  readonly isNews?: boolean | undefined;
  /** It was reported as failed, yet proves to have been committed. Called before any later job runs. */
  onLanded?(result: Result): void;
}

/** `refused` is this one write's own fault. The others pass. */
export type Fault = "unreachable" | "full" | "contended" | "refused";

/** What differs between SQLite and PostgreSQL. */
export interface Database {
  /** This process, in the columns that name a holder. */
  readonly processId: number;
  /** Runs outside any transaction, and sees only what is durable. */
  read<Result>(program: Program<Result>): MaybePromise<Result>;
  /** Commits all the jobs or none, and gives their results. Calls do not overlap. */
  transact(jobs: readonly Job[]): MaybePromise<unknown[]>;
  /** Runs in a transaction that no other migration overlaps. */
  migrate(program: Program): MaybePromise<void>;
  faultOf(error: unknown): Fault;
  /** Where the operating system knows this, nothing depends on leases. */
  isGone?(processId: number): boolean;
  /** Starts to report other processes' writes; with no task, writes to any. */
  watch(agent: string, listener: (task?: TaskName) => void): MaybePromise<void>;
  close(): MaybePromise<void>;
}

export function newProcessId(): number {
  return randomInt(1, 2 ** 48);
}

const RETRY_AFTER_MS = 1000;

export function storeFailure(fault: Fault, cause?: unknown): A2AError {
  if (fault === "refused")
    return new A2AError("INTERNAL", "The store failed.", { rule: "store.failed", cause });
  const [rule, problem] =
    fault === "full" ? ["store.full", "is full"] : ["store.unavailable", "is unavailable"];
  return new A2AError("UNAVAILABLE", `The store ${problem}.`, { rule, retryAfterMs: RETRY_AFTER_MS, cause });
}

export function unusable(problem: string, hint: string, cause?: unknown): A2AError {
  return new A2AError("INVALID_CONFIGURATION", problem, { rule: "store.open", hint, cause });
}
