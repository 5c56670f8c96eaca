// What the server tells the browser. Any text in it may be an agent's or a caller's.
import type { Progress, Report } from "../check/report.ts";
import type { Finding } from "../negotiation/card/findings.ts";
import type { Contract, MatrixRow, SignatureStatus } from "../negotiation/contract.ts";
import type { Loss } from "../negotiation/downgrade.ts";
import type { StageReport } from "../parts/explain.ts";
import type { PartKind, Verdict } from "../parts/inspection.ts";
import type { Owner } from "../protocol/caller.ts";
import type { AgentCard, Message, TaskState } from "../protocol/model.ts";
import type { ProtocolVersion } from "../protocol/parameters.ts";
import type { OneOf } from "../protocol/values.ts";
import type { AuditRecord } from "../store/store.ts";

export interface Problem {
  readonly message: string;
  readonly reason?: string | undefined;
  readonly rule?: string | undefined;
  readonly hint?: string | undefined;
}

export interface Overview {
  /** False when the console looks at an agent directly, and so has no audit trail or metrics. */
  readonly isGateway: boolean;
  readonly agents: readonly { readonly name: string; readonly url: string }[];
}

/** One way for a caller to reach the agent. */
export interface Entrance {
  readonly binding: string;
  readonly label: string;
  readonly version: ProtocolVersion;
  readonly url: string;
}

export interface CardReport {
  readonly card: AgentCard;
  /** As it was received. */
  readonly json: unknown;
  readonly url: string | undefined;
  readonly shape: string;
  readonly signature: SignatureStatus;
  readonly repairs: readonly Finding[];
  readonly faults: readonly Finding[];
}

export interface AgentStatus {
  readonly health: "up" | "down" | "refused";
  readonly problem: Problem | undefined;
  readonly report: CardReport | undefined;
  readonly terms: (Entrance & Pick<Contract, "encrypted"> & { readonly security: string }) | undefined;
  readonly matrix: readonly MatrixRow[];
  readonly blocked: readonly Loss[] | undefined;
  readonly entrances: readonly Entrance[];
}

export interface ShownPart {
  readonly kind: PartKind;
  /** The text, the data as JSON, the bytes as base64, or the URL. */
  readonly content: string;
  readonly mediaType?: string | undefined;
  readonly filename?: string | undefined;
  /** It is the next piece of the file or text before it. */
  readonly continues?: boolean;
  /** Lets the browser ask for the URL to be downloaded. */
  readonly ticket?: string | undefined;
}

export interface ShownMessage extends Pick<Message, "messageId" | "role" | "contextId"> {
  readonly parts: readonly ShownPart[];
}

export interface ShownArtifact {
  readonly artifactId: string;
  readonly name: string | undefined;
  readonly append: boolean;
  readonly parts: readonly ShownPart[];
}

export interface ShownStatus {
  readonly taskId: string;
  readonly contextId: string | undefined;
  readonly state: TaskState;
  readonly timestamp: string | undefined;
}

/** One thing that happened in a task. */
export type Step = OneOf<{ message: ShownMessage; artifact: ShownArtifact; status: ShownStatus }>;

export interface Judgement {
  readonly verdict: Verdict;
  readonly stages: readonly StageReport[];
}

export interface WireMessage {
  readonly direction: "sent" | "received";
  readonly text: string;
  /** Since the message was handed to the client. */
  readonly ms: number;
}

export interface TaskRow extends Omit<ShownStatus, "timestamp"> {
  /** Known only to a gateway. */
  readonly owner?: Owner;
  readonly at: number | undefined;
}

export interface AuditRow extends Omit<AuditRecord, "verdicts"> {
  readonly owner: Owner;
  readonly judgements: readonly Judgement[];
}

export interface Listing<Row> {
  readonly rows: readonly Row[];
  readonly next: string | undefined;
}

/** Rates are per second, and latencies in milliseconds. */
export interface TrafficPoint {
  readonly at: number;
  readonly calls: number;
  readonly failures: number;
  readonly p50: number | null;
  readonly p95: number | null;
  readonly refusals: Readonly<Record<string, number>>;
}

export interface Traffic {
  readonly points: readonly TrafficPoint[];
  /** Since the gateway started. */
  readonly totals: Pick<TrafficPoint, "calls" | "failures" | "p50" | "p95" | "refusals">;
}

/** The answer to a request is any number of these, each a line of JSON. */
export interface Answers {
  overview: Overview;
  status: AgentStatus;
  approve: { readonly approved: true };
  send: OneOf<{ over: Entrance; wire: WireMessage; step: Step; judgements: readonly Judgement[] }>;
  cancel: ShownStatus;
  /** Bytes, and not JSON. */
  download: never;
  tasks: Listing<TaskRow>;
  timeline: OneOf<{ step: Step; cutAfter: number }>;
  audit: Listing<AuditRow>;
  traffic: Traffic;
  check: OneOf<{ progress: Progress; report: Report }>;
}

export type Line<Value> = OneOf<{ value: Value; problem: Problem }>;
