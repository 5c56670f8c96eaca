// A task can go by one id for its caller and another for its agent.
import type { Owner } from "../protocol/caller.ts";
import type { Message, StreamResponse } from "../protocol/model.ts";
import { isUniqueId } from "../protocol/parameters.ts";
import type { Core } from "./core.ts";
import { noteOf, requireHead } from "./task-log.ts";
import { idsIn } from "./transcript.ts";

/** The members that hold a task's id, or hold something that may. Parts and metadata are the users' own. */
const HOLDERS = ["task", "message", "statusUpdate", "artifactUpdate", "status", "history", "configs"];

export function renamed<T>(value: T, from: string, to: string): T {
  if (Array.isArray(value)) return value.map((member) => renamed(member, from, to)) as T;
  const copy = { ...value } as Record<string, unknown>;
  if (copy.taskId === from) copy.taskId = to;
  else if (copy.id === from) copy.id = to;
  for (const name of HOLDERS) if (copy[name]) copy[name] = renamed(copy[name], from, to);
  return copy as T;
}

/** Simple agents count their tasks from 1 at every start, or name each after its context. */
export function mayReuseId(opening: StreamResponse): boolean {
  const { id, contextId } = idsIn(opening);
  return id === contextId || !isUniqueId(id);
}

/** What the agent calls the tasks that a message refers to. Each must be the caller's own. */
export async function referencesForAgent(
  core: Core,
  owner: Owner,
  { referenceTaskIds = [] }: Message,
): Promise<string[]> {
  const names = new Map<string, string>();
  for (const [index, id] of referenceTaskIds.entries()) {
    if (names.has(id)) continue;
    const head = await requireHead(core, owner, id, `message.referenceTaskIds[${index}]`);
    names.set(id, noteOf(head).agentTaskId ?? id);
  }
  return referenceTaskIds.map((id) => names.get(id) as string);
}
