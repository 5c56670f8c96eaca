// Servers whose every answer a test dictates. Each stops when its test ends.
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createHttp2Server } from "node:http2";
import { onTestFinished } from "vitest";
import { disclose } from "../../../src/protocol/errors.ts";
import { REQUEST_LIMITS } from "../../../src/protocol/limits.ts";
import { SILENT } from "../../../src/protocol/logger.ts";
import { Listener } from "../../../src/server/listener/listener.ts";
import { serve as serveAgent } from "../../../src/server/serve.ts";
import { hostSettings } from "../../../src/server/settings/host.ts";
import { SERVERS } from "./wires.ts";

export const TASK = { id: "t1", contextId: "c1", status: { state: "TASK_STATE_WORKING" } };
export const MESSAGE = { messageId: "m1", role: "ROLE_USER", parts: [{ text: "hello" }] };

export function chunk(text) {
  const artifact = { artifactId: "a", parts: [{ text }] };
  return { artifactUpdate: { taskId: "t1", contextId: "c1", artifact, append: true } };
}

export function statusUpdate(state) {
  return { statusUpdate: { taskId: "t1", contextId: "c1", status: { state: `TASK_STATE_${state}` } } };
}

export async function* streamOf(...events) {
  for (const event of events) yield [{ event }];
}

/** A stream that sends the task and then stays silent until its reader leaves. */
export async function* heldOpen({ signal }) {
  yield [{ event: { task: TASK } }];
  if (!signal.aborted) await once(signal, "abort");
}

/** The server halves in front of `answer(request, call, operation)`, with no checks between. */
export function scriptedBindings(answer, overrides = {}) {
  const calls = [];
  const endpoint = {
    limits: REQUEST_LIMITS,
    keepAliveMs: 60_000,
    securitySchemes: async () => ({}),
    identify: () => ({ principal: "" }),
    async handle(operation, decode, call) {
      const request = decode();
      calls.push({ operation, request, call });
      return answer(request, call, operation);
    },
    disclose: (error) => disclose(error, SILENT),
    ...overrides,
  };
  const serve = (exchange, upgrade) =>
    SERVERS.some((server) =>
      upgrade ? server.upgrade?.(exchange, upgrade, endpoint) : server.serve?.(exchange, endpoint),
    ) || exchange.respond(404, {});
  return { calls, endpoint, serve };
}

export async function startScripted(answer, overrides = {}) {
  const { calls, serve } = scriptedBindings(answer, overrides);
  const listener = new Listener(hostSettings.parse({ port: 0 }), serve);
  const port = await listener.listen(() => false);
  onTestFinished(() => {
    listener.stopAccepting();
    return listener.close(0);
  });
  return { url: `http://127.0.0.1:${port}`, port, calls };
}

/** A real server that every wire reaches. `_ca` vouches for its certificate, for a wire that has to dial out. */
export function serveOnEveryWire(options, _ca = undefined) {
  return serveAgent({ ...options, websocket: true });
}

export async function listening(server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** Another implementation's server: `reply(response, request, body)` writes whatever it likes. */
export function startHttpPeer(reply) {
  return listening(
    createServer(async (request, response) =>
      reply(response, request, Buffer.concat(await request.toArray()).toString()),
    ),
  );
}

export function startHttp2Peer(onStream, options = {}) {
  return listening(
    createHttp2Server(options).on("stream", (stream, headers) =>
      onStream(stream.on("error", () => {}).resume(), headers),
    ),
  );
}

export function replyWith(status, body, headers = {}) {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  return (response) =>
    response.writeHead(status, { "content-type": "application/json", ...headers }).end(text);
}

export function eventStream(text) {
  return replyWith(200, text, { "content-type": "text/event-stream; charset=utf-8" });
}

export function post(url, body, headers = {}) {
  return fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
  });
}

export async function rpc(url, method, params) {
  return (await post(`${url}/jsonrpc`, { jsonrpc: "2.0", id: 1, method, params })).json();
}
