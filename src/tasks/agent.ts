// What an agent's author writes against.
import type { Content, OutgoingFile } from "../parts/inspection.ts";
import type { Caller } from "../protocol/caller.ts";
import type { Artifact, Message, Part, Task, TaskState } from "../protocol/model.ts";
import type { JsonObject, MaybePromise } from "../protocol/values.ts";

export interface AgentContext {
  /** The caller's message, with every Part checked. It is the agent's own copy. */
  readonly message: Message;
  /** The message's text Parts, joined by line breaks. */
  readonly text: string;
  /** The task as the last turn left it, with this message added. Undefined when the message opens a new one. */
  readonly task: Task | undefined;
  readonly taskId: string;
  /** Safe to key conversation memory by: two callers never share one, unless both are anonymous. */
  readonly contextId: string;
  readonly caller: Caller;
  /** The URIs of the extensions that are active for this message. */
  readonly extensions: readonly string[];
  /** The request's metadata, as opposed to the message's. */
  readonly metadata: JsonObject | undefined;
  /** The media types that the caller takes. Undefined means any. */
  readonly acceptedOutputModes: readonly string[] | undefined;
  /** True when a `resumable` agent is run again after a restart. `task` holds what it had produced. */
  readonly isResumed: boolean;
  /** Aborts when the task is canceled or the server stops. A caller that hangs up does not abort it. */
  readonly signal: AbortSignal;
  /** The checked bytes of a Part, whether it came inline or by URL. */
  readonly open: (part: Part) => Promise<Content>;
  /** Checks and stores a file, and gives a link to it. Pass it to `filePart`, which uses it for large files. */
  readonly upload: (file: OutgoingFile) => Promise<string>;
}

/** A string stands for a text Part. */
export type Parts = string | Part | readonly (string | Part)[];

export interface StatusOutput {
  readonly state: TaskState;
  readonly says: Parts | undefined;
  readonly metadata?: JsonObject | undefined;
}

export interface ArtifactOptions extends Partial<Omit<Artifact, "parts">> {
  /** Adds to the artifact of the same `artifactId`, instead of replacing it. */
  readonly append?: boolean;
  readonly lastChunk?: boolean;
}

export interface ArtifactOutput {
  readonly artifact: Parts;
  readonly options: ArtifactOptions;
}

export interface ReplyOutput {
  readonly reply: Parts;
  readonly options: Pick<Message, "metadata" | "extensions" | "referenceTaskIds">;
}

/** Bare Parts are chunks of one artifact, which each turn starts anew. */
export type AgentOutput = Parts | StatusOutput | ArtifactOutput | ReplyOutput;

// biome-ignore lint/suspicious/noConfusingVoidType: an agent need not return anything
type Ending = AgentOutput | undefined | void;

/**
 * A function that returns one output, or a generator that yields several. Its task completes when it ends
 * and fails when it throws. An A2AError thrown before any output refuses the message instead.
 */
export type Agent = (
  context: AgentContext,
) => MaybePromise<Ending> | AsyncIterable<AgentOutput, Ending> | Generator<AgentOutput, Ending>;

export function artifact(parts: Parts, options: ArtifactOptions = {}): ArtifactOutput {
  return { artifact: parts, options };
}

/** Answers with a Message and no task. If a task exists by then, it completes with this message. */
export function reply(parts: Parts, options: ReplyOutput["options"] = {}): ReplyOutput {
  return { reply: parts, options };
}

export function working(says?: Parts, metadata?: JsonObject): StatusOutput {
  return { state: "TASK_STATE_WORKING", says, metadata };
}

/** Ends the turn. The caller's answer runs the agent again, with the task so far. */
export function inputRequired(says: Parts, metadata?: JsonObject): StatusOutput {
  return { state: "TASK_STATE_INPUT_REQUIRED", says, metadata };
}

/** Return it to wait for the caller's next message, or yield it and go on once the credential arrives. */
export function authRequired(says: Parts, metadata?: JsonObject): StatusOutput {
  return { state: "TASK_STATE_AUTH_REQUIRED", says, metadata };
}

export function completed(says?: Parts, metadata?: JsonObject): StatusOutput {
  return { state: "TASK_STATE_COMPLETED", says, metadata };
}

export function failed(says?: Parts, metadata?: JsonObject): StatusOutput {
  return { state: "TASK_STATE_FAILED", says, metadata };
}

export function rejected(says?: Parts, metadata?: JsonObject): StatusOutput {
  return { state: "TASK_STATE_REJECTED", says, metadata };
}
