// Readers that are slow or have stopped, on either side.

import { describe, expect, it } from "vitest";
import { isAnswer } from "../../../src/bindings/failures.ts";
import { KiB, MiB } from "../../../src/protocol/limits.ts";
import { eventually } from "../support/eventually.ts";
import { chunk, heldOpen, MESSAGE, startScripted, TASK } from "../support/scripted.ts";
import { dial, failureOf, itemsOf } from "../support/wires.ts";
import { rawCaller, startPeer, WIRE } from "./support.ts";

const BLOCK = chunk("x".repeat(64 * KiB));

/** Streams of as many blocks as their task's id says, in one batch for every 100. */
async function startFlood() {
  const progress = { encoded: 0 };
  const item = {
    get event() {
      progress.encoded++;
      return BLOCK;
    },
  };
  async function* flood(count) {
    for (let sent = 0; sent < count; sent += 100) yield Array(Math.min(100, count - sent)).fill(item);
  }
  const { url } = await startScripted(({ id }, _, operation) =>
    operation === "getTask" ? TASK : flood(Number(id)),
  );
  return { url, progress };
}

/** Round trips on another connection give the server every chance to run ahead. */
async function untilStill(url, progress) {
  const { ask } = await rawCaller(url);
  for (let before = -1; before !== progress.encoded || before === 0; ) {
    before = progress.encoded;
    for (let round = 0; round < 20; round++) await ask("GetTask", { id: "t1" });
  }
}

describe("the server", () => {
  it("encodes no more than the socket takes for a stalled reader, and then loses nothing", async () => {
    const { url, progress } = await startFlood();
    const { socket, send, received } = await rawCaller(url);
    socket.pause();
    for (let id = 0; id < 200; id++) send({ id, method: "SubscribeToTask", params: { id: "4" } });
    await untilStill(url, progress);
    expect(progress.encoded).toBeLessThan(200);
    socket.resume();
    await eventually(() => received.length).toBe(200 * 5);
  });

  it("lets a short stream and a request past a huge stream", async () => {
    const { url, progress } = await startFlood();
    const { socket, send, ask, notified, received } = await rawCaller(url);
    socket.pause();
    send({ id: "huge", method: "SubscribeToTask", params: { id: "2000" } });
    await untilStill(url, progress);
    send({ id: "short", method: "SubscribeToTask", params: { id: "5" } });
    const answered = ask("GetTask", { id: "t1" });
    await untilStill(url, progress);
    const ahead = progress.encoded;
    socket.resume();
    await answered;
    const end = await notified("ws/StreamEnd");
    expect(end.params.id).toBe("short");
    expect(received.indexOf(end)).toBeLessThan(ahead + 15);
  });

  it("keeps a stream to its window, which one event may overdraw", async () => {
    const { url, progress } = await startFlood();
    const { send, notified } = await rawCaller(url);
    send({ id: 1, method: "SubscribeToTask", params: { id: "3" }, window: 1000 });
    await untilStill(url, progress);
    expect(progress.encoded).toBe(1);
    send({ method: "parley/Credit", params: { id: 1, bytes: MiB } });
    await notified("ws/StreamEnd");
    expect(progress.encoded).toBe(3);
  });
});

describe("the client", () => {
  it("reads one stream to its end while another on the connection is left unread", async () => {
    const { url, progress } = await startFlood();
    const invoke = dial(WIRE, url);
    await invoke("subscribeToTask", { id: "2000" });
    expect(await itemsOf(invoke("subscribeToTask", { id: "100" }))).toHaveLength(100);
    expect(progress.encoded).toBeLessThan(100 + 64);
  });

  it("drops a stream that a server without windows sends far ahead of its reader", async () => {
    const { url, connections } = await startPeer(({ id, method }, { send }) => {
      if (method === "GetTask") send({ id, result: TASK });
      if (method === "SubscribeToTask") for (let sent = 0; sent < 400; sent++) send({ id, result: BLOCK });
    });
    const invoke = dial(WIRE, url);
    const stream = await invoke("subscribeToTask", { id: "t1" });
    expect(await invoke("getTask", { id: "t1" })).toEqual(TASK);
    let count = 0;
    const error = await failureOf(
      (async () => {
        for await (const batch of stream) count += batch.length;
      })(),
    );
    expect([error.reason, error.rule, isAnswer(error)]).toEqual(["UNAVAILABLE", "transport.overrun", false]);
    expect(count).toBeLessThan(200);
    await eventually(() => connections[0].received.at(-1).method).toBe("ws/CancelStream");
  });

  it("opens more connections rather than pass a server's limit on calls", async () => {
    const { url, calls } = await startScripted((_, call) => heldOpen(call));
    const invoke = dial(WIRE, url);
    await Promise.all(Array.from({ length: 300 }, () => invoke("subscribeToTask", { id: "t1" })));
    expect(new Set(calls.map(({ call }) => call.parameters["sec-websocket-key"])).size).toBe(3);
  });

  it("does not let a request that is too large cut the streams of others", async () => {
    const { url, connections } = await startPeer(({ id }, { send }) => send({ id, result: { task: TASK } }), {
      maxPayload: MiB,
    });
    const invoke = dial(WIRE, url);
    const stream = await invoke("subscribeToTask", { id: "t1" });
    const message = { ...MESSAGE, parts: [{ text: "x".repeat(2 * MiB) }] };
    expect((await failureOf(invoke("sendMessage", { message }))).reason).toBe("REQUEST_TOO_LARGE");
    connections[0].send({ method: "ws/StreamEnd", params: { id: connections[0].received[0].id } });
    expect(await itemsOf(stream)).toHaveLength(1);
  });
});
