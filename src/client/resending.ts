// When a request may be sent again, and what to say when it may not.
import { setTimeout as sleep } from "node:timers/promises";
import type { Terms } from "../negotiation/contract.ts";
import { A2AError } from "../protocol/errors.ts";
import type { SendMessageRequest, TaskPushNotificationConfig } from "../protocol/model.ts";
import type { Operation, RequestOf } from "../protocol/operations.ts";
import { isUniqueId } from "../protocol/parameters.ts";

export function isSend(operation: Operation): boolean {
  return operation === "sendMessage" || operation === "sendStreamingMessage";
}

/** Whether the agent would do nothing more for getting the request twice. */
export function isRepeatable(terms: Terms, operation: Operation, request: RequestOf<Operation>): boolean {
  if (isSend(operation)) {
    return terms.deduplicates && isUniqueId((request as SendMessageRequest).message.messageId);
  }
  return (
    operation !== "createTaskPushNotificationConfig" || Boolean((request as TaskPushNotificationConfig).id)
  );
}

/** Restates the failure of a request that may have reached the agent. */
export function inDoubt(error: A2AError, messageId?: string): A2AError {
  const metadata = { ...error.metadata, outcome: "unknown", ...(messageId && { messageId }) };
  if (error.reason !== "UNAVAILABLE") return error.with({ metadata, unsent: undefined });
  return new A2AError(
    "OUTCOME_UNKNOWN",
    "Contact was lost before the agent answered, so it may have acted.",
    {
      rule: error.rule,
      hint: "Find out whether it did before you send this again.",
      metadata,
      cause: error,
    },
  );
}

/** No pause at first, since a lost connection is usually just that. Then 25 ms, doubling. */
export function backOffMs(attempt: number, longestMs: number): number {
  return attempt === 0 ? 0 : Math.min(25 * 2 ** (attempt - 1), longestMs);
}

/** An abort cuts it short, and is reported by the attempt that follows. */
export async function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  if (ms > 0) await sleep(ms, null, { signal }).catch(() => {});
}
