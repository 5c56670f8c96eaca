import { randomUUID } from "node:crypto";
import { checkedCopy } from "../protocol/codec/json-reader.ts";
import type { Schema } from "../protocol/codec/schema.ts";
import { timestampNow } from "../protocol/codec/timestamp.ts";
import { A2AError } from "../protocol/errors.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import type { Message, Part, StreamResponse, TaskStatusUpdateEvent } from "../protocol/model.ts";
import { extended, isRecord } from "../protocol/values.ts";
import type { AgentOutput, ArtifactOutput, Parts, ReplyOutput, StatusOutput } from "./agent.ts";

export function isStatus(output: AgentOutput): output is StatusOutput {
  return (
    isRecord(output) && "state" in output && Boolean(schemas.TaskState.numbers.get(String(output.state)))
  );
}

export function isReply(output: AgentOutput): output is ReplyOutput {
  return isRecord(output) && "reply" in output;
}

function isArtifact(output: AgentOutput): output is ArtifactOutput {
  return isRecord(output) && "artifact" in output;
}

/** Turns one turn's outputs into protocol events that share nothing with the agent's own objects. */
export class AgentEvents {
  private readonly taskId: string;
  private readonly contextId: string;
  /** Of the artifact that bare Parts go into. */
  private chunksId: string | undefined;
  /** Of the artifact that `artifact(…, { append: true })` goes into when it names none. */
  private latestId: string | undefined;

  constructor(taskId: string, contextId: string) {
    this.taskId = taskId;
    this.contextId = contextId;
  }

  opening(): StreamResponse {
    const status = { state: "TASK_STATE_SUBMITTED", timestamp: timestampNow() } as const;
    return { task: { id: this.taskId, contextId: this.contextId, status } };
  }

  directReply({ reply, options }: ReplyOutput): StreamResponse {
    return { message: this.message(reply, options) };
  }

  /** `isLast` says that the agent has ended with this output. */
  update(output: AgentOutput, isLast: boolean): StreamResponse {
    if (isStatus(output)) return this.status(output);
    if (isArtifact(output)) return this.artifact(output);
    if (isReply(output))
      return this.status({ state: "TASK_STATE_COMPLETED", says: output.reply }, output.options);
    const append = this.chunksId !== undefined;
    this.chunksId ??= randomUUID();
    return this.artifactUpdate({ artifactId: this.chunksId, parts: listOf(output) }, append, isLast);
  }

  private status({ state, says, metadata }: StatusOutput, options?: ReplyOutput["options"]): StreamResponse {
    const { taskId, contextId } = this;
    const statusUpdate: TaskStatusUpdateEvent = {
      taskId,
      contextId,
      status: { state, timestamp: timestampNow() },
    };
    if (says !== undefined) statusUpdate.status.message = extended(this.message(says, options), { taskId });
    if (metadata === undefined) return { statusUpdate };
    return {
      statusUpdate: ownCopy(schemas.TaskStatusUpdateEvent, { ...statusUpdate, metadata }, "statusUpdate"),
    };
  }

  private artifact({ artifact, options }: ArtifactOutput): StreamResponse {
    const artifactId = options.artifactId ?? (options.append ? this.latestId : undefined) ?? randomUUID();
    this.latestId = artifactId;
    const update = extended(options, { artifactId, parts: listOf(artifact) });
    return this.artifactUpdate(update, options.append === true, options.lastChunk === true);
  }

  private artifactUpdate(draft: object, append: boolean, lastChunk: boolean): StreamResponse {
    const artifact = ownCopy(schemas.Artifact, draft, "artifact");
    return {
      artifactUpdate: { taskId: this.taskId, contextId: this.contextId, artifact, append, lastChunk },
    };
  }

  private message(parts: Parts, options?: ReplyOutput["options"]): Message {
    const message = {
      messageId: randomUUID(),
      contextId: this.contextId,
      role: "ROLE_AGENT",
      parts: listOf(parts),
    };
    return ownCopy(schemas.Message, extended(options ?? {}, message), "message");
  }
}

function listOf(parts: Parts): unknown[] {
  const asPart = (part: string | Part): Part => (typeof part === "string" ? { text: part } : part);
  return Array.isArray(parts) ? parts.map(asPart) : [asPart(parts as string | Part)];
}

function ownCopy<T>(schema: Schema<T>, value: unknown, path: string): T {
  try {
    return checkedCopy(schema, value, [path]);
  } catch (error) {
    throw error instanceof A2AError ? error.with({ reason: "INVALID_AGENT_RESPONSE" }) : error;
  }
}
