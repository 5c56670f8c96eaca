import { isDeepStrictEqual } from "node:util";
import type { Artifact, Message, StreamResponse, Task } from "./model.ts";

/**
 * The events that take a reader who has seen `known` to `latest`, with no Part lost or doubled. New history
 * comes as `message` events, which belong in a task's log but not on a stream.
 */
export function eventsBetween(known: Task, latest: Task): StreamResponse[] {
  const ids = { taskId: known.id, contextId: known.contextId ?? "" };
  const events: StreamResponse[] = unseenHistory(known, latest).map((message) => ({ message }));

  const knownArtifacts = new Map(known.artifacts?.map((artifact) => [artifact.artifactId, artifact]));
  for (const artifact of latest.artifacts ?? []) {
    const before = knownArtifacts.get(artifact.artifactId);
    if (isDeepStrictEqual(before, artifact)) continue;
    if (before && isContinuation(before, artifact)) {
      const added = { ...artifact, parts: artifact.parts.slice(before.parts.length) };
      events.push({ artifactUpdate: { ...ids, artifact: added, append: true } });
    } else {
      events.push({ artifactUpdate: { ...ids, artifact } });
    }
  }

  const { status, metadata } = latest;
  const hasNewMetadata = Object.entries(metadata ?? {}).some(
    ([key, value]) => !isDeepStrictEqual(known.metadata?.[key], value),
  );
  if (hasNewMetadata) events.push({ statusUpdate: { ...ids, status, metadata } });
  else if (hasNewStatus(known, latest)) events.push({ statusUpdate: { ...ids, status } });
  return events;
}

function hasNewStatus({ status: before }: Task, { status: after }: Task): boolean {
  return before.state !== after.state || !isDeepStrictEqual(before.message, after.message);
}

function isContinuation(before: Artifact, after: Artifact): boolean {
  return before.parts.every((part, index) => isDeepStrictEqual(part, after.parts[index]));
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
