// Whatever a caller or an upstream sends, the outcome is a value or an A2AError, and never a crash or a hang.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Deframer, frame, sequenceIn } from "../../src/bindings/grpc/framing.ts";
import { GRPC_DIALECTS } from "../../src/bindings/grpc/protocol.ts";
import { createSseReader, sseEvent } from "../../src/bindings/http/sse.ts";
import { JSONRPC_DIALECTS } from "../../src/bindings/jsonrpc/envelope.ts";
import { REST_DIALECTS } from "../../src/bindings/rest/routes.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import { REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import * as arbitrary from "../support/arbitraries.ts";
import { MESSAGE, post, startHttp2Peer, startHttpPeer, startScripted, TASK } from "./support/scripted.ts";
import { dial, itemsOf, STANDARD_WIRES } from "./support/wires.ts";

const PEER = { limits: REQUEST_LIMITS, legacyFileBytes: "raw" };
const bytes = fc.uint8Array({ maxLength: 60 }).map((array) => Buffer.from(array));
const cuts = fc.array(fc.nat());
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 3 });

function pieces(whole, points) {
  const ends = [0, ...points.map((point) => point % (whole.length + 1)), whole.length].sort((a, b) => a - b);
  return ends.slice(1).map((end, index) => whole.subarray(ends[index], end));
}

function corrupted(original, changes) {
  const copy = Buffer.from(original);
  for (const [at, byte] of changes) copy[at % copy.length] = byte;
  return copy;
}

/** The JSON with one of its values, at any depth, replaced. */
function mutated(text, position, replacement) {
  let count = 0;
  JSON.parse(text, () => count++);
  let index = 0;
  return JSON.parse(text, (_, value) => (index++ === position % count ? replacement : value));
}

function expectValueOrRefusal(run) {
  try {
    run();
  } catch (error) {
    expect(error).toBeInstanceOf(A2AError);
  }
}

describe("gRPC framing", () => {
  it("gives back the messages and their numbers, however the bytes are cut", () => {
    const outgoing = fc.array(fc.record({ message: bytes, sequence: fc.maxSafeNat() }));
    fc.assert(
      fc.property(outgoing, cuts, (messages, points) => {
        const deframer = new Deframer(1000, undefined);
        const read = [];
        for (const piece of pieces(frame(messages), points)) {
          deframer.push(piece, (message) =>
            read.push({ message: message.subarray(10), sequence: sequenceIn(message) }),
          );
        }
        expect([read, deframer.isMidMessage]).toEqual([messages, false]);
      }),
    );
  });

  it("puts a message together from single bytes", () => {
    const message = Buffer.from(Array.from({ length: 5000 }, (_, index) => index % 251));
    const deframer = new Deframer(5000, undefined);
    const read = [];
    for (const byte of frame([{ message }])) deframer.push(Buffer.of(byte), (whole) => read.push(whole));
    expect(read).toEqual([message]);
  });

  it("never yields more than the limit from corrupt frames", () => {
    fc.assert(
      fc.property(fc.array(bytes, { minLength: 1 }), edits, cuts, (messages, changes, points) => {
        const deframer = new Deframer(50, "gzip");
        expectValueOrRefusal(() => {
          for (const piece of pieces(
            corrupted(frame(messages.map((message) => ({ message }))), changes),
            points,
          )) {
            deframer.push(piece, ({ length }) => expect(length).toBeLessThanOrEqual(50));
          }
        });
      }),
    );
  });
});

it("SSE gives back the events, however lines end and the bytes are cut", () => {
  const events = fc.array(
    fc.record({
      data: arbitrary.jsonValue.map((value) => JSON.stringify(value)),
      sequence: fc.option(fc.nat(), { nil: undefined }),
    }),
  );
  fc.assert(
    fc.property(events, fc.constantFrom("\n", "\r\n", "\r"), cuts, (sent, end, points) => {
      const text = sent.map(({ data, sequence }) => `: note\n${sseEvent(data, sequence)}`).join("");
      const read = [];
      const feed = createSseReader(100_000, ({ data, sequence }) => read.push({ data, sequence }));
      for (const piece of pieces(Buffer.from(text.replaceAll("\n", end)), points)) feed(piece);
      expect(read).toEqual(sent);
    }),
  );
});

describe("the 0.3 translation", () => {
  const webhook = { taskId: "t", id: "w", url: "https://a.example", authentication: { scheme: "Bearer" } };
  const sample = fc.oneof(
    arbitrary.message.map((message) => [
      "sendMessage",
      "request",
      { message, configuration: { taskPushNotificationConfig: webhook } },
    ]),
    arbitrary.task.map((task) => ["sendStreamingMessage", "response", { task }]),
    arbitrary.status.map((status) => [
      "subscribeToTask",
      "response",
      { statusUpdate: { taskId: "t", contextId: "c", status } },
    ]),
    fc.constantFrom(
      ["createTaskPushNotificationConfig", "request", webhook],
      ["listTaskPushNotificationConfigs", "response", { configs: [webhook] }],
    ),
  );
  // Objects that a careless String() or lookup would trip over.
  const replacement = fc.oneof(
    arbitrary.jsonValue,
    fc.constantFrom({ toString: 1 }, [[]], "constructor", null),
  );

  it.each([
    ["JSON-RPC", JSONRPC_DIALECTS],
    ["HTTP+JSON", REST_DIALECTS],
  ])("reads or refuses any change to %s", (_, dialects) => {
    fc.assert(
      fc.property(sample, fc.nat(), replacement, ([operation, side, value], position, json) => {
        const codec = dialects["0.3"].get(operation)[side];
        const changed = mutated(codec.write(value, PEER), position, json);
        expectValueOrRefusal(() => codec.write(codec.read(changed, PEER), PEER));
      }),
      { numRuns: 500 },
    );
  });

  it("reads or refuses any change to protobuf", () => {
    fc.assert(
      fc.property(sample, edits, ([operation, side, value], changes) => {
        const codec = GRPC_DIALECTS["0.3"].get(operation)[side];
        const changed = corrupted(codec.write(value, PEER), changes);
        expectValueOrRefusal(() => codec.write(codec.read(changed, PEER), PEER));
      }),
      { numRuns: 500 },
    );
  });
});

it("never blames the server for a corrupt request", async () => {
  const { url } = await startScripted(({ message }) => ({ message }));
  const requests = fc.constantFrom(
    ["/jsonrpc", { jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message: MESSAGE } }],
    [
      "/jsonrpc",
      { jsonrpc: "2.0", id: 1, method: "message/send", params: { message: { ...MESSAGE, role: "user" } } },
    ],
    ["/rest/message:send", { message: MESSAGE }],
    ["/rest/v1/message:send", { message: MESSAGE }],
  );
  await fc.assert(
    fc.asyncProperty(requests, edits, async ([path, body], changes) => {
      const text = await (await post(url + path, corrupted(JSON.stringify(body), changes))).text();
      expect(JSON.stringify(JSON.parse(text))).not.toContain("INTERNAL");
    }),
  );
});

it.each(STANDARD_WIRES)("the $binding $version client survives a corrupt stream", async (wire) => {
  const dialects = { JSONRPC: JSONRPC_DIALECTS, "HTTP+JSON": REST_DIALECTS, GRPC: GRPC_DIALECTS }[
    wire.binding
  ];
  const event = dialects[wire.version]
    .get("subscribeToTask")
    .response.write({ task: { ...TASK, history: [MESSAGE] } }, PEER);
  const wrapped = wire.binding === "JSONRPC" ? `{"jsonrpc":"2.0","result":${event}}` : event;
  const whole =
    wire.binding === "GRPC"
      ? frame([{ message: event }, { message: event }])
      : sseEvent(wrapped, 1).repeat(2);
  let body = whole;
  const url = await (wire.binding === "GRPC"
    ? startHttp2Peer((stream) => {
        stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
        stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": 0 })).end(body);
      })
    : startHttpPeer((response) =>
        response.writeHead(200, { "content-type": "text/event-stream" }).end(body),
      ));
  const invoke = dial(wire, url);
  expect(await itemsOf(invoke("subscribeToTask", { id: "t1" }))).toHaveLength(2);
  await fc.assert(
    fc.asyncProperty(edits, async (changes) => {
      body = corrupted(whole, changes);
      await itemsOf(invoke("subscribeToTask", { id: "t1" })).catch((error) => {
        expect([error.reason, error.cause]).toEqual(["INVALID_AGENT_RESPONSE", undefined]);
      });
    }),
    { numRuns: 50 },
  );
});
