// The bytes that the two HTTP bindings take and send.
import { once } from "node:events";
import { request as httpRequest } from "node:http";
import { connect as connectHttp2 } from "node:http2";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { A2AError } from "../../src/protocol/errors.ts";
import { REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import { eventually } from "./support/eventually.ts";
import { heldOpen, MESSAGE, post, rpc, startScripted, TASK } from "./support/scripted.ts";
import { dial, failureOf, wire } from "./support/wires.ts";

const GET_TASK = { jsonrpc: "2.0", id: "r1", method: "GetTask", params: { id: "t1" } };
const SENDS = [
  ["/jsonrpc", { ...GET_TASK, method: "SendMessage", params: { message: MESSAGE } }],
  ["/rest/message:send", { message: MESSAGE }],
];

describe("JSON-RPC", () => {
  it.each(["/jsonrpc", "/jsonrpc/", "/"])("answers at %s", async (path) => {
    const { url } = await startScripted(() => TASK);
    expect(await (await post(url + path, GET_TASK)).json()).toEqual({
      jsonrpc: "2.0",
      id: "r1",
      result: TASK,
    });
  });

  it.each([
    ["{", null, -32700],
    ["", null, -32700],
    [[GET_TASK], null, -32600],
    [{ ...GET_TASK, id: {} }, null, -32600],
    [{ ...GET_TASK, jsonrpc: "1.0" }, "r1", -32600],
    [{ ...GET_TASK, method: 5 }, "r1", -32600],
    [{ ...GET_TASK, method: "constructor" }, "r1", -32601],
    [{ ...GET_TASK, id: 0, params: ["t1"] }, 0, -32602],
    ['{"jsonrpc":"2.0","method":"GetTask","params":{"id":"a","id":"b"},"id":7}', 7, -32602],
  ])("refuses %j under the id %j with %d", async (body, id, code) => {
    const { url } = await startScripted(() => TASK);
    const response = await post(`${url}/jsonrpc`, body);
    expect(response.status).toBe(200);
    expect(await response.json()).toEqual({
      jsonrpc: "2.0",
      id,
      error: {
        code,
        message: expect.any(String),
        data: expect.arrayContaining([expect.objectContaining({ domain: "a2a-protocol.org" })]),
      },
    });
  });

  it.each([
    ["UNAUTHENTICATED", 401],
    ["PERMISSION_DENIED", 403],
    ["REQUEST_TOO_LARGE", 413],
    ["RATE_LIMITED", 429],
    ["UNAVAILABLE", 503],
    ["INTERNAL", 200],
    ["TASK_NOT_FOUND", 200],
  ])("sends %s with HTTP status %d and no stream", async (reason, status) => {
    const { url } = await startScripted(() =>
      Promise.reject(new A2AError(reason, "No.", { retryAfterMs: 1200 })),
    );
    const response = await post(`${url}/jsonrpc`, { ...GET_TASK, method: "SubscribeToTask" });
    expect([
      response.status,
      response.headers.get("content-type"),
      response.headers.get("retry-after"),
    ]).toEqual([status, "application/json", "2"]);
  });

  it("reads snake_case and takes absent params as empty", async () => {
    const { url, calls } = await startScripted(() => ({ tasks: [] }));
    await rpc(url, "ListTasks", { page_size: "3", unknown: 1 });
    await rpc(url, "ListTasks");
    expect(calls.map(({ request }) => request)).toEqual([{ pageSize: 3 }, {}]);
  });

  it("streams one numbered response per event, reusing its JSON, then keeps the line alive", async () => {
    const { url } = await startScripted(
      async function* (_, { signal }) {
        yield [{ event: { task: TASK }, sequence: 4, json: '{"reused":true}' }];
        await once(signal, "abort");
      },
      { keepAliveMs: 20 },
    );
    const response = await post(`${url}/jsonrpc`, { ...GET_TASK, method: "SubscribeToTask" });
    expect(response.headers.get("content-type")).toBe("text/event-stream");
    let text = "";
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
      text += piece;
      if (text.includes("keep-alive")) break;
    }
    expect(text).toMatch(
      /^id: 4\ndata: \{"jsonrpc":"2.0","id":"r1","result":\{"reused":true\}\}\n\n(: keep-alive\n\n)+$/,
    );
  });
});

describe("HTTP+JSON", () => {
  it.each([
    ["GET", "/tasks/urn:uuid:1?history_length=2", "getTask", { id: "urn:uuid:1", historyLength: 2 }],
    ["GET", "/tasks/t1:subscribe", "subscribeToTask", { id: "t1" }],
    ["POST", "/tasks/t1:subscribe", "subscribeToTask", { id: "t1" }],
    ["POST", "/acme/tasks/t1:cancel", "cancelTask", { tenant: "acme", id: "t1" }],
    ["GET", "/v1/tasks/t1?A2A-Version=1.0", "getTask", { tenant: "v1", id: "t1" }],
    ["GET", "/v1/tasks/t1", "getTask", { id: "t1" }],
    [
      "GET",
      "/tasks/?includeArtifacts=True&status=2&pageToken=",
      "listTasks",
      { includeArtifacts: true, status: "TASK_STATE_WORKING" },
    ],
    [
      "GET",
      "/tasks?statusTimestampAfter=2027-01-01T01:00:00+01:00",
      "listTasks",
      { statusTimestampAfter: "2027-01-01T00:00:00.000Z" },
    ],
  ])("routes %s %s", async (method, path, operation, request) => {
    const { url, calls } = await startScripted(() => Promise.reject(new A2AError("TASK_NOT_FOUND", "None.")));
    const { headers } = await fetch(`${url}/rest${path}`, { method });
    expect(headers.get("cache-control")).toBe(method === "GET" ? "no-store" : null);
    expect(calls).toEqual([{ operation, request, call: expect.anything() }]);
  });

  it.each([
    ["GET", "/tasks/t1:cancel", undefined, 405],
    ["PUT", "/tasks/t1/pushNotificationConfigs", undefined, 405],
    ["GET", "/nothing", undefined, 404],
    ["GET", "/tasks/%ff", undefined, 400],
    ["GET", "/tasks?pageSize=many", undefined, 400],
    ["GET", "/tasks?pageSize=1&page_size=2", undefined, 400],
    ["GET", "/tasks/t1?id=t2", undefined, 400],
    ["POST", "/acme/message:send", { tenant: "other", message: MESSAGE }, 400],
    ["POST", "/tasks/t1/pushNotificationConfigs", { task_id: "t2", url: "https://a.example" }, 400],
  ])("refuses %s %s", async (method, path, body, code) => {
    const { url, calls } = await startScripted(() => TASK);
    const response = await fetch(`${url}/rest${path}`, {
      method,
      body: JSON.stringify(body),
      headers: { "content-type": "application/json" },
    });
    expect([response.status, response.headers.has("allow"), calls]).toEqual([code, code === 405, []]);
    expect((await response.json()).error).toMatchObject({ code, status: expect.any(String) });
  });

  it("answers in A2A's media type only when the caller mentions it", async () => {
    const { url } = await startScripted(() => ({ task: TASK }));
    const typeFor = async (headers) =>
      (await post(url + SENDS[1][0], SENDS[1][1], headers)).headers.get("content-type");
    expect(await typeFor({})).toBe("application/json");
    expect(await typeFor({ "content-type": "application/a2a+json; charset=utf-8" })).toBe(
      "application/a2a+json",
    );
    expect(await typeFor({ accept: "application/a2a+json" })).toBe("application/a2a+json");
  });

  it.each(["", ".", ".."])("does not let the id %j address another resource", async (id) => {
    const { url } = await startScripted(() => TASK);
    expect(await failureOf(dial(wire("HTTP+JSON"), url)("getTask", { id }))).toMatchObject({
      field: "id",
      unsent: true,
    });
  });
});

describe.each(SENDS)("POST %s", (path, body) => {
  const small = { limits: { ...REQUEST_LIMITS, bytes: 2000 } };

  it.each(["text/plain", "application/x-www-form-urlencoded", "text/plain; application/json", undefined])(
    "refuses a body of type %s",
    async (type) => {
      const { url, calls } = await startScripted(() => ({ task: TASK }));
      const response = await fetch(url + path, {
        method: "POST",
        body: new Blob([JSON.stringify(body)], { type }),
      });
      expect(await response.text()).toContain("CONTENT_TYPE_NOT_SUPPORTED");
      expect(calls).toEqual([]);
    },
  );

  it("reads gzip, within the limit", async () => {
    const { url, calls } = await startScripted(() => ({ task: TASK }), small);
    const send = (bytes, encoding = "gzip") => post(url + path, bytes, { "content-encoding": encoding });
    const text = JSON.stringify(body);
    expect((await send(gzipSync(text))).status).toBe(200);
    expect((await send(gzipSync(text + " ".repeat(100_000)))).status).toBe(413);
    expect(await (await send(text)).text()).toContain("PARSE_ERROR");
    expect(await (await send(text, "br")).text()).toContain("request.compression");
    expect(calls.map(({ call }) => call.bytes)).toEqual([text.length]);
  });

  it.each([
    ["a stranger", { identify: () => Promise.reject(new A2AError("UNAUTHENTICATED", "Who?")) }, {}, 401],
    ["a declared size past the limit", small, { "content-length": 1e9 }, 413],
    ["a chunked body past the limit", small, {}, 413],
  ])("refuses %s without waiting for the body to end", async (_, overrides, headers, status) => {
    const { url } = await startScripted(() => ({ task: TASK }), overrides);
    const request = httpRequest(url + path, {
      method: "POST",
      headers: { "content-type": "application/json", ...headers },
    });
    request.on("error", () => {}).write(" ".repeat(3000));
    const [response] = await once(request, "response");
    expect(response.statusCode).toBe(status);
    request.destroy();
  });
});

describe.each(["JSONRPC", "HTTP+JSON"])("%s", (binding) => {
  it("carries an API key in the query", async () => {
    const { url, calls } = await startScripted(() => TASK);
    const shown = [];
    const invoke = dial(wire(binding), url, { onWire: (_, text) => shown.push(text) });
    await invoke("getTask", { id: "t1", historyLength: 1 }, { parameters: { "?Api-Key": "hunter&2 é" } });
    expect(calls[0]).toMatchObject({
      request: { historyLength: 1 },
      call: { parameters: { "?Api-Key": "hunter&2 é" } },
    });
    expect(shown.join()).not.toContain("hunter");
  });
});

it("serves JSON and events over HTTP/2", async () => {
  const { url, calls } = await startScripted((_, call, operation) =>
    operation === "getTask" ? TASK : heldOpen(call),
  );
  const session = connectHttp2(url);
  onTestFinished(() => session.destroy());
  const unary = session
    .request({ ":method": "POST", ":path": "/jsonrpc", "content-type": "application/json" })
    .end(JSON.stringify(GET_TASK));
  expect(JSON.parse(Buffer.concat(await unary.toArray())).result).toEqual(TASK);
  expect(calls[0].call.parameters.host).toBe(new URL(url).host);
  expect(calls[0].call.signal.aborted).toBe(false);

  const stream = session.request({ ":path": "/rest/tasks/t1:subscribe" });
  expect(String((await once(stream, "data"))[0])).toBe(`data: ${JSON.stringify({ task: TASK })}\n\n`);
  stream.destroy();
  await eventually(() => calls[1].call.signal.aborted).toBe(true);
});
