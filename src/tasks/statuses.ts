// Statuses that the runtime sets on its own account.
import { randomUUID } from "node:crypto";
import { toJsonText } from "../protocol/codec/json-writer.ts";
import { epochMilliseconds, timestampNow } from "../protocol/codec/timestamp.ts";
import type { A2AError } from "../protocol/errors.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import type { StreamResponse, TaskState, TaskStatus } from "../protocol/model.ts";
import type { TaskHead, TaskWrite } from "../store/store.ts";

interface TaskIds {
  readonly id: string;
  readonly contextId: string;
}

export function statusNow(state: TaskState): TaskStatus {
  return { state, timestamp: timestampNow() };
}

export function statusEvent({ id, contextId }: TaskIds, status: TaskStatus): StreamResponse {
  return { statusUpdate: { taskId: id, contextId, status } };
}

/** Explains a failure in words, and again under `metadata.error` for programs. The error must be disclosed. */
export function failedStatus({ id, contextId }: TaskIds, error: A2AError): TaskStatus {
  const { reason, rule, field, message, hint } = error;
  const facts = Object.entries({ ...error.metadata, reason, rule, field }).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)]],
  );
  return {
    ...statusNow("TASK_STATE_FAILED"),
    message: {
      messageId: randomUUID(),
      contextId,
      taskId: id,
      role: "ROLE_AGENT",
      parts: [{ text: [message, rule && `(Rule ${rule}.)`, hint].filter(Boolean).join(" ").toWellFormed() }],
      metadata: { error: Object.fromEntries(facts) },
    },
  };
}

/** Ends a task from outside its turn, wherever that runs. */
export function endingWrite(head: TaskHead, status: TaskStatus): TaskWrite {
  const statusAt = epochMilliseconds(status.timestamp as string);
  return {
    mode: "end",
    head: { ...head, state: status.state, statusAt, running: false },
    events: [toJsonText(schemas.StreamResponse, statusEvent(head, status))],
  };
}
