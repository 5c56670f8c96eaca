// What one case sees on one interface, before the interfaces are compared.
import { isAnswer } from "../bindings/failures.ts";
import { printable, quoted } from "../negotiation/refusal.ts";
import type { A2AError } from "../protocol/errors.ts";
import type { JsonValue } from "../protocol/values.ts";
import type { Result } from "./report.ts";

export interface Observation extends Result {
  /** An agent may do this, but only on every interface. It fails if another of the same version passes. */
  readonly failsAlone?: boolean;
  /** Must be equal on all 1.0 interfaces. */
  readonly exact?: JsonValue;
  /** As much of that as 0.3 carries. A 0.3 interface must agree with all others on it. */
  readonly portable?: JsonValue;
  /** Should be equal on interfaces of one version, but the agent itself may vary it. */
  readonly similar?: JsonValue;
}

export const PASSED: Observation = { status: "passed" };

export function failed(message: string): Observation {
  return { status: "failed", message };
}

export function warning(message: string): Observation {
  return { status: "warning", message };
}

export function untested(message: string): Observation {
  return { status: "untested", message };
}

export function unlessEverywhere(observation: Observation): Observation {
  return { ...observation, failsAlone: true };
}

/** `TASK_STATE_INPUT_REQUIRED` is "input required". */
export function inWords(state: string): string {
  return state.replace("TASK_STATE_", "").replace("_", " ").toLowerCase();
}

/** The check gave up, for want of time or room. */
function isOurLimit(error: A2AError): boolean {
  return isTimeout(error) || error.rule === "check.size" || error.rule === "reply.size";
}

/** The agent's own refusal, as against a broken wire or one of the check's limits. */
export function isRefusal(error: A2AError): boolean {
  return isAnswer(error) && !isOurLimit(error);
}

export function describe(error: A2AError): string {
  if (!isRefusal(error) || error.metadata?.httpStatus) return printable(error.message);
  return `The answer was ${error.reason}: ${quoted(error.message)}.`;
}

export function isTimeout(error: A2AError | undefined): boolean {
  return error?.rule === "client.timeout";
}

export function isDenial({ reason }: A2AError): boolean {
  return reason === "UNAUTHENTICATED" || reason === "PERMISSION_DENIED";
}

/** For an error that says nothing about the case at hand. */
export function inconclusive(error: A2AError): Observation | undefined {
  if (isOurLimit(error) || error.reason === "RATE_LIMITED") return untested(describe(error));
  if (isDenial(error)) return unlessEverywhere(untested(describe(error)));
  return undefined;
}

/** For an error in answer to a request that had to succeed. */
export function unexpected(error: A2AError): Observation {
  return inconclusive(error) ?? failed(describe(error));
}

/** For an error in answer to a valid message, which an agent is free to decline. */
export function declined(error: A2AError): Observation {
  // An exception in a gRPC handler arrives as the status UNKNOWN.
  if (error.reason === "OUTCOME_UNKNOWN" || (error.reason === "INTERNAL" && isRefusal(error)))
    return unlessEverywhere(warning(describe(error)));
  const isChoice = isRefusal(error) && error.reason !== "UNAVAILABLE" && error.reason !== "METHOD_NOT_FOUND";
  return isChoice ? (inconclusive(error) ?? unlessEverywhere(untested(describe(error)))) : unexpected(error);
}
