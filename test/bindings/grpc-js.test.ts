// Both halves against grpc-js and protobufjs, which share no code with them.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { promisify } from "node:util";
import * as grpc from "@grpc/grpc-js";
import type protobuf from "protobufjs";
import { describe, expect, it, onTestFinished } from "vitest";
import { isAnswer } from "../../src/bindings/failures.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import { MiB, REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import { loadWireSchema } from "../support/wire-schema.ts";
import { eventually } from "./support/eventually.ts";
import { chunk, heldOpen, MESSAGE, startScripted, TASK } from "./support/scripted.ts";
import { dial, eventsOf, failureOf, wire } from "./support/wires.ts";

const root = loadWireSchema();
const rpc = loadWireSchema().loadSync("rpc.proto");
const LARGE = { "grpc.max_receive_message_length": -1 };
const GZIP = { "grpc.default_compression_algorithm": 2 };

const encoder = (type: protobuf.Type) => (value) => Buffer.from(type.encode(type.fromObject(value)).finish());
const decoder = (type: protobuf.Type) => (bytes) => type.toObject(type.decode(bytes), { enums: String });

const SERVICE = Object.fromEntries(
  root
    .lookupService("A2AService")
    .methodsArray.map(({ name, responseStream = false, resolvedRequestType, resolvedResponseType }) => [
      name,
      {
        path: `/lf.a2a.v1.A2AService/${name}`,
        requestStream: false,
        responseStream,
        requestSerialize: encoder(resolvedRequestType),
        requestDeserialize: decoder(resolvedRequestType),
        responseSerialize: encoder(resolvedResponseType),
        responseDeserialize: decoder(resolvedResponseType),
      },
    ]),
);

function clientOf({ port }, options = {}) {
  const Client = grpc.makeGenericClientConstructor(SERVICE, "A2AService");
  const client = new Client(`127.0.0.1:${port}`, grpc.credentials.createInsecure(), {
    "grpc.enable_http_proxy": 0,
    ...LARGE,
    ...options,
  });
  onTestFinished(() => client.close());
  return Object.assign(client, { unary: (name, ...rest) => promisify(client[name].bind(client))(...rest) });
}

async function serverOf(handlers, options = {}) {
  const server = new grpc.Server({ ...LARGE, ...options });
  server.addService(SERVICE, handlers);
  const port = await promisify(server.bindAsync.bind(server))(
    "127.0.0.1:0",
    grpc.ServerCredentials.createInsecure(),
  );
  onTestFinished(() => server.forceShutdown());
  return dial(wire("GRPC"), `http://127.0.0.1:${port}`);
}

describe("a grpc-js client", () => {
  it.each([{}, GZIP])(
    "sends and receives a file larger than the flow-control windows, with %j",
    async (options) => {
      const server = await startScripted(({ message }) => ({ message }));
      const raw = randomBytes(3 * MiB);
      const { message } = await clientOf(server, options).unary("SendMessage", {
        message: { ...MESSAGE, parts: [{ raw }] },
      });
      expect(raw.equals(message.parts[0].raw)).toBe(true);
    },
  );

  it("cannot get past the limit by compressing", async () => {
    const server = await startScripted(() => TASK, { limits: { ...REQUEST_LIMITS, bytes: 10_000 } });
    const error = await failureOf(clientOf(server, GZIP).unary("GetTask", { id: "x".repeat(MiB) }));
    expect([error.code, server.calls]).toEqual([grpc.status.RESOURCE_EXHAUSTED, []]);
  });

  it("reads the status details, which stay under 8 KB", async () => {
    const long = "é".repeat(9000);
    const details = {
      field: long,
      hint: long,
      rule: long,
      retryAfterMs: 2500,
      metadata: { a: long, b: long, c: "" },
    };
    const server = await startScripted(() =>
      Promise.reject(new A2AError("TASK_NOT_CANCELABLE", long, details)),
    );
    const error = await failureOf(clientOf(server).unary("CancelTask", { id: "t1" }));
    const [packed] = error.metadata.get("grpc-status-details-bin");
    const status = decoder(rpc.lookupType("google.rpc.Status"))(packed);
    const [errorInfo, , retryInfo] = status.details.map(({ typeUrl, value }) =>
      decoder(rpc.lookupType(typeUrl.split("/")[1]))(value),
    );
    expect([error.code, status.code]).toEqual([9, 9]);
    expect(errorInfo).toMatchObject({ reason: "TASK_NOT_CANCELABLE", domain: "a2a-protocol.org" });
    expect(retryInfo).toEqual({ retryDelay: { seconds: 2, nanos: 5e8 } });
    expect(packed.toString("base64").length + encodeURIComponent(error.details).length).toBeLessThan(7000);
  });

  it("gets initial metadata, and skips event numbers", async () => {
    const server = await startScripted((_, call) => {
      call.replyParameters["a2a-extensions"] = call.parameters["a2a-extensions"];
      return (async function* () {
        yield [
          { event: { task: TASK }, sequence: 1 },
          { event: chunk("a"), sequence: 2 },
        ];
      })();
    });
    const stream = clientOf(server).SubscribeToTask(
      { id: "t1" },
      grpc.Metadata.fromHttp2Headers({ "a2a-extensions": "urn:a" }),
    );
    const [[metadata], events] = await Promise.all([once(stream, "metadata"), stream.toArray()]);
    expect(metadata.get("a2a-extensions")).toEqual(["urn:a"]);
    expect(events).toEqual([{ task: TASK }, chunk("a")]);
  });

  it("stops the server's wait by canceling, after outlasting many keep-alives", async () => {
    const server = await startScripted((_, call) => heldOpen(call), { keepAliveMs: 2 });
    const stream = clientOf(server).SubscribeToTask({ id: "t1" });
    const failed = once(stream, "error");
    await once(stream, "data");
    await new Promise((resolve) => setTimeout(resolve, 50));
    stream.cancel();
    expect((await failed)[0].code).toBe(grpc.status.CANCELLED);
    await eventually(() => server.calls[0].call.signal.aborted).toBe(true);
  });

  it("stops the server's wait by its deadline", async () => {
    const server = await startScripted((_, { signal }, operation) =>
      operation === "getTask" ? TASK : once(signal, "abort"),
    );
    const client = clientOf(server);
    await client.unary("GetTask", { id: "t1" });
    const error = await failureOf(client.unary("CancelTask", { id: "t1" }, { deadline: Date.now() + 500 }));
    expect(error.code).toBe(grpc.status.DEADLINE_EXCEEDED);
    await eventually(() => server.calls.slice(1).every(({ call }) => call.signal.aborted)).toBe(true);
  });
});

describe("a grpc-js server", () => {
  it("echoes a large file", async () => {
    const invoke = await serverOf({ SendMessage: ({ request }, done) => done(null, request) });
    const raw = randomBytes(6 * MiB);
    const { message } = await invoke("sendMessage", { message: { ...MESSAGE, parts: [{ raw }] } });
    expect(raw.equals(message.parts[0].raw)).toBe(true);
  });

  it.each([
    [grpc.status.NOT_FOUND, "TASK_NOT_FOUND", true],
    [grpc.status.UNAUTHENTICATED, "UNAUTHENTICATED", true],
    [grpc.status.UNIMPLEMENTED, "METHOD_NOT_FOUND", true],
    [grpc.status.DATA_LOSS, "INTERNAL", true],
    [grpc.status.UNAVAILABLE, "UNAVAILABLE", false],
    [grpc.status.DEADLINE_EXCEEDED, "DEADLINE_EXCEEDED", false],
  ])("fails with the bare status %d", async (code, reason, answered) => {
    const invoke = await serverOf({ GetTask: (_, done) => done({ code, details: "at 10.1.2.3 é" }) });
    const error = await failureOf(invoke("getTask", { id: "t1" }));
    expect([error.reason, isAnswer(error), error.message === "at 10.1.2.3 é"]).toEqual([
      reason,
      answered,
      answered,
    ]);
  });

  it("streams, and sees a reader leave", async () => {
    let isCancelled = false;
    const invoke = await serverOf({
      SubscribeToTask(call) {
        call.on("cancelled", () => {
          isCancelled ||= call.request.id === "open";
        });
        call.write({ task: TASK });
        if (call.request.id !== "open") call.end();
      },
    });
    expect(await eventsOf(invoke("subscribeToTask", { id: "t1" }))).toEqual([{ task: TASK }]);
    await (await invoke("subscribeToTask", { id: "open" })).return();
    await eventually(() => isCancelled).toBe(true);
  });

  it("gets more streams than it allows on one connection", async () => {
    const invoke = await serverOf(
      { SubscribeToTask: (call) => call.write({ task: TASK }) },
      { "grpc.max_concurrent_streams": 2 },
    );
    const streams = await Promise.all(
      Array.from({ length: 7 }, () => invoke("subscribeToTask", { id: "t1" })),
    );
    expect(await Promise.all(streams.map(async (stream) => (await stream.next()).value[0].event))).toEqual(
      Array(7).fill({ task: TASK }),
    );
  });
});
