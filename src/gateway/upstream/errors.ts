// What a gateway's caller is told when the agent behind it fails. The rest goes to the log, as `cause`.
import { isAnswer } from "../../bindings/failures.ts";
import { A2AError, type Reason } from "../../protocol/errors.ts";
import type { Concealment } from "./concealment.ts";

/** Reasons whose text an agent writes for its caller, with what to say if that text cannot be shown. */
const REFUSALS: Partial<Record<Reason, string>> = {
  INVALID_PARAMS: "The agent found the request invalid.",
  TASK_NOT_FOUND: "The task does not exist.",
  TASK_NOT_CANCELABLE: "The task cannot be canceled.",
  UNSUPPORTED_OPERATION: "The agent does not support this.",
  CONTENT_TYPE_NOT_SUPPORTED: "The agent does not support this content type.",
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: "The agent has no extended card.",
  EXTENSION_SUPPORT_REQUIRED: "The agent requires an extension that the call did not ask for.",
  UNAUTHENTICATED: "The agent did not accept the credentials.",
  PERMISSION_DENIED: "The agent does not permit this.",
  REQUEST_TOO_LARGE: "The request is too large for the agent.",
  RATE_LIMITED: "The agent is taking no more requests for now.",
};

const FAILURES: Partial<Record<Reason, string>> = {
  UNAVAILABLE: "The agent behind this gateway is unavailable.",
  NEGOTIATION_FAILED: "This gateway cannot reach its agent on terms that its policy allows.",
  DEADLINE_EXCEEDED: "The agent behind this gateway did not answer in time.",
  INVALID_AGENT_RESPONSE: "The agent behind this gateway gave an answer that is not valid A2A.",
  INVALID_REQUEST: "The agent behind this gateway did not accept the request.",
  VERSION_NOT_SUPPORTED:
    "The agent behind this gateway refuses the protocol version that its own card offers.",
  OUTCOME_UNKNOWN:
    "Contact with the agent behind this gateway was lost, and it may have acted on the message.",
};

/** Signs of an exception's text: several lines, a class name, a file's path or an address. */
const INTERNALS =
  /\n|\w(?:Error|Exception)\b|Traceback|(?:^|[\s"'(])(?:\/[\w.-]+){2}|[A-Z]:\\|:\/\/|\d\.\d+\.\d+\.\d/;
const LONGEST_TEXT = 500;
const RETRY_AFTER_MS = 1000;

export interface Circumstances {
  readonly concealment: Concealment;
  /** The credentials that the agent judged were the caller's own. */
  readonly forwardsCredentials: boolean;
}

export function awayTooLong(cause: A2AError): A2AError {
  return new A2AError("UNAVAILABLE", "The agent stayed out of reach.", { rule: "upstream.abandoned", cause });
}

/** An agent may quote a credential that it refuses, which is for neither the caller nor the log. */
export function censored(error: unknown, censor: (text: string) => string): unknown {
  if (typeof error === "string") return censor(error);
  if (!(error instanceof A2AError)) return error;
  const { message, hint, cause } = error;
  const clean = { message: censor(message), hint: hint && censor(hint), cause: censored(cause, censor) };
  return clean.message === message && clean.hint === hint && clean.cause === cause
    ? error
    : error.with(clean);
}

export function errorForCaller(error: unknown, { concealment, forwardsCredentials }: Circumstances): unknown {
  if (!(error instanceof A2AError)) return error;
  const { reason, rule, retryAfterMs } = error;
  const metadata = error.metadata?.outcome === "unknown" ? { outcome: "unknown" } : undefined;
  if (reason === "UNAUTHENTICATED" && !forwardsCredentials) {
    return new A2AError(
      "UNAVAILABLE",
      "The agent behind this gateway did not accept the gateway's credentials.",
      {
        rule: "upstream.credentials",
        hint: "Your own are not at fault. Tell the gateway's operator.",
        metadata,
        cause: error,
      },
    );
  }

  // An address that the guard refused is the gateway's trouble, though it is worded as a caller's.
  if (rule?.startsWith("egress.") && reason === "INVALID_PARAMS" && !isAnswer(error)) {
    return errorForCaller(error.with({ reason: "NEGOTIATION_FAILED" }), { concealment, forwardsCredentials });
  }
  // The gateway does have the caller's method, and over HTTP+JSON a 404 would read as a missing task.
  if (reason === "METHOD_NOT_FOUND") {
    const message = "The agent behind this gateway does not serve an operation that this needs.";
    return new A2AError("UNSUPPORTED_OPERATION", message, {
      rule: "upstream.method",
      metadata,
      cause: error,
    });
  }
  const shown = (text: string | undefined): string | undefined =>
    text && text.length <= LONGEST_TEXT && !INTERNALS.test(text) && !concealment.isRevealedBy(text)
      ? text
      : undefined;
  const plain = REFUSALS[reason];
  if (plain === undefined) {
    const told = rule === "card.unreachable" ? "UNAVAILABLE" : reason;
    return new A2AError(told, FAILURES[told] ?? "The agent behind this gateway failed.", {
      rule: shown(rule),
      metadata,
      retryAfterMs: retryAfterMs ?? (told === "UNAVAILABLE" ? RETRY_AFTER_MS : undefined),
      cause: error,
    });
  }
  const message = shown(error.message);
  return new A2AError(reason, message ?? plain, {
    rule: shown(rule),
    field: shown(error.field),
    hint: shown(error.hint),
    retryAfterMs,
    metadata,
    cause: message === undefined ? error : undefined,
  });
}
