// Streams behave alike on every binding.
import { getEventListeners, once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { isAnswer } from "../../src/bindings/failures.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import { REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import { startCuttingProxy } from "../support/cutting-proxy.ts";
import { eventually } from "./support/eventually.ts";
import { chunk, heldOpen, MESSAGE, startScripted, statusUpdate, streamOf, TASK } from "./support/scripted.ts";
import { dial, eventsOf, failureOf, itemsOf, WIRES } from "./support/wires.ts";

const SUBSCRIBE = ["subscribeToTask", { id: "t1" }];

describe.each(WIRES)("$binding $version", (wire) => {
  it.each([SUBSCRIBE, ["sendStreamingMessage", { message: MESSAGE }]])(
    "%s keeps order, numbers and reply parameters",
    async (operation, request) => {
      const events = [
        { task: TASK },
        ...Array.from({ length: 500 }, (_, index) => chunk(`${index}\n\u2028é`)),
        statusUpdate("COMPLETED"),
      ];
      const items = events.map((event, index) => ({
        event,
        sequence: index === 1 ? undefined : index * 2 ** 33,
      }));
      const { url } = await startScripted(
        async function* () {
          yield items.slice(0, 1);
          yield items.slice(1);
        },
        {
          identify(call) {
            call.replyParameters["a2a-extensions"] = "urn:a";
            return { principal: "" };
          },
        },
      );
      const call = { replyParameters: {}, signal: new AbortController().signal };
      const stream = await dial(wire, url)(operation, request, call);
      expect(call.replyParameters).toEqual({ "a2a-extensions": "urn:a" });
      expect(await itemsOf(stream)).toEqual(items);
      expect(getEventListeners(call.signal, "abort")).toEqual([]);
    },
  );

  it("rejects the promise for a refusal, before the stream or in its first frame", async () => {
    const refusal = new A2AError("TASK_NOT_FOUND", "No such task.");
    const refuse = () => Promise.reject(refusal);
    const refuseInside = async function* () {
      throw refusal;
    };
    for (const answer of [refuse, refuseInside]) {
      const { url } = await startScripted(answer);
      expect((await failureOf(dial(wire, url)(...SUBSCRIBE))).reason).toBe("TASK_NOT_FOUND");
    }
  });

  it("throws a later failure after the events before it", async () => {
    const { url } = await startScripted(async function* () {
      yield [{ event: { task: TASK } }];
      throw new A2AError("UNAVAILABLE", "Draining.", { rule: "server.draining", retryAfterMs: 5 });
    });
    const stream = await dial(wire, url)(...SUBSCRIBE);
    expect((await stream.next()).value[0].event).toEqual({ task: TASK });
    const error = await failureOf(stream.next());
    expect(error).toMatchObject({ reason: "UNAVAILABLE", rule: "server.draining", retryAfterMs: 5 });
    expect(isAnswer(error)).toBe(true);
  });

  it("opens a resumed stream before it has an event", async () => {
    const { url, calls } = await startScripted(async function* (_, { signal }) {
      await once(signal, "abort");
    });
    await dial(wire, url)(...SUBSCRIBE, { parameters: { "last-event-id": "7" } });
    expect(calls[0].call.parameters["last-event-id"]).toBe("7");
  });

  it.each(["return", "abort"])("tells the server when the reader leaves by %s", async (way) => {
    const { url, calls } = await startScripted((_, call) => heldOpen(call));
    const controller = new AbortController();
    const stream = await dial(wire, url)(...SUBSCRIBE, { signal: controller.signal });
    await stream.next();
    const waiting = stream.next().catch(({ reason }) => reason);
    if (way === "return") await stream.return();
    else controller.abort();
    expect(await waiting).toEqual(way === "return" ? { done: true } : "CANCELED");
    await eventually(() => calls[0].call.signal.aborted).toBe(true);
  });

  it("never takes a cut stream for a finished one, and reconnects", async () => {
    const { port } = await startScripted((_, call, operation) =>
      operation === "getTask" ? TASK : heldOpen(call),
    );
    const proxy = await startCuttingProxy(port);
    onTestFinished(() => proxy.close());
    const invoke = dial(wire, proxy.url);
    const stream = await invoke(...SUBSCRIBE);
    proxy.cutAll();
    const error = await failureOf(itemsOf(stream));
    expect(error).toMatchObject({ reason: "UNAVAILABLE", rule: "transport.lost" });
    expect(error.unsent).toBeUndefined();
    expect(error.message).not.toContain("127.0.0.1");
    expect(await invoke("getTask", { id: "t1" })).toEqual(TASK);
  });

  it("holds the producer back for a slow reader, and loses nothing", async () => {
    const total = 600;
    const text = "x".repeat(64 * 1024);
    let produced = 0;
    const { url } = await startScripted((_, __, operation) =>
      operation === "getTask"
        ? TASK
        : (async function* () {
            while (produced++ < total) yield [{ event: chunk(text) }];
          })(),
    );
    const invoke = dial(wire, url);
    const stream = await invoke(...SUBSCRIBE);
    // Other calls go on meanwhile, and give the producer every chance to run ahead.
    for (let before = -1; before !== produced; ) {
      before = produced;
      for (let round = 0; round < 10; round++) await invoke("getTask", { id: "t1" });
    }
    expect(produced).toBeLessThan(total / 2);
    expect(await itemsOf(stream)).toHaveLength(total);
  });

  it("bounds each event, not the whole stream", async () => {
    const small = Array.from({ length: 50 }, () => chunk("x".repeat(500)));
    const { url } = await startScripted(({ id }) =>
      streamOf(...(id === "small" ? small : [chunk("é".repeat(600))])),
    );
    const invoke = dial(wire, url, { limits: { ...REQUEST_LIMITS, bytes: 1000 } });
    expect(await eventsOf(invoke("subscribeToTask", { id: "small" }))).toEqual(small);
    expect(await failureOf(eventsOf(invoke(...SUBSCRIBE)))).toMatchObject({
      reason: "INVALID_AGENT_RESPONSE",
      rule: "reply.size",
    });
  });

  it("releases the stream of a caller that left while its call was being handled", async () => {
    let isReleased = false;
    const { url, calls } = await startScripted(async (_, { signal }) => {
      await once(signal, "abort");
      const iterator = {
        next: () => nextTurn({ done: false, value: [{ event: chunk("x") }] }),
        async return() {
          isReleased = true;
          return { done: true };
        },
      };
      return { [Symbol.asyncIterator]: () => iterator };
    });
    const controller = new AbortController();
    const failure = failureOf(dial(wire, url)(...SUBSCRIBE, { signal: controller.signal }));
    await eventually(() => calls.length).toBe(1);
    controller.abort();
    await failure;
    await eventually(() => isReleased).toBe(true);
  });
});
