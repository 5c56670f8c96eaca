// The ways in which following a task can go wrong.
import { isAnswer } from "../bindings/failures.ts";
import { refusalError } from "../negotiation/refusal.ts";
import { A2AError, hasReason, isInDoubt } from "../protocol/errors.ts";

/** Trying again later may well work. */
export function isPassing(error: unknown): error is A2AError {
  return (
    (hasReason(error, "UNAUTHENTICATED") && error.rule === "auth.lapsed") ||
    hasReason(error, "UNAVAILABLE", "DEADLINE_EXCEEDED", "RATE_LIMITED") ||
    (hasReason(error, "INTERNAL") && !isAnswer(error))
  );
}

/** A read that the agent botches, or that a proxy cannot route just now, says nothing of the task. */
export function isPassingForRead(error: unknown): error is A2AError {
  return (
    isPassing(error) ||
    hasReason(error, "INTERNAL") ||
    (hasReason(error, "METHOD_NOT_FOUND") && error.metadata?.httpStatus === "404")
  );
}

/** The agent will not do this, though it may do something else. */
export function isRefusal(error: unknown): error is A2AError {
  return (
    !isPassing(error) && !hasReason(error, "CANCELED", "INVALID_AGENT_RESPONSE") && error instanceof A2AError
  );
}

/** The operation itself is not to be had. What 0.3 cannot carry may be the answer of an agent that ran. */
export function isUnsupported(error: unknown): error is A2AError {
  return (
    hasReason(error, "UNSUPPORTED_OPERATION", "METHOD_NOT_FOUND") &&
    isAnswer(error) &&
    !isInDoubt(error) &&
    error.rule !== "version.cannot_carry"
  );
}

export function emptyStream(): A2AError {
  return new A2AError("UNAVAILABLE", "The stream ended before its first event.", {
    rule: "client.empty_stream",
  });
}

export function lostContact(cause: A2AError): A2AError {
  return new A2AError("UNAVAILABLE", "Contact with the agent was lost before the task had settled.", {
    rule: "client.contact_lost",
    hint: "The task may still be running. Follow it again by its id.",
    cause,
  });
}

export function pollingForbidden(): A2AError {
  return refusalError({
    code: "feature.missing",
    message: "The agent gives no stream, and policy does not allow polling.",
    hint: "Allow fallbacks.polling, with a pollInterval inside the latency budget.",
  });
}

/** Whatever failed, the task exists, and its caller needs the id to find it again. */
export function duringTask(error: unknown, taskId: string): unknown {
  return error instanceof A2AError
    ? error.with({ unsent: undefined, metadata: { ...error.metadata, taskId } })
    : error;
}
