import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { hasReason } from "../../../src/protocol/errors.ts";
import { isTerminal, type SendMessageRequest, type Task } from "../../../src/protocol/model.ts";
import type { EventStream, Service, StreamItem } from "../../../src/protocol/operations.ts";
import type { Subject } from "./replica.ts";

export const MANNERS = ["streaming", "immediate", "blocking"] as const;

export interface Order {
  readonly subject: Subject;
  readonly manner: (typeof MANNERS)[number];
  readonly chunks: number;
  readonly delayMs: number;
  /** The receiver's address. */
  readonly webhook?: string;
}

const RETRY_MS = 100;

export function call(parameters = {}, signal?: AbortSignal) {
  return { parameters, replyParameters: {}, signal };
}

export async function itemsOf(stream: EventStream | Promise<EventStream>): Promise<StreamItem[]> {
  const items = [];
  for await (const batch of await stream) items.push(...batch);
  return items;
}

export function chunksOf({ artifacts = [] }: Task) {
  return artifacts.flatMap(({ parts }) => parts.map(({ text }) => text));
}

/** One message from a careful caller, who repeats it under the same id, and remembers all that it is told. */
export class Job {
  readonly text = randomUUID();
  readonly order: Order;
  readonly request: SendMessageRequest;
  /** Each answer and streamed event. Only the streamed ones have numbers. */
  readonly heard: StreamItem[] = [];
  readonly errors: unknown[] = [];
  /** It was told that nobody can say whether the agent ran. */
  isUnknown = false;
  isOver = false;

  constructor(order: Order) {
    const { manner, chunks, delayMs, webhook } = order;
    this.order = order;
    this.request = {
      message: {
        messageId: randomUUID(),
        role: "ROLE_USER",
        parts: [{ text: this.text }],
        metadata: { chunks, delayMs },
      },
      configuration: {
        returnImmediately: manner === "immediate",
        taskPushNotificationConfig: webhook === undefined ? undefined : { url: `${webhook}/${this.text}` },
      },
    };
  }

  get taskId(): string | undefined {
    return this.heard[0]?.event.task?.id;
  }

  /** What the task holds if all goes well. The SDK's agent echoes, and the others count. */
  get expectedChunks(): string[] {
    const { chunks, subject } = this.order;
    return Array.from({ length: chunks }, (_, at) => (subject === "gateway-to-sdk" ? this.text : String(at)));
  }

  /** Tries until it has its answer, or an error that trying again would not mend. */
  async run(reach: () => Promise<Service>, signal?: AbortSignal): Promise<void> {
    while (!this.isOver && !signal?.aborted) {
      try {
        await this.attempt(await reach(), signal);
      } catch (error) {
        // A transport says CANCELED when it is closed under a call.
        if (hasReason(error, "UNAVAILABLE", "CANCELED")) await sleep(RETRY_MS);
        else return this.giveUp(error);
      }
    }
  }

  private giveUp(error: unknown): void {
    if (hasReason(error, "OUTCOME_UNKNOWN")) this.isUnknown = true;
    else this.errors.push(error);
    this.isOver = true;
  }

  private async attempt(service: Service, signal: AbortSignal | undefined): Promise<void> {
    if (this.order.manner !== "streaming") {
      this.heard.push({ event: await service.sendMessage(this.request, call({}, signal)) });
      this.isOver = true;
      return;
    }
    const { taskId: id } = this;
    const from = { "last-event-id": String(this.heard.at(-1)?.sequence) };
    const stream = id
      ? service.subscribeToTask({ id }, call(from, signal))
      : service.sendStreamingMessage(this.request, call({}, signal));
    for await (const batch of await stream) {
      this.heard.push(...batch);
      const { task, statusUpdate } = batch.at(-1)?.event ?? {};
      const state = (task ?? statusUpdate)?.status.state;
      this.isOver = state !== undefined && isTerminal(state);
    }
  }
}
