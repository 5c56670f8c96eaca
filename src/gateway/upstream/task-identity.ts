// How the gateway's tasks and messages are known upstream.
import type { Owner } from "../../protocol/caller.ts";
import { taskNotFound } from "../../protocol/errors.ts";
import type { Message, Task } from "../../protocol/model.ts";
import { isUniqueId } from "../../protocol/parameters.ts";
import { isSameTask } from "../../protocol/task-difference.ts";
import type { AdmittedCall } from "../../tasks/executor.ts";
import { ownersId } from "../../tasks/ids.ts";
import type { RemoteAgent } from "./remote-agent.ts";

/**
 * The upstream may see all callers as one, and join sends by their id alone. So a known caller's id is
 * mapped to one of its own: always the same one, and typed by hand if the original was.
 */
export function underOwnersId(message: Message, owner: Owner): Message {
  if (owner.principal === "" && owner.tenant === "") return message;
  const own = ownersId(owner, message.messageId);
  const messageId = isUniqueId(message.messageId) ? own : `${message.messageId}.${own.slice(-12)}`;
  return { ...message, messageId };
}

export function asKnownUpstream(task: Task, owner: Owner): Task {
  const history = task.history?.map((one) => (one.role === "ROLE_USER" ? underOwnersId(one, owner) : one));
  return { ...task, history };
}

/** An upstream that counts its tasks may have given this one's id to another caller's since. */
export function checkSameTask(ours: Task, theirs: Task, owner: Owner): void {
  if (!isSameTask(asKnownUpstream(ours, owner), theirs)) throw taskNotFound(ours.id);
}

/** Makes that check before acting on a task. An upstream that cannot show the task is left to refuse the act. */
export async function confirmTask(agent: RemoteAgent, ours: Task, call: AdmittedCall): Promise<void> {
  if (isUniqueId(ours.id)) return;
  const theirs = await agent.ask("getTask", { id: ours.id }, call).catch(() => undefined);
  if (theirs) checkSameTask(ours, theirs, call.caller);
}
