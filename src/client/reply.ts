import {
  isSettled,
  type Message,
  type Part,
  type SendMessageResponse,
  type StreamResponse,
  type Task,
  type TaskState,
  type TaskStatus,
} from "../protocol/model.ts";

/** What an agent gave for a message: a task that has settled, or a Message and no task. */
export type Reply = SendMessageResponse & {
  /** The task's state. A Message counts as completed. */
  readonly state: TaskState;
  /** The task's results, or else what the agent said: its Message, its question or why it failed. */
  readonly parts: readonly Part[];
  /** The text in `parts`, with a line break between artifacts. */
  readonly text: string;
};

export function replyFrom({ task, message }: SendMessageResponse): Reply {
  const holders = task ? contentOf(task) : [message];
  const text = joined(holders);
  const parts: Part[] = [];
  for (const holder of holders) for (const part of holder.parts) parts.push(part);
  return task
    ? { task, state: task.status.state, parts, text }
    : { message, state: "TASK_STATE_COMPLETED", parts, text };
}

/** The text that an event adds to the answer. Notes on progress are no part of it. */
export function textOf({ task, message, statusUpdate, artifactUpdate }: StreamResponse): string {
  if (task) return joined(contentOf(task));
  const holder = message ?? artifactUpdate?.artifact ?? (statusUpdate && lastWord(statusUpdate.status));
  return holder ? joined([holder]) : "";
}

function contentOf({ status, artifacts = [], history }: Task): readonly { parts: Part[] }[] {
  const isCompleted = status.state === "TASK_STATE_COMPLETED";
  const said = lastWord(status);
  if (said && !(isCompleted && artifacts.length > 0)) return [said];
  // Some agents leave their answer only in the history.
  const last = history?.at(-1);
  return isCompleted && artifacts.length === 0 && last?.role === "ROLE_AGENT" ? [last] : artifacts;
}

function lastWord({ state, message }: TaskStatus): Message | undefined {
  return isSettled(state) ? message : undefined;
}

function joined(holders: readonly { parts: Part[] }[]): string {
  let all = "";
  for (const { parts } of holders) {
    let own = "";
    for (const { text = "" } of parts) own += text;
    all += all !== "" && own !== "" ? `\n${own}` : own;
  }
  return all;
}
