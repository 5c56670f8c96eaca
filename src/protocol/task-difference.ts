import { isDeepStrictEqual } from "node:util";
import {
  type Artifact,
  isSettled,
  type Message,
  type Part,
  type StreamResponse,
  type Task,
} from "./model.ts";
import { isUniqueId } from "./parameters.ts";
import type { JsonObject } from "./values.ts";

/**
 * The events that take a reader who has seen `known` to `latest`, with no Part lost or doubled. New history
 * comes as `message` events, which belong in a task's log but not on a stream.
 *
 * An agent's stored task need not mirror its stream: it may join text chunks into one Part, and until the
 * task settles it may be some chunks behind. Neither is news.
 */
export function eventsBetween(known: Task, latest: Task): StreamResponse[] {
  const { id: taskId, contextId = "" } = known;
  const events: StreamResponse[] = unseenHistory(known, latest).map((message) => ({ message }));
  const { status, metadata } = latest;

  const knownArtifacts = artifactsById(known);
  for (const artifact of latest.artifacts ?? []) {
    const before = knownArtifacts.get(artifact.artifactId);
    const added = before ? partsAfter(before.parts, artifact.parts) : "different";
    if (added === "behind" && !isSettled(status.state)) continue;
    if (typeof added !== "string" && added.length > 0) {
      events.push({
        artifactUpdate: { taskId, contextId, artifact: { ...artifact, parts: added }, append: true },
      });
    } else if (typeof added === "string" || hasNewLabels(before, artifact)) {
      events.push({ artifactUpdate: { taskId, contextId, artifact } });
    }
  }

  if (hasNewMembers(known.metadata, metadata))
    events.push({ statusUpdate: { taskId, contextId, status, metadata } });
  else if (hasNewStatus(known, latest)) events.push({ statusUpdate: { taskId, contextId, status } });
  return events;
}

/** Whether two tasks of one id are one task. An agent that counts its tasks uses each id again after a restart. */
export function isSameTask(known: Task, latest: Task): boolean {
  if (isUniqueId(known.id)) return true;
  if (known.contextId && latest.contextId) {
    if (known.contextId !== latest.contextId) return false;
    if (isUniqueId(known.contextId)) return true;
  }
  const [ours, theirs] = [callersMessageIds(known), callersMessageIds(latest)];
  return ours.length === 0 || theirs.length === 0 || theirs.some((id) => ours.includes(id));
}

function callersMessageIds({ history = [] }: Task): string[] {
  return history.flatMap(({ role, messageId }) => (role === "ROLE_USER" ? messageId : []));
}

/** Whether `latest` lacks chunks that a reader of `known` already has. */
export function lagsBehind(known: Task, latest: Task): boolean {
  const stored = artifactsById(latest);
  return (known.artifacts ?? []).some(
    ({ artifactId, parts }) => partsAfter(parts, stored.get(artifactId)?.parts ?? []) === "behind",
  );
}

function artifactsById(task: Task): Map<string, Artifact> {
  return new Map(task.artifacts?.map((artifact) => [artifact.artifactId, artifact]));
}

/** What `latest` holds beyond `known`, wherever either of them divides its text into Parts. */
function partsAfter(known: readonly Part[], latest: readonly Part[]): Part[] | "behind" | "different" {
  let index = 0;
  /** How much of the text of `latest[index]` is accounted for. */
  let offset = 0;
  for (const part of known) {
    if (offset === 0 && isDeepStrictEqual(part, latest[index])) {
      index++;
      continue;
    }
    if (part.text === undefined) return index === latest.length ? "behind" : "different";
    // The same text with the same bounds, so it is the Part's other members that changed.
    if (offset === 0 && part.text === latest[index]?.text) return "different";
    for (let rest = part.text; rest !== ""; ) {
      if (index === latest.length) return "behind";
      const text = latest[index]?.text;
      const shared = text?.slice(offset, offset + rest.length);
      if (shared === undefined || !rest.startsWith(shared)) return "different";
      rest = rest.slice(shared.length);
      offset += shared.length;
      if (offset === text?.length) [index, offset] = [index + 1, 0];
    }
  }
  const added = latest.slice(index);
  if (offset > 0 && added[0]?.text) added[0] = { ...added[0], text: added[0].text.slice(offset) };
  return added;
}

function hasNewLabels(before: Artifact | undefined, { parts: _, metadata, ...labels }: Artifact): boolean {
  return hasNewMembers(before, labels) || hasNewMembers(before?.metadata, metadata);
}

function hasNewMembers<T extends object = JsonObject>(
  before: T | undefined,
  after: Partial<T> = {},
): boolean {
  return Object.entries(after).some(([key, value]) => !isDeepStrictEqual(before?.[key as keyof T], value));
}

function hasNewStatus({ status: before }: Task, { status: after }: Task): boolean {
  if (before.state === "TASK_STATE_WORKING" && after.state === "TASK_STATE_SUBMITTED") return false;
  return before.state !== after.state || !isDeepStrictEqual(before.message, after.message);
}

/** Ids can repeat within a task, so each known message accounts for one occurrence of its id. */
function unseenHistory(known: Task, latest: Task): Message[] {
  const seen = new Map<string, number>();
  for (const { messageId } of known.history ?? []) seen.set(messageId, (seen.get(messageId) ?? 0) + 1);
  return (latest.history ?? []).filter(({ messageId }) => {
    const occurrences = seen.get(messageId) ?? 0;
    seen.set(messageId, occurrences - 1);
    return occurrences <= 0 && messageId !== latest.status.message?.messageId;
  });
}
