// The HTTP clients against what other servers, proxies and broken agents really send.
import { createServer } from "node:net";
import { describe, expect, it } from "vitest";
import { isAnswer } from "../../src/bindings/failures.ts";
import { chunk, eventStream, listening, replyWith, startHttpPeer, TASK } from "./support/scripted.ts";
import { dial, eventsOf, failureOf, itemsOf, wire } from "./support/wires.ts";

const info = (reason) => ({
  "@type": "type.googleapis.com/google.rpc.ErrorInfo",
  reason,
  metadata: { attempt: 1, taskId: "t1" },
});
const SUBSCRIBE = ["subscribeToTask", { id: "t1" }];

async function errorOf(binding, reply, version = "1.0") {
  return failureOf(dial(wire(binding, version), await startHttpPeer(reply))("getTask", { id: "t1" }));
}

it.each([
  [200, { code: -32002 }, "TASK_NOT_CANCELABLE"],
  [400, { code: -32001, data: "text" }, "TASK_NOT_FOUND"],
  [
    500,
    { code: -32603, data: [{ "@type": "other" }, info("VERSION_NOT_SUPPORTED")] },
    "VERSION_NOT_SUPPORTED",
  ],
  [200, { code: -32603, data: info("TASK_NOT_FOUND") }, "TASK_NOT_FOUND"],
  [200, { code: -32004, data: [info("toString")] }, "UNSUPPORTED_OPERATION"],
  [200, { code: -31401 }, "UNAUTHENTICATED"],
  [401, { code: -32001 }, "UNAUTHENTICATED"],
  [200, { code: 42 }, "INTERNAL"],
])("JSON-RPC reads HTTP %d with %j as %s", async (status, error, reason) => {
  const failure = await errorOf(
    "JSONRPC",
    replyWith(status, { jsonrpc: "2.0", id: null, error: { message: "No.", ...error } }),
  );
  expect([failure.reason, failure.message, isAnswer(failure)]).toEqual([reason, "No.", true]);
});

it.each([
  [
    "1.0",
    400,
    { error: { code: 400, status: "FAILED_PRECONDITION", details: [info("TASK_NOT_CANCELABLE")] } },
    "TASK_NOT_CANCELABLE",
  ],
  ["1.0", 409, { error: { code: 409, status: "FAILED_PRECONDITION" } }, "TASK_NOT_CANCELABLE"],
  ["1.0", 415, { error: { code: 415 } }, "CONTENT_TYPE_NOT_SUPPORTED"],
  ["1.0", 404, { error: { code: 404, status: "NOT_FOUND" } }, "TASK_NOT_FOUND"],
  ["1.0", 404, { detail: "Not Found" }, "METHOD_NOT_FOUND"],
  ["0.3", 404, { message: "Route not found", error: "Not Found", statusCode: 404 }, "METHOD_NOT_FOUND"],
  ["0.3", 404, { message: "Task not found" }, "TASK_NOT_FOUND"],
  ["0.3", 400, { code: -32003, message: "No push" }, "PUSH_NOTIFICATION_NOT_SUPPORTED"],
])("HTTP+JSON %s reads HTTP %d with %j as %s", async (version, status, body, reason) => {
  expect((await errorOf("HTTP+JSON", replyWith(status, body), version)).reason).toBe(reason);
});

describe.each([
  [
    "JSONRPC",
    (result) => JSON.stringify({ jsonrpc: "2.0", id: 1, result }),
    ['{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"No."}}'],
  ],
  [
    "HTTP+JSON",
    JSON.stringify,
    ['{"error":{"code":404,"status":"NOT_FOUND"}}', '{"code":-32001,"message":"No."}'],
  ],
])("%s", (binding, wrap, errorFrames) => {
  const first = wrap({ task: TASK });
  const subscribe = async (reply) => dial(wire(binding), await startHttpPeer(reply))(...SUBSCRIBE);

  it.each([
    [401, "UNAUTHENTICATED", true],
    [403, "PERMISSION_DENIED", true],
    [413, "REQUEST_TOO_LARGE", true],
    [429, "RATE_LIMITED", true],
    [500, "INTERNAL", false],
    [502, "UNAVAILABLE", false],
    [503, "UNAVAILABLE", false],
    [504, "DEADLINE_EXCEEDED", false],
    [307, "INVALID_AGENT_RESPONSE", false],
  ])("keeps the meaning of a bare HTTP %d, on a stream too", async (status, reason, answered) => {
    const reply = replyWith(status, "<h1>10.1.2.3</h1>", { "retry-after": "3", location: "/elsewhere" });
    for (const error of [await errorOf(binding, reply), await failureOf(subscribe(reply))]) {
      expect([error.reason, isAnswer(error), error.retryAfterMs]).toEqual([reason, answered, 3000]);
      expect(error.message).not.toMatch(/10\.1|127\.0/);
    }
  });

  it.each([
    "",
    "<html>secret</html>",
    "[]",
    "null",
    wrap({}),
    wrap({ ...TASK, status: { state: "secret" } }),
  ])("calls %j an invalid response", async (body) => {
    const error = await errorOf(binding, replyWith(200, body));
    expect([error.reason, isAnswer(error)]).toEqual(["INVALID_AGENT_RESPONSE", false]);
    expect(error.message).not.toContain("secret");
  });

  it("keeps the rule and path of a faulty Part in a reply", async () => {
    const artifacts = [{ artifactId: "a", parts: [{ text: "a", url: "b" }] }];
    expect(await errorOf(binding, replyWith(200, wrap({ ...TASK, artifacts })))).toMatchObject({
      reason: "INVALID_AGENT_RESPONSE",
      rule: "part.oneof",
      field: "artifacts[0].parts[0]",
    });
  });

  it.each(["\n", "\r\n", "\r"])(
    "reads lines ending in %j, comments and ids that are not numbers",
    async (end) => {
      const text = `\ufeff: ping\n\nid: 0b1e-uuid\ndata: ${first}\n\nevent: ping\ndata: 1\n\nid: 9\ndata:${wrap(chunk("é"))}\n\n`;
      expect(await itemsOf(subscribe(eventStream(text.replaceAll("\n", end))))).toEqual([
        { event: { task: TASK } },
        { event: chunk("é"), sequence: 9 },
      ]);
    },
  );

  it("finds an error in a named or unnamed frame, first or later, or in a plain body", async () => {
    for (const error of errorFrames) {
      for (const frame of [`event: error\ndata: ${error}\n\n`, `data: ${error}\n\n`]) {
        expect((await failureOf(subscribe(eventStream(frame)))).reason).toBe("TASK_NOT_FOUND");
        const stream = await subscribe(eventStream(`data: ${first}\n\n${frame}`));
        expect((await failureOf(itemsOf(stream))).reason).toBe("TASK_NOT_FOUND");
      }
      expect((await failureOf(subscribe(replyWith(200, error)))).reason).toBe("TASK_NOT_FOUND");
    }
  });

  it("takes a plain result as a stream of one event", async () => {
    expect(await eventsOf(subscribe(replyWith(200, first)))).toEqual([{ task: TASK }]);
  });

  it("reads a long stream that ends by closing the connection, however slow the reader", async () => {
    const event = `data: ${wrap(chunk("x".repeat(30_000)))}\n\n`;
    const url = await listening(
      createServer((socket) =>
        socket.once("data", () =>
          socket.end(`HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n${event.repeat(40)}`),
        ),
      ),
    );
    let count = 0;
    for await (const batch of await dial(wire(binding), url)(...SUBSCRIBE)) {
      count += batch.length;
      await new Promise((resolve) => setTimeout(resolve, 2));
    }
    expect(count).toBe(40);
  });

  it("does not repeat a request whose connection broke", async () => {
    let requests = 0;
    const error = await errorOf(binding, (response) => {
      requests++;
      response.destroy();
    });
    expect([error.rule, error.unsent, requests]).toEqual(["transport.lost", undefined, 1]);
  });

  it("calls a reply that is not HTTP an invalid response", async () => {
    const url = await listening(
      createServer((socket) => socket.once("data", () => socket.end("SSH-2.0-secret\r\n"))),
    );
    expect((await failureOf(dial(wire(binding), url)("getTask", { id: "t1" }))).reason).toBe(
      "INVALID_AGENT_RESPONSE",
    );
  });
});

it("JSON-RPC refuses the answer to another request", async () => {
  expect((await errorOf("JSONRPC", replyWith(200, { jsonrpc: "2.0", id: 99, result: TASK }))).reason).toBe(
    "INVALID_AGENT_RESPONSE",
  );
});

it.each([
  ["1.0", "GET", replyWith(405, "")],
  ["1.0", "GET", replyWith(404, "Cannot POST")],
  ["0.3", "POST", replyWith(405, "")],
  ["0.3", "POST", replyWith(404, { code: -32001, message: "Task not found: t1:subscribe" })],
])("HTTP+JSON %s subscribes to a server that takes only %s", async (version, verb, refuse) => {
  const accept = eventStream(`data: ${JSON.stringify({ task: TASK })}\n\n`);
  const url = await startHttpPeer((response, { method }) => (method === verb ? accept : refuse)(response));
  expect(await eventsOf(dial(wire("HTTP+JSON", version), url)(...SUBSCRIBE))).toEqual([{ task: TASK }]);
});

it("HTTP+JSON takes a deletion answered with no body", async () => {
  const url = await startHttpPeer(replyWith(204, ""));
  expect(
    await dial(wire("HTTP+JSON"), url)("deleteTaskPushNotificationConfig", { taskId: "t1", id: "w" }),
  ).toEqual({});
});
