// Calls as they are on the wire, with none of the client's checks or retries between them and the server.
import { randomUUID } from "node:crypto";
import type { Client, JsonObject, Part, SendMessageRequest } from "../../../src/index.ts";
import type { EventStream, StreamItem } from "../../../src/protocol/operations.ts";

export const CALL = { parameters: {}, replyParameters: {} };

/** Keeps the demo agent at work for longer than any run. */
export const LONG_WAIT = { chunks: 2, delayMs: 3_600_000 };

export function messageOf(parts: Part[], metadata?: JsonObject): SendMessageRequest {
  return { message: { messageId: randomUUID(), role: "ROLE_USER", parts, metadata } };
}

export async function startTask(client: Client, text: string, metadata: JsonObject): Promise<string> {
  const request = { ...messageOf([{ text }], metadata), configuration: { returnImmediately: true } };
  return (await client.raw.sendMessage(request, CALL)).task?.id as string;
}

/** Waits for the stream's first events, and reads no more of it until the result is iterated. */
export async function opened(opening: Promise<EventStream>): Promise<AsyncIterable<StreamItem>> {
  const batches = (await opening)[Symbol.asyncIterator]();
  const first = await batches.next();
  return (async function* () {
    for (let next = first; !next.done; next = await batches.next()) yield* next.value;
  })();
}

/** How many Parts of artifacts the stream brings. It must bring them in order, and complete. */
export async function countChunks(items: AsyncIterable<StreamItem>): Promise<number> {
  let count = 0;
  let last: StreamItem | undefined;
  for await (const item of items) {
    if (last && (item.sequence as number) <= (last.sequence as number))
      throw new Error("Events are out of order");
    count += (item.event.artifactUpdate?.artifact ?? item.event.task?.artifacts?.[0])?.parts.length ?? 0;
    last = item;
  }
  if (last?.event.statusUpdate?.status.state !== "TASK_STATE_COMPLETED")
    throw new Error("It did not complete");
  return count;
}

/** Makes `count` things, a hundred at a time, which any listener's backlog can take. */
export async function gradually<T>(count: number, make: () => Promise<T>): Promise<T[]> {
  const made: T[] = [];
  while (made.length < count) {
    made.push(...(await Promise.all(Array.from({ length: Math.min(100, count - made.length) }, make))));
  }
  return made;
}
