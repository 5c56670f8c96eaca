// What a check finds. It is plain JSON. Any text in it may be the agent's, so show it as text.
import type { Finding } from "../negotiation/card/findings.ts";

/** `warning` breaks a SHOULD of the specification, or may be the agent's own variation. */
export type Status = "passed" | "failed" | "warning" | "untested";

/** One interface of the card, and so one column of the grid. */
export interface CheckedInterface {
  /** Short, and unique in its report, such as `JSONRPC 1.0`. */
  readonly label: string;
  readonly protocolBinding: string;
  readonly protocolVersion: string;
  readonly url: string;
}

export interface Difference {
  /** Such as `artifacts[0].parts[1].text`. */
  readonly path: string;
  /** Shortened JSON text. Absent where that side has no such field. */
  readonly expected?: string;
  readonly actual?: string;
}

/** One case on one interface. */
export interface Result {
  readonly status: Status;
  /** What is wrong, or why it could not be tested. */
  readonly message?: string;
  /** Of the normalised answer that was compared. */
  readonly hash?: string;
  /** Where the `expected` side of the differences comes from, such as another interface's label. */
  readonly reference?: string;
  readonly differences?: readonly Difference[];
}

/** One row of the grid. */
export interface CaseReport {
  /** Stable, such as `stream.order`. */
  readonly id: string;
  readonly group: string;
  readonly title: string;
  /** The section of the A2A 1.0 specification that it rests on. */
  readonly section: string;
  /** In the order of the report's `interfaces`. */
  readonly results: readonly Result[];
}

export interface Report {
  /** No result failed, the card has no error, and at least one result passed. */
  readonly ok: boolean;
  readonly agent: { readonly name: string; readonly version: string; readonly cardUrl?: string };
  readonly readOnly: boolean;
  readonly startedAt: string;
  readonly durationMs: number;
  readonly cardFindings: readonly Finding[];
  readonly interfaces: readonly CheckedInterface[];
  readonly cases: readonly CaseReport[];
  readonly totals: Readonly<Record<Status, number>>;
  readonly messagesSent: number;
  /** Ids of the tasks that the check started and could not cancel. */
  readonly leftRunning: readonly string[];
}

/** Given once before anything is sent, and again after each case. */
export interface Progress {
  readonly agent: Report["agent"];
  readonly interfaces: readonly CheckedInterface[];
  /** The most messages that the whole check will send. */
  readonly mostMessages: number;
  /** The cases that are done. */
  readonly cases: readonly CaseReport[];
  readonly total: number;
  /** The title of the case that runs now. */
  readonly running?: string;
}
