import { A2AError, type Reason } from "../../protocol/errors.ts";

/** All that telemetry keeps of an error. Its text may quote what a caller sent. */
export interface Failure {
  readonly reason: Reason;
  readonly rule?: string | undefined;
}

export function failureOf(error: unknown): Failure {
  return error instanceof A2AError ? { reason: error.reason, rule: error.rule } : { reason: "INTERNAL" };
}
