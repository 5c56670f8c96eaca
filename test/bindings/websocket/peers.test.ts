// The client before servers that are not Parley, and both halves under corrupt messages.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { isAnswer } from "../../../src/bindings/failures.ts";
import { Egress } from "../../../src/egress/egress.ts";
import { A2AError } from "../../../src/protocol/errors.ts";
import * as arbitrary from "../../support/arbitraries.ts";
import { eventually } from "../support/eventually.ts";
import { MESSAGE, replyWith, startHttpPeer, startScripted, streamOf, TASK } from "../support/scripted.ts";
import { dial, eventsOf, failureOf, itemsOf } from "../support/wires.ts";
import { rawCaller, startPeer, WIRE } from "./support.ts";

const GET = ["getTask", { id: "t1" }];

describe("the client", () => {
  it("puts credentials in the handshake only, and shares a connection only between equal ones", async () => {
    const { url, connections } = await startPeer(({ id }, { send }) => send({ id, result: TASK }));
    const invoke = dial(WIRE, url);
    for (const [at, credentials] of [
      { "x-key": "a" },
      { "x-key": "b" },
      { "?key": "a&" },
      { "x-key": "a" },
    ].entries())
      await invoke(...GET, { parameters: { ...credentials, traceparent: `t${at}` } });
    const seen = connections.map(({ url, headers, received }) => [
      url,
      headers["x-key"],
      received.map((one) => one.serviceParams),
    ]);
    expect(seen).toEqual([
      ["/ws", "a", [{ traceparent: "t0" }, { traceparent: "t3" }]],
      ["/ws", "b", [{ traceparent: "t1" }]],
      ["/ws?key=a%26", undefined, [{ traceparent: "t2" }]],
    ]);
  });

  it("keeps a bounded number of idle connections", async () => {
    const { url, connections } = await startPeer(({ id }, { send }) => send({ id, result: TASK }));
    const invoke = dial(WIRE, url);
    for (let caller = 0; caller < 70; caller++)
      await invoke(...GET, { parameters: { "x-key": `${caller}` } });
    await eventually(() => connections.filter(({ socket }) => socket.readyState === socket.OPEN).length).toBe(
      64,
    );
  });

  it("ignores repeated answers, unknown ids, notifications and members", async () => {
    const { url } = await startPeer(({ id, method }, { send }) => {
      send({ method: "ws/Other", params: { id } });
      send({ method: "ws/StreamEnd", params: { id: "other" } });
      send({ id: "other", error: { code: -32603, message: "" } });
      if (method === "SubscribeToTask") send({ id, result: { task: TASK }, other: 1 });
      const last = method === "GetTask" ? { id, result: TASK } : { method: "ws/StreamEnd", params: { id } };
      for (const message of [last, last]) send(message);
    });
    const invoke = dial(WIRE, url);
    expect(await invoke(...GET)).toEqual(TASK);
    expect(await eventsOf(invoke("subscribeToTask", { id: "t1" }))).toEqual([{ task: TASK }]);
  });

  it.each([
    ["WS_UNAUTHENTICATED", "UNAUTHENTICATED", true],
    ["WS_PERMISSION_DENIED", "PERMISSION_DENIED", true],
    ["WS_RATE_LIMITED", "RATE_LIMITED", true],
    ["WS_TOO_MANY_IN_FLIGHT", "RATE_LIMITED", true],
    ["WS_CREDENTIALS_EXPIRED", "UNAVAILABLE", false],
  ])("reads %s as %s", async (name, reason, provesNotRun) => {
    const data = [
      { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: name, domain: "a2a-protocol.org" },
    ];
    const { url } = await startPeer(({ id }, { send }) =>
      send({ id, error: { code: -32000, message: "No", data } }),
    );
    const error = await failureOf(dial(WIRE, url)(...GET));
    expect([error.reason, isAnswer(error)]).toEqual([reason, provesNotRun]);
  });

  it.each([
    [1001, "UNAVAILABLE"],
    [1009, "REQUEST_TOO_LARGE"],
    [4001, "UNAVAILABLE"],
    [4002, "VERSION_NOT_SUPPORTED"],
  ])("reads the close code %i as %s", async (code, reason) => {
    const { url } = await startPeer((_, { socket }) => socket.close(code));
    expect((await failureOf(dial(WIRE, url)(...GET))).reason).toBe(reason);
  });

  it("takes a failed handshake as unsent, unless it refuses the caller", async () => {
    for (const status of [200, 302, 404, 502]) {
      const url = await startHttpPeer(replyWith(status, "<html>", { location: "/elsewhere" }));
      expect(await failureOf(dial(WIRE, url)(...GET))).toMatchObject({ reason: "UNAVAILABLE", unsent: true });
    }
    const mute = await startPeer(() => {}, { handleProtocols: () => false });
    expect(await failureOf(dial(WIRE, mute.url)(...GET))).toMatchObject({
      rule: "transport.handshake",
      unsent: true,
    });

    const replyParameters = {};
    const url = await startHttpPeer(replyWith(401, "", { "www-authenticate": "Bearer" }));
    const error = await failureOf(dial(WIRE, url)(...GET, { replyParameters }));
    expect([error.reason, isAnswer(error), replyParameters]).toEqual([
      "UNAUTHENTICATED",
      true,
      { "www-authenticate": "Bearer" },
    ]);
  });

  it("dials through the address guard", async () => {
    const { url, connections } = await startPeer(() => {});
    const error = await failureOf(dial(WIRE, url, { egress: new Egress() })(...GET));
    expect([error.rule, error.unsent, connections]).toEqual(["egress.scheme", true, []]);
  });
});

describe("a corrupt message", () => {
  const MEMBERS = [
    "jsonrpc",
    "id",
    "method",
    "params",
    "result",
    "error",
    "serviceParams",
    "window",
    "sequence",
  ];
  const NAMES = [
    "SubscribeToTask",
    "ws/Authenticate",
    "ws/StreamEnd",
    "ws/CancelStream",
    "ws/ReauthenticationRequired",
    "parley/Credit",
    "parley/StreamOpen",
    "parley/Abandon",
  ];
  const value = fc.oneof(
    arbitrary.jsonValue,
    fc.constantFrom(...NAMES, undefined, { toString: 1 }, { id: {} }, { code: 1, data: [{}] }),
  );
  const corruption = fc.oneof(
    fc
      .dictionary(fc.constantFrom(...MEMBERS), value, { maxKeys: 3 })
      .map((changes) => (whole) => Buffer.from(JSON.stringify({ ...whole, ...changes }))),
    fc.tuple(fc.nat(), fc.nat(255)).map(([at, byte]) => (whole) => {
      const bytes = Buffer.from(JSON.stringify(whole));
      return bytes.fill(byte, at % bytes.length, (at % bytes.length) + 1);
    }),
  );

  it("from a caller is never the server's fault, and leaves it serving", async () => {
    const { url } = await startScripted(({ message }, _, operation) =>
      operation === "subscribeToTask" ? streamOf() : message ? { message } : TASK,
    );
    const request = {
      jsonrpc: "2.0",
      id: 1,
      method: "SendMessage",
      params: { message: MESSAGE },
      serviceParams: { a: "b" },
    };
    await fc.assert(
      fc.asyncProperty(fc.array(corruption, { maxLength: 3 }), async (corruptions) => {
        const { socket, ask, closed, received } = await rawCaller(url);
        for (const corrupt of corruptions) socket.send(corrupt(request), { binary: false });
        const outcome = await Promise.race([
          ask("GetTask", { id: "t1" }).then(({ result }) => result),
          closed,
        ]);
        expect(outcome).toBeOneOf([TASK, 1007]);
        expect(JSON.stringify(received)).not.toContain("INTERNAL");
        socket.terminate();
      }),
      { numRuns: 150 },
    );
  });

  it("from an upstream gives events or an A2AError, and never a hang", async () => {
    let corruptions = [];
    const { url } = await startPeer(({ id, method }, { socket, send }) => {
      if (method !== "SubscribeToTask") return;
      const event = {
        jsonrpc: "2.0",
        id,
        sequence: 1,
        serviceParams: { "a2a-extensions": "urn:a" },
        result: { task: TASK },
      };
      for (const corrupt of corruptions) socket.send(corrupt(event), { binary: false });
      send({ method: "ws/StreamEnd", params: { id } });
    });
    const invoke = dial(WIRE, url);
    await fc.assert(
      fc.asyncProperty(fc.array(corruption, { maxLength: 3 }), async (chosen) => {
        corruptions = chosen;
        const outcome = await itemsOf(invoke("subscribeToTask", { id: "t1" })).catch((error) => error);
        if (Array.isArray(outcome)) expect(outcome.length).toBeLessThanOrEqual(chosen.length);
        else expect(outcome).toBeInstanceOf(A2AError);
      }),
      { numRuns: 300 },
    );
  });
});
