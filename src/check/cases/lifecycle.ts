// Canceling, and what may no longer be done once a task has ended. Only the check's own tasks are touched.
import { isTerminal } from "../../protocol/model.ts";
import type { Lane } from "../lane.ts";
import {
  declined,
  failed,
  inWords,
  type Observation,
  PASSED,
  unexpected,
  unlessEverywhere,
  untested,
  warning,
} from "../observation.ts";
import { expectRefusal } from "../refusal.ts";
import type { Case, Session } from "../session.ts";
import { NO_STREAMING, NO_TASKS, NOT_KEPT } from "./streams.ts";

const TOO_QUICK = untested("The task ended before it could be canceled.");

async function cancelRunning(lane: Lane, session: Session): Promise<Observation> {
  const parts = [session.say(session.settings.slowText)];
  const { value, error } = await lane.send(session.request({ parts, metadata: { delayMs: 5000 } }));
  if (error) return declined(error);
  if (value.task === undefined) return NO_TASKS;
  if (isTerminal(value.task.status.state)) return TOO_QUICK;
  const { id } = value.task;

  const canceled = await lane.ask("cancelTask", { id });
  const stored = await session.poll(lane, id, isTerminal, canceled.error ? 0 : lane.timeoutMs);
  if (stored.error) return unexpected(stored.error);
  const { state } = stored.value.status;
  if (canceled.error) {
    if (isTerminal(state) && state !== "TASK_STATE_CANCELED") return TOO_QUICK;
    const isDeclined = ["TASK_NOT_CANCELABLE", "UNSUPPORTED_OPERATION"].includes(canceled.error.reason);
    return isDeclined ? untested("The agent declines to cancel its task.") : unexpected(canceled.error);
  }
  if (state === "TASK_STATE_CANCELED") return PASSED;
  if (canceled.value.status.state === "TASK_STATE_CANCELED")
    return failed(`The task was reported as canceled, but GetTask shows it as ${inWords(state)}.`);
  return isTerminal(state)
    ? TOO_QUICK
    : unlessEverywhere(warning(`The call succeeded, but the task is still ${inWords(state)}.`));
}

/** A canceled task will not do, since canceling it again may succeed. */
function onEndedTask(
  probe: (lane: Lane, id: string, session: Session) => Promise<Observation> | Observation,
): Case["probe"] {
  return async (lane, session) => {
    const task = session.on(lane).greeting?.task;
    if (!task || !isTerminal(task.status.state) || task.status.state === "TASK_STATE_CANCELED")
      return untested("The check has no task that ended by itself.");
    const { error } = await lane.ask("getTask", { id: task.id, historyLength: 0 });
    return error?.reason === "TASK_NOT_FOUND" ? NOT_KEPT : probe(lane, task.id, session);
  };
}

export const LIFECYCLE: readonly Case[] = [
  {
    id: "cancel.running",
    title: "A running task can be canceled",
    section: "3.1.5",
    effect: "message",
    probe: cancelRunning,
  },
  {
    id: "cancel.missing",
    title: "Canceling an unknown task is refused",
    section: "3.1.5",
    effect: "change",
    probe: async (lane, { missingId }) =>
      expectRefusal(lane, (await lane.ask("cancelTask", { id: missingId })).error, "TASK_NOT_FOUND"),
  },
  {
    id: "ended.cancel",
    title: "An ended task cannot be canceled",
    section: "3.1.5",
    effect: "change",
    probe: onEndedTask(async (lane, id) =>
      expectRefusal(lane, (await lane.ask("cancelTask", { id })).error, "TASK_NOT_CANCELABLE"),
    ),
  },
  {
    id: "ended.subscribe",
    title: "An ended task cannot be subscribed to",
    section: "3.1.6",
    effect: "change",
    isNew: true,
    probe: onEndedTask(async (lane, id, { card }) => {
      if (!card.capabilities.streaming) return NO_STREAMING;
      const { error } = await lane.stream("subscribeToTask", { id }, () => true);
      return expectRefusal(lane, error, "UNSUPPORTED_OPERATION");
    }),
  },
  {
    id: "ended.message",
    title: "An ended task takes no message",
    section: "3.1.1",
    effect: "message",
    isNew: true,
    probe: onEndedTask(async (lane, taskId, session) =>
      expectRefusal(lane, (await lane.send(session.request({ taskId }))).error, "UNSUPPORTED_OPERATION"),
    ),
  },
];
