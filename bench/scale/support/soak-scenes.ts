// What the soak's callers do. Each scene checks what it gets back.
import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { type Client, type TaskStream, textOf } from "../../../src/index.ts";
import { EXE, zip } from "../../../test/support/files.ts";
import { CALL } from "./calls.ts";
import { relayTo } from "./loopback.ts";

export interface Stage {
  readonly client: Client;
  readonly gatewayUrl: string;
  /** Another client on the same binding. */
  connect(url: string, apiKey?: string): Promise<Client>;
  /** Serves `/file`, and takes notifications at any other path. */
  readonly siteUrl: string;
  /** Resolves when the site is told, at this path, that a task has completed. */
  notified(path: string): Promise<unknown>;
}

const COMPLETED = "TASK_STATE_COMPLETED";
const BINARY = "application/octet-stream";
const PACED = { metadata: { chunks: 8, delayMs: 40 } };

async function hangUp(stream: TaskStream): Promise<string> {
  for await (const event of stream) if (textOf(event)) break;
  return stream.task?.id as string;
}

export const SCENES: Record<string, (stage: Stage) => Promise<void>> = {
  async "send, get and list"({ client }) {
    const { task, text } = await client.send(["hello", { data: { id: randomUUID() } }]);
    assert.equal(text, "hello");
    assert.equal((await client.getTask({ id: task?.id as string })).status.state, COMPLETED);
    assert.equal((await client.listTasks({ contextId: task?.contextId as string })).tasks.length, 1);
  },
  async "repeated send"({ client }) {
    const options = { messageId: randomUUID() };
    const [first, second] = await Promise.all([client.send("once", options), client.send("once", options)]);
    assert.equal(first.task?.id, second.task?.id);
  },
  async stream({ client }) {
    assert.equal((await client.stream("x", { metadata: { chunks: 50 } }).reply()).text.length, 50);
  },
  async "hang up and follow"({ client }) {
    const id = await hangUp(client.stream("x", PACED));
    assert.equal((await client.follow(id).reply()).text.length, PACED.metadata.chunks);
  },
  async cancel({ client }) {
    const id = await hangUp(client.stream("x", { metadata: { chunks: 2, delayMs: 600_000 } }));
    const [followed] = await Promise.all([client.follow(id).reply(), client.cancelTask({ id })]);
    assert.equal(followed.state, "TASK_STATE_CANCELED");
  },
  async "two turns"({ client }) {
    assert.equal((await client.send("this", { replyTo: await client.send("ask") })).text, "this");
  },
  async "abandoned question"({ client }) {
    const { task } = await client.send("ask");
    for await (const event of client.subscribeToTask({ id: task?.id as string })) if (event.task) break;
  },
  async "failing agent"({ client }) {
    assert.equal((await client.stream("fail").reply()).state, "TASK_STATE_FAILED");
  },
  async files({ client, siteUrl }) {
    const { parts } = await client.send([
      { raw: zip({ "a.bin": randomBytes(20_000) }), mediaType: "application/zip", filename: "a.zip" },
      { url: `${siteUrl}/file`, mediaType: BINARY, filename: "b.bin" },
    ]);
    assert.equal(parts.length, 2);
  },
  async refusals({ client }) {
    const parts = [{ raw: EXE, mediaType: "image/png" }];
    const message = { messageId: randomUUID(), role: "ROLE_USER", parts } as const;
    await assert.rejects(async () => client.raw.sendMessage({ message }, CALL), {
      rule: /^part\./,
    });
    await assert.rejects(client.getTask({ id: randomUUID() }), { reason: "TASK_NOT_FOUND" });
  },
  async "wrong key"({ connect, gatewayUrl }) {
    await using stranger = await connect(gatewayUrl, randomUUID());
    await assert.rejects(stranger.send("hello"), { reason: "UNAUTHENTICATED" });
  },
  async webhook({ client, siteUrl, notified }) {
    const path = `/${randomUUID()}`;
    await Promise.all([
      notified(path),
      client.send("x", { taskPushNotificationConfig: { url: siteUrl + path } }),
    ]);
  },
  async reconnect({ connect, gatewayUrl }) {
    using network = await relayTo(gatewayUrl);
    await using client = await connect(network.url);
    let text = "";
    for await (const event of client.stream("x", PACED)) {
      text += textOf(event);
      if (text.length === 2) network.cut();
    }
    assert.equal(text.length, PACED.metadata.chunks);
  },
};
