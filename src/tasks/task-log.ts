// Reads tasks back from their logs.
import type { Owner } from "../protocol/caller.ts";
import { fromJson } from "../protocol/codec/json-reader.ts";
import { taskNotFound } from "../protocol/errors.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import { MiB } from "../protocol/limits.ts";
import type { SendMessageRequest, StreamResponse, Task } from "../protocol/model.ts";
import { TaskAssembly } from "../protocol/task-assembly.ts";
import type { TaskHead } from "../store/store.ts";
import type { Core } from "./core.ts";
import type { HeldTask, Terms } from "./executor.ts";
import { ownedKey } from "./ids.ts";

const READ_BYTES = 4 * MiB;

export interface StoredTask {
  readonly head: TaskHead;
  readonly task: Task;
}

/** The runtime's part of a task's head. */
export interface TaskNote {
  readonly terms?: Terms | undefined;
  /** What the agent calls the task's context, if not what the caller does. Empty when it gave none. */
  readonly agentContextId?: string | undefined;
  /** What the agent calls the task, if it had given that id to an earlier one. */
  readonly agentTaskId?: string | undefined;
  /** The rest of the running turn's request, and its active extensions, for an agent that may run it again. */
  readonly request?: Pick<SendMessageRequest, "configuration" | "metadata"> | undefined;
  readonly extensions?: readonly string[] | undefined;
  /** How often it has been run again. */
  readonly reruns?: number | undefined;
}

export function noteOf({ note }: TaskHead): TaskNote {
  return note ? JSON.parse(note) : {};
}

export function asHeld({ head, task }: StoredTask): HeldTask {
  const note = noteOf(head);
  return { terms: note.terms, task: underAgentsIds(task, note) };
}

export function underAgentsIds(task: Task, { agentContextId, agentTaskId }: TaskNote): Task {
  const named = agentTaskId === undefined ? task : { ...task, id: agentTaskId };
  return agentContextId === undefined ? named : { ...named, contextId: agentContextId || undefined };
}

export function parseEvent(json: string): StreamResponse {
  return fromJson(schemas.StreamResponse, JSON.parse(json));
}

export async function requireHead(
  core: Core,
  owner: Owner,
  taskId: string,
  field?: string,
): Promise<TaskHead> {
  const head = await core.store.readHead(owner, taskId);
  if (head === undefined) throw taskNotFound(taskId, field);
  return head;
}

/** The task as it stood at `head`, whatever has been written since. */
export async function assemble(
  core: Core,
  owner: Owner,
  head: TaskHead,
  historyLength?: number,
): Promise<Task> {
  const writer = core.turnsByTask.get(ownedKey(owner, head.id))?.writer;
  if (writer?.committedSequence === head.sequence) return writer.committed.snapshot(historyLength);
  let assembly: TaskAssembly | undefined;
  for (let sequence = 0; sequence < head.sequence; ) {
    const events = await core.store.readEvents(owner, head.id, sequence, READ_BYTES);
    // Retention or deletion can take the log away between two reads.
    if (events.length === 0) throw taskNotFound(head.id);
    for (const json of events.slice(0, head.sequence - sequence)) {
      const event = parseEvent(json);
      if (assembly) assembly.apply(event);
      else assembly = new TaskAssembly(event.task as Task);
    }
    sequence += events.length;
  }
  return (assembly as TaskAssembly).snapshot(historyLength);
}

/** The same for a caller, whose links to files must work however old the task is. */
export async function present(
  core: Core,
  owner: Owner,
  head: TaskHead,
  historyLength?: number,
): Promise<Task> {
  return core.settings.pipeline.renewLinks(await assemble(core, owner, head, historyLength), owner);
}

export async function readTask(
  core: Core,
  owner: Owner,
  taskId: string,
  historyLength?: number,
): Promise<StoredTask> {
  const head = await requireHead(core, owner, taskId);
  return { head, task: await present(core, owner, head, historyLength) };
}
