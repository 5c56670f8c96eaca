// GetTask and SubscribeToTask, and the ways of waiting on a task that other operations share.
import { invalidParams } from "../protocol/errors.ts";
import {
  type GetTaskRequest,
  isTerminal,
  type SubscribeToTaskRequest,
  type Task,
  type TaskState,
} from "../protocol/model.ts";
import type { EventStream } from "../protocol/operations.ts";
import { RESUME_PARAMETER } from "../protocol/parameters.ts";
import type { TaskHead } from "../store/store.ts";
import type { Core } from "./core.ts";
import type { AdmittedCall } from "./executor.ts";
import { refresh } from "./recovery.ts";
import { nothingToFollow } from "./refusals.ts";
import { present, requireHead } from "./task-log.ts";
import type { ReaderOptions, TaskReader } from "./task-reader.ts";

export function checkHistoryLength(historyLength: number | undefined, field = "historyLength"): void {
  if (historyLength !== undefined && historyLength < 0) throw invalidParams(field, "must not be negative.");
}

/** A task's head, after asking a remote agent about a task that nothing here is following. */
export async function currentHead(core: Core, call: AdmittedCall, taskId: string): Promise<TaskHead> {
  const head = await requireHead(core, call.caller, taskId);
  const mayBeStale = !head.running && !isTerminal(head.state) && core.settings.executor.refresh !== undefined;
  return mayBeStale && (await refresh(core, call, head)) ? requireHead(core, call.caller, taskId) : head;
}

export async function getTask(core: Core, request: GetTaskRequest, call: AdmittedCall): Promise<Task> {
  checkHistoryLength(request.historyLength);
  return present(core, call.caller, await currentHead(core, call, request.id), request.historyLength);
}

export async function subscribeToTask(
  core: Core,
  { id }: SubscribeToTaskRequest,
  call: AdmittedCall,
): Promise<EventStream> {
  const head = await currentHead(core, call, id);
  const after = resumePoint(call, head);
  if (isTerminal(head.state) && (after === undefined || after === head.sequence)) {
    throw nothingToFollow(head.state);
  }
  if (after === undefined) return followTask(core, call, head, isTerminal);
  return readFromLog(core, { owner: call.caller, taskId: id, after, until: isTerminal, signal: call.signal });
}

/** The task as of `head`, and then each later event. */
export async function followTask(
  core: Core,
  call: AdmittedCall,
  head: TaskHead,
  until: (state: TaskState) => boolean,
  historyLength?: number,
): Promise<EventStream> {
  const { caller: owner, signal } = call;
  const first = {
    event: { task: await present(core, owner, head, historyLength) },
    sequence: head.sequence,
  };
  return readFromLog(core, { owner, taskId: head.id, after: head.sequence, first, until, signal });
}

export async function awaitState(
  core: Core,
  call: AdmittedCall,
  taskId: string,
  until: (state: TaskState) => boolean,
  signal: AbortSignal | undefined,
): Promise<void> {
  const head = await currentHead(core, call, taskId);
  if (until(head.state)) return;
  const reader = readFromLog(core, { owner: call.caller, taskId, after: head.sequence, until, signal });
  while (!(await reader.next()).done);
}

/** Events may have been written between the reading of the head and now, so the reader looks in the log first. */
function readFromLog(core: Core, options: ReaderOptions): TaskReader {
  const reader = core.feeds.open(options);
  reader.nudge();
  return reader;
}

function resumePoint({ parameters }: AdmittedCall, head: TaskHead): number | undefined {
  const given = parameters[RESUME_PARAMETER];
  if (!given) return undefined;
  if (!/^\d+$/.test(given) || Number(given) > head.sequence) {
    throw invalidParams(RESUME_PARAMETER, "is not the number of one of this task's events.");
  }
  return Number(given);
}
