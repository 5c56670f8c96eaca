// Turns that no message sets off: after a crash, and when a remote agent has moved on by itself.
import type { Owner } from "../protocol/caller.ts";
import { isInterrupted, isSettled, type Message, type Task } from "../protocol/model.ts";
import { eventsBetween } from "../protocol/task-difference.ts";
import type { TaskHead } from "../store/store.ts";
import type { Core } from "./core.ts";
import type { AdmittedCall, Turn } from "./executor.ts";
import { ownedKey } from "./ids.ts";
import { interrupted } from "./refusals.ts";
import { RunningTurn } from "./running-turn.ts";
import { asHeld, assemble, noteOf, type StoredTask } from "./task-log.ts";

/** A message that itself brings the process down must not do so at every start, nor to each replica in turn. */
const MOST_RERUNS = 10;

/** Carries on with a task whose process died, or fails it if its agent cannot. */
export async function adopt(core: Core, owner: Owner, head: TaskHead): Promise<void> {
  const stored = { head, task: await assemble(core, owner, head) };
  const { extensions = [], reruns = 0 } = noteOf(head);
  const call: AdmittedCall = {
    caller: owner,
    parameters: {},
    replyParameters: {},
    binding: "",
    version: "1.0",
    extensions,
    verdicts: [],
  };
  const turn = turnWithoutMessage(core, call, stored);
  const { writer } = turn.continueTask(stored);
  turn.reruns = reruns + 1;
  writer.holdAlready();
  await writer.flush();
  turn.perform(async (running) => {
    if (reruns >= MOST_RERUNS) throw interrupted();
    await resume(core, running, stored.task);
  });
}

/** Asks a remote agent about a task. Resolves to whether the log may have moved on. */
export async function refresh(core: Core, call: AdmittedCall, head: TaskHead): Promise<boolean> {
  const stored = { head, task: await assemble(core, call.caller, head) };
  // The log stays readable while the agent is down.
  const latest = await core.settings.executor.refresh?.(asHeld(stored), call).catch((error: unknown) => {
    core.logger.debug({ taskId: head.id, err: error }, "A task could not be refreshed");
    return undefined;
  });
  return latest !== undefined && catchUp(core, call, stored, latest);
}

/** Logs the news in `latest`, and follows the task from there if it is still at work. */
export async function catchUp(
  core: Core,
  call: AdmittedCall,
  stored: StoredTask,
  latest: Task,
): Promise<boolean> {
  if (core.turnsByTask.has(ownedKey(call.caller, stored.head.id))) return true;
  const isAtWork = !isSettled(latest.status.state);
  if (!isAtWork && eventsBetween(stored.task, latest).length === 0) return false;
  const turn = turnWithoutMessage(core, call, stored);
  const { writer } = turn.continueTask(stored);
  await turn.emit({ task: latest });
  await writer.flush();
  turn.perform(async (running) => {
    if (isAtWork) await resume(core, running, latest);
  });
  return true;
}

function turnWithoutMessage(core: Core, call: AdmittedCall, stored: StoredTask): RunningTurn {
  const history = stored.task.history as Message[];
  const message = history.findLast(({ role }) => role === "ROLE_USER") ?? (history[0] as Message);
  const { contextId } = asHeld(stored).task;
  return new RunningTurn(core, { ...noteOf(stored.head).request, message: { ...message, contextId } }, call);
}

async function resume({ settings: { executor } }: Core, turn: Turn, task: Task): Promise<void> {
  if (executor.resume) return executor.resume(turn);
  // The caller's next message can still move a waiting task on.
  if (isInterrupted(task.status.state)) return;
  throw interrupted();
}
