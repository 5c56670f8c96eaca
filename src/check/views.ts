// The parts of an answer that can fairly be compared.
import { createHash } from "node:crypto";
import type { Artifact, Message, Part, StreamResponse, Task } from "../protocol/model.ts";
import type { JsonObject, JsonValue } from "../protocol/values.ts";
import { inWords } from "./observation.ts";

/** A Part without its labels, which 0.3 cannot always carry. */
export function contentOf({ text, raw, url, data }: Part): JsonObject {
  if (raw) return { raw: { bytes: raw.length, sha256: createHash("sha256").update(raw).digest("hex") } };
  if (url !== undefined) return { url: withoutSignature(url) };
  return text === undefined ? { data: data as JsonValue } : { text };
}

/** A link's query is often a signature that is made anew for each reader. */
export function withoutSignature(url: string): string {
  return url.replace(/\?.*/s, "");
}

/** What every version of A2A can say about a task. */
export function essenceOf({ id, contextId = "", status, artifacts = [], history = [] }: Task): JsonObject {
  return {
    id,
    contextId,
    state: status.state,
    artifacts: artifacts.map(({ artifactId, parts }) => ({ artifactId, parts: parts.map(contentOf) })),
    history: history.map(({ messageId, role, parts }) => ({ messageId, role, parts: parts.map(contentOf) })),
  };
}

/** What two runs of an agent that is not deterministic are still likely to share. */
export function shapeOf(result: Task | Message): JsonObject {
  const kindsIn = (parts: readonly Part[]): string[] =>
    [...new Set(parts.flatMap((part) => Object.keys(contentOf(part))))].sort();
  if (!("status" in result)) return { answer: "message", parts: kindsIn(result.parts) };
  const parts = kindsIn(result.artifacts?.flatMap((artifact) => artifact.parts) ?? []);
  return { answer: "task", state: result.status.state, parts };
}

/** The kinds of event, in the order in which each first came. How often one comes is up to the agent. */
export function outlineOf(events: readonly StreamResponse[]): JsonObject {
  const kindOf = ({ task, statusUpdate, artifactUpdate }: StreamResponse): string => {
    if (statusUpdate) return `status: ${inWords(statusUpdate.status.state)}`;
    if (artifactUpdate) return artifactUpdate.lastChunk ? "artifact: last chunk" : "artifact";
    return task ? "task" : "message";
  };
  return { events: [...new Set(events.map(kindOf))] };
}

/** An agent may store streamed text in other pieces than it sent, so runs of text are joined. */
export function outputOf({ status, artifacts = [] }: Task): JsonObject {
  const joined = ({ artifactId, parts }: Artifact): [string, JsonObject[]] => {
    const contents: JsonObject[] = [];
    for (const part of parts) {
      const last = contents.at(-1);
      if (part.text !== undefined && typeof last?.text === "string") last.text += part.text;
      else contents.push(contentOf(part));
    }
    return [artifactId, contents];
  };
  const sorted = artifacts.map(joined).sort(([one], [other]) => (one < other ? -1 : 1));
  return { state: status.state, artifacts: sorted.map(([artifactId, parts]) => ({ artifactId, parts })) };
}
