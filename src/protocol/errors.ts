import { randomUUID } from "node:crypto";
import type { Logger } from "./logger.ts";

export const GRPC_STATUS = {
  OK: 0,
  CANCELLED: 1,
  UNKNOWN: 2,
  INVALID_ARGUMENT: 3,
  DEADLINE_EXCEEDED: 4,
  NOT_FOUND: 5,
  PERMISSION_DENIED: 7,
  RESOURCE_EXHAUSTED: 8,
  FAILED_PRECONDITION: 9,
  ABORTED: 10,
  UNIMPLEMENTED: 12,
  INTERNAL: 13,
  UNAVAILABLE: 14,
  UNAUTHENTICATED: 16,
} as const;

export interface WireCodes {
  readonly jsonRpc: number;
  readonly grpc: keyof typeof GRPC_STATUS;
  readonly http: number;
}

/**
 * Every reason a call can fail for, and its code on each wire. The reason itself always travels in
 * ErrorInfo. A peer that sends only a code is read as the first row that has it.
 */
export const ERROR_CODES = {
  // Protocol-level errors (specification 9.5).
  INVALID_PARAMS: { jsonRpc: -32602, grpc: "INVALID_ARGUMENT", http: 400 },
  INTERNAL: { jsonRpc: -32603, grpc: "INTERNAL", http: 500 },
  PARSE_ERROR: { jsonRpc: -32700, grpc: "INVALID_ARGUMENT", http: 400 },
  INVALID_REQUEST: { jsonRpc: -32600, grpc: "INVALID_ARGUMENT", http: 400 },

  // A2A's own errors (specification 5.4).
  TASK_NOT_FOUND: { jsonRpc: -32001, grpc: "NOT_FOUND", http: 404 },
  UNSUPPORTED_OPERATION: { jsonRpc: -32004, grpc: "FAILED_PRECONDITION", http: 400 },
  TASK_NOT_CANCELABLE: { jsonRpc: -32002, grpc: "FAILED_PRECONDITION", http: 400 },
  PUSH_NOTIFICATION_NOT_SUPPORTED: { jsonRpc: -32003, grpc: "FAILED_PRECONDITION", http: 400 },
  CONTENT_TYPE_NOT_SUPPORTED: { jsonRpc: -32005, grpc: "INVALID_ARGUMENT", http: 400 },
  INVALID_AGENT_RESPONSE: { jsonRpc: -32006, grpc: "INTERNAL", http: 500 },
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: { jsonRpc: -32007, grpc: "FAILED_PRECONDITION", http: 400 },
  EXTENSION_SUPPORT_REQUIRED: { jsonRpc: -32008, grpc: "FAILED_PRECONDITION", http: 400 },
  VERSION_NOT_SUPPORTED: { jsonRpc: -32009, grpc: "FAILED_PRECONDITION", http: 400 },

  METHOD_NOT_FOUND: { jsonRpc: -32601, grpc: "UNIMPLEMENTED", http: 404 },

  // The specification leaves these JSON-RPC codes open. Ours are -31000 less the HTTP status, as in the Go SDK.
  UNAUTHENTICATED: { jsonRpc: -31401, grpc: "UNAUTHENTICATED", http: 401 },
  PERMISSION_DENIED: { jsonRpc: -31403, grpc: "PERMISSION_DENIED", http: 403 },
  REQUEST_TOO_LARGE: { jsonRpc: -31413, grpc: "RESOURCE_EXHAUSTED", http: 413 },
  RATE_LIMITED: { jsonRpc: -31429, grpc: "RESOURCE_EXHAUSTED", http: 429 },
  CANCELED: { jsonRpc: -31499, grpc: "CANCELLED", http: 499 },
  UNAVAILABLE: { jsonRpc: -31503, grpc: "UNAVAILABLE", http: 503 },
  DEADLINE_EXCEEDED: { jsonRpc: -31504, grpc: "DEADLINE_EXCEEDED", http: 504 },
  /** No interface of the agent satisfies policy, or its card cannot be trusted. */
  NEGOTIATION_FAILED: { jsonRpc: -31503, grpc: "UNAVAILABLE", http: 503 },
  /** The message may have reached the agent, so sending it again could run it twice. */
  OUTCOME_UNKNOWN: { jsonRpc: -31500, grpc: "UNKNOWN", http: 500 },
  /** An option, policy or file on this side is wrong. */
  INVALID_CONFIGURATION: { jsonRpc: -32603, grpc: "INTERNAL", http: 500 },
} as const satisfies Record<string, WireCodes>;

export type Reason = keyof typeof ERROR_CODES;

export interface ErrorDetails {
  /** The stable code of the rule that was broken, such as `part.oneof`. */
  readonly rule?: string | undefined;
  /** The path of the offending field, such as `message.parts[2]`. */
  readonly field?: string | undefined;
  /** What to do about it. */
  readonly hint?: string | undefined;
  readonly retryAfterMs?: number | undefined;
  /** Further facts for the caller. They travel in ErrorInfo. */
  readonly metadata?: Readonly<Record<string, string>> | undefined;
  /** The request provably never left this process, so it is safe to send again. Stays off the wire. */
  readonly unsent?: boolean | undefined;
  /** For the log. Stays off the wire. */
  readonly cause?: unknown;
}

/** The one error class. Its message and details are written for the caller; `cause` is not. */
export class A2AError extends Error implements ErrorDetails {
  override readonly name = "A2AError";
  readonly reason: Reason;
  declare readonly rule?: string;
  declare readonly field?: string;
  declare readonly hint?: string;
  declare readonly retryAfterMs?: number;
  declare readonly metadata?: Readonly<Record<string, string>>;
  declare readonly unsent?: boolean;

  constructor(reason: Reason, message: string, { cause, ...details }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    // Plain JavaScript can pass anything, and no wire has a code for it.
    if (!Object.hasOwn(ERROR_CODES, reason)) throw new TypeError(`"${reason}" is not a reason of A2AError`);
    this.reason = reason;
    Object.assign(
      this,
      Object.fromEntries(Object.entries(details).filter(([, value]) => value !== undefined)),
    );
  }

  /** A copy with some of its facts changed. */
  with(changes: ErrorDetails & { reason?: Reason; message?: string }): A2AError {
    const { reason = this.reason, message = this.message, ...details } = changes;
    const { rule, field, hint, retryAfterMs, metadata, unsent, cause } = this;
    return new A2AError(reason, message, {
      rule,
      field,
      hint,
      retryAfterMs,
      metadata,
      unsent,
      cause,
      ...details,
    });
  }
}

/** Whether the message may have run, though the call failed. Its reason may look like a refusal all the same. */
export function isInDoubt(error: A2AError): boolean {
  return error.reason === "OUTCOME_UNKNOWN" || error.metadata?.outcome === "unknown";
}

export function hasReason(error: unknown, ...reasons: Reason[]): error is A2AError {
  return error instanceof A2AError && reasons.includes(error.reason);
}

export function invalidParams(field: string, problem: string, details?: ErrorDetails): A2AError {
  return new A2AError("INVALID_PARAMS", `${field} ${problem}`, { field, ...details });
}

/** The same answer whether the task is missing or someone else's. */
export function taskNotFound(taskId: string, field?: string): A2AError {
  return new A2AError("TASK_NOT_FOUND", "The task does not exist.", { field, metadata: { taskId } });
}

/**
 * Makes any failure fit to show a caller. Whatever may hold internals goes to the log, and the caller
 * gets the `errorId` of that line.
 */
export function disclose(error: unknown, logger: Logger): A2AError {
  if (error instanceof A2AError && error.cause === undefined) return error;
  const errorId = randomUUID();
  if (error instanceof A2AError) {
    logger.warn({ errorId, reason: error.reason, rule: error.rule, err: error.cause }, error.message);
    return error.with({ cause: undefined, metadata: { ...error.metadata, errorId } });
  }
  logger.error({ errorId, err: error }, "Unexpected failure");
  return new A2AError("INTERNAL", "Something went wrong on the server.", {
    hint: `Its log has the details under error id ${errorId}.`,
    metadata: { errorId },
  });
}
