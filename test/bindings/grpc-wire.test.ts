// gRPC at the level of HTTP/2 frames, with peers that break its rules.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect, constants } from "node:http2";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { frame } from "../../src/bindings/grpc/framing.ts";
import { toProtobuf } from "../../src/protocol/codec/protobuf-writer.ts";
import * as schemas from "../../src/protocol/generated/a2a-schema.ts";
import { inProject } from "../support/project-root.ts";
import { eventually } from "./support/eventually.ts";
import {
  heldOpen,
  replyWith,
  startHttp2Peer,
  startHttpPeer,
  startScripted,
  TASK,
} from "./support/scripted.ts";
import { dial, failureOf, wire } from "./support/wires.ts";

const REQUEST = frame([{ message: toProtobuf(schemas.GetTaskRequest, { id: "t1" }) }]);
const REPLY = frame([{ message: toProtobuf(schemas.Task, TASK) }]);
const GET_TASK = ["getTask", { id: "t1" }];

function flagged(framed) {
  return Buffer.concat([Buffer.of(1), framed.subarray(1)]);
}

function open(url, method, headers = {}) {
  const session = connect(url);
  onTestFinished(() => session.destroy());
  const stream = session.request({
    ":method": "POST",
    ":path": `/lf.a2a.v1.A2AService/${method}`,
    "content-type": "application/grpc+proto",
    ...headers,
  });
  const status = new Promise((resolve) => {
    const take = ({ "grpc-status": code }) => code && resolve(Number(code));
    stream.on("response", take).on("trailers", take).resume();
  });
  return { session, stream, status };
}

function answer(body, trailers = { "grpc-status": 0 }, headers = {}) {
  return (stream) => {
    stream.respond({ "content-type": "application/grpc", ...headers }, { waitForTrailers: true });
    stream.on("wantTrailers", () => stream.sendTrailers(trailers)).end(body);
  };
}

describe("the server", () => {
  it.each([
    ["a whole message", "GetTask", {}, REQUEST, 0],
    ["an unknown method", "Nothing", {}, REQUEST, 12],
    ["no message", "GetTask", {}, Buffer.alloc(0), 3],
    ["half a message", "GetTask", {}, REQUEST.subarray(0, 7), 3],
    ["two messages", "GetTask", {}, Buffer.concat([REQUEST, REQUEST]), 3],
    ["a compression flag with no encoding", "GetTask", {}, flagged(REQUEST), 3],
    ["an unknown encoding", "GetTask", { "grpc-encoding": "snappy" }, flagged(REQUEST), 3],
    ["a malformed timeout", "GetTask", { "grpc-timeout": "soon" }, REQUEST, 3],
    ["a timeout of years", "GetTask", { "grpc-timeout": "99999999H" }, REQUEST, 0],
  ])("answers %s", async (_, method, headers, body, code) => {
    const { url } = await startScripted(() => new Promise((resolve) => setTimeout(resolve, 5, TASK)));
    const { stream, status } = open(url, method, headers);
    stream.end(body);
    expect(await status).toBe(code);
  });

  it("refuses a message by its announced size", async () => {
    const { url } = await startScripted(() => TASK);
    const { stream, status } = open(url, "GetTask");
    stream.write(Buffer.of(0, 255, 255, 255, 255));
    expect(await status).toBe(8);
  });

  it.each(["GetTask", "SubscribeToTask"])("enforces the deadline of %s itself", async (method) => {
    const { url, calls } = await startScripted((_, call) =>
      method === "GetTask" ? new Promise(() => {}) : heldOpen(call),
    );
    const { stream, status } = open(url, method, { "grpc-timeout": "200m" });
    stream.end(REQUEST);
    expect(await status).toBe(4);
    expect(calls.filter(({ call }) => !call.signal.aborted)).toEqual([]);
  });

  it("pings the connection of a quiet stream", async () => {
    const { url } = await startScripted((_, call) => heldOpen(call), { keepAliveMs: 10 });
    const { session, stream } = open(url, "SubscribeToTask");
    stream.on("error", () => {}).end(REQUEST);
    expect(await once(session, "ping")).toHaveLength(1);
  });
});

describe("the client", () => {
  const against = async (onStream) => dial(wire("GRPC"), await startHttp2Peer(onStream));

  it("reads a compressed reply", async () => {
    const body = flagged(frame([{ message: gzipSync(REPLY.subarray(5)) }]));
    expect(await (await against(answer(body, undefined, { "grpc-encoding": "gzip" })))(...GET_TASK)).toEqual(
      TASK,
    );
  });

  it.each([
    ["no message", answer(undefined), "INVALID_AGENT_RESPONSE"],
    ["two messages", answer(Buffer.concat([REPLY, REPLY])), "INVALID_AGENT_RESPONSE"],
    ["half a message", answer(REPLY.subarray(0, 9)), "INVALID_AGENT_RESPONSE"],
    ["no status", answer(REPLY, { other: "1" }), "INVALID_AGENT_RESPONSE"],
    [
      "another content type",
      answer(REPLY, undefined, { "content-type": "text/html" }),
      "INVALID_AGENT_RESPONSE",
    ],
    ["a bare 401", (stream) => stream.respond({ ":status": 401 }, { endStream: true }), "UNAUTHENTICATED"],
    [
      "broken details",
      answer(undefined, { "grpc-status": 5, "grpc-status-details-bin": "////", "grpc-message": "%zz" }),
      "TASK_NOT_FOUND",
    ],
    ["a reset", (stream) => stream.close(constants.NGHTTP2_INTERNAL_ERROR), "UNAVAILABLE"],
    [
      "no trailers",
      (stream) => stream.respond({ "content-type": "application/grpc" }) ?? stream.end(REPLY),
      "UNAVAILABLE",
    ],
  ])("fails on %s", async (_, onStream, reason) => {
    const error = await failureOf((await against(onStream))(...GET_TASK));
    expect([error.reason, error.unsent]).toEqual([reason, undefined]);
  });

  it("knows that a refused stream was not processed", async () => {
    const invoke = await against((stream) => stream.close(constants.NGHTTP2_REFUSED_STREAM));
    expect(await failureOf(invoke(...GET_TASK))).toMatchObject({ reason: "UNAVAILABLE", unsent: true });
  });

  it("sends nothing to a server that does not speak HTTP/2", async () => {
    const invoke = dial(wire("GRPC"), await startHttpPeer(replyWith(200, "")));
    expect(await failureOf(invoke(...GET_TASK))).toMatchObject({ rule: "transport.http2", unsent: true });
  });

  it("finishes a call after GOAWAY, and makes the next on a new connection", async () => {
    const sessions = new Set();
    const invoke = await against((stream) => {
      sessions.add(stream.session);
      stream.session.goaway();
      answer(REPLY)(stream);
    });
    expect([await invoke(...GET_TASK), await invoke(...GET_TASK), sessions.size]).toEqual([TASK, TASK, 2]);
  });

  it("can cancel a flood of streams without losing the one beside them", async () => {
    const { url, calls } = await startScripted((_, call) => heldOpen(call));
    const invoke = dial(wire("GRPC"), url);
    const subscribe = () => invoke("subscribeToTask", { id: "t1" });
    await subscribe();
    for (let round = 0; round < 15; round++) {
      await Promise.all(Array.from({ length: 100 }, async () => (await subscribe()).return()));
    }
    await eventually(() => calls.filter(({ call }) => !call.signal.aborted).length).toBe(1);
  });

  it("refuses a parameter that belongs in a query", async () => {
    const invoke = await against(answer(REPLY));
    expect(await failureOf(invoke(...GET_TASK, { parameters: { "?key": "k" } }))).toMatchObject({
      unsent: true,
    });
  });
});

it("lets a process exit with idle connections of every binding, but not before its calls end", async () => {
  const { url } = await startScripted(() => new Promise((resolve) => setTimeout(resolve, 50, TASK)));
  const script = inProject("test", "bindings", "support", "call-and-idle.ts");
  const { stdout } = await promisify(execFile)(process.execPath, ["--import", "tsx", script, url]);
  expect(stdout).toBe("t1\nt1\nt1\n");
});
