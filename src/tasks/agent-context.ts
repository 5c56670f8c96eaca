import type { Content, OutgoingFile } from "../parts/inspection.ts";
import type { Caller } from "../protocol/caller.ts";
import { checkedCopy } from "../protocol/codec/json-reader.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import type { Message, Part, Task } from "../protocol/model.ts";
import type { JsonObject } from "../protocol/values.ts";
import type { AgentContext } from "./agent.ts";
import type { Turn } from "./executor.ts";
import { newId } from "./ids.ts";

/** A turn as an agent sees it. What costs something is made only when the agent asks for it. */
export class TurnContext implements AgentContext {
  readonly taskId: string;
  readonly contextId: string;
  readonly caller: Caller;
  readonly extensions: readonly string[];
  readonly metadata: JsonObject | undefined;
  readonly acceptedOutputModes: readonly string[] | undefined;
  readonly isResumed: boolean;
  readonly #turn: Turn;
  readonly #received: Message;
  #message: Message | undefined;
  #task: Task | undefined;

  constructor(turn: Turn, message: Message, isResumed: boolean) {
    this.taskId = turn.task?.id ?? newId();
    this.contextId = turn.task?.contextId ?? message.contextId ?? newId();
    this.caller = turn.call.caller;
    this.extensions = turn.call.extensions;
    this.metadata = turn.request.metadata;
    this.acceptedOutputModes = turn.request.configuration?.acceptedOutputModes;
    this.isResumed = isResumed;
    this.#turn = turn;
    this.#received = message;
  }

  // The message and the task are copies, so that an agent that changes them cannot change the record.
  get message(): Message {
    if (this.#message === undefined) {
      this.#message = checkedCopy(schemas.Message, this.#received);
      this.#message.taskId = this.taskId;
      this.#message.contextId = this.contextId;
    }
    return this.#message;
  }

  get task(): Task | undefined {
    this.#task ??= this.#turn.task && checkedCopy(schemas.Task, this.#turn.task);
    return this.#task;
  }

  get text(): string {
    return this.#received.parts.flatMap((part) => part.text ?? []).join("\n");
  }

  get signal(): AbortSignal {
    return this.#turn.signal;
  }

  get open(): (part: Part) => Promise<Content> {
    return (part) => this.#turn.open(part);
  }

  get upload(): (file: OutgoingFile) => Promise<string> {
    return (file) => this.#turn.upload(file);
  }
}
