// Judges an answer that had to be an error.
import { isPassing } from "../client/setbacks.ts";
import type { A2AError, Reason } from "../protocol/errors.ts";
import type { JsonObject } from "../protocol/values.ts";
import { contrast } from "./differences.ts";
import type { Lane } from "./lane.ts";
import {
  describe,
  failed,
  inconclusive,
  isRefusal,
  type Observation,
  PASSED,
  warning,
} from "./observation.ts";

const CORRECT_IT = "correct the request";
const DO_WITHOUT = "do without the feature";

const RECOVERIES: Partial<Record<Reason, string>> = {
  INVALID_PARAMS: CORRECT_IT,
  INVALID_REQUEST: CORRECT_IT,
  PARSE_ERROR: CORRECT_IT,
  CONTENT_TYPE_NOT_SUPPORTED: "send other content",
  REQUEST_TOO_LARGE: "send less",
  TASK_NOT_FOUND: "start a new task",
  TASK_NOT_CANCELABLE: "read how the task ended",
  UNSUPPORTED_OPERATION: DO_WITHOUT,
  METHOD_NOT_FOUND: DO_WITHOUT,
  PUSH_NOTIFICATION_NOT_SUPPORTED: DO_WITHOUT,
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: DO_WITHOUT,
  EXTENSION_SUPPORT_REQUIRED: "activate the extension",
  VERSION_NOT_SUPPORTED: "try another version",
  UNAUTHENTICATED: "sign in",
  PERMISSION_DENIED: "ask for access",
};

/** What a client would do next. */
function recoveryFrom(error: A2AError): string {
  const { reason, retryAfterMs } = error;
  return isPassing(error) || retryAfterMs !== undefined ? "retry later" : recoveryFor(reason);
}

function recoveryFor(reason: Reason): string {
  return RECOVERIES[reason] ?? "give up";
}

/** Leaves out each value with a digit in it, which is likely to be an id or a time. */
function detailsOf({ field, rule, metadata }: A2AError): JsonObject {
  const steady = Object.entries({ ...metadata, field, rule }).filter(
    ([, value]) => value && !/\d/.test(value),
  );
  return { details: Object.fromEntries(steady) as JsonObject };
}

/** The first reason is the one that the specification names. Any others are as good. */
export function expectRefusal(
  lane: Lane,
  error: A2AError | undefined,
  ...reasons: [Reason, ...Reason[]]
): Observation {
  const [wanted] = reasons;
  if (error === undefined) return failed(`The request succeeded, but must be refused with ${wanted}.`);
  const recovery = recoveryFrom(error);
  if (isRefusal(error) && reasons.includes(error.reason)) {
    if (lane.version === "0.3") return PASSED;
    // Where several reasons will do, each binding's parser may have its own, and its own details.
    if (reasons.length > 1) return { ...PASSED, exact: { retry: error.retryAfterMs !== undefined } };
    return { ...PASSED, exact: { reason: error.reason, recovery }, similar: detailsOf(error) };
  }
  // 0.3 gives its errors a code of their own on JSON-RPC only.
  const isUnspecified = lane.version === "0.3" && lane.binding !== "JSONRPC" && isRefusal(error);
  return (
    inconclusive(error) ?? {
      ...(isUnspecified ? warning : failed)(describe(error)),
      ...contrast(
        "the specification",
        { reason: wanted, recovery: recoveryFor(wanted) },
        { reason: error.reason, recovery },
      ),
    }
  );
}
