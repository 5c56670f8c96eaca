import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import express from "express";
import Fastify from "fastify";
import { Hono } from "hono";
import { describe, expect, onTestFinished, test } from "vitest";
import { demoAgent, demoCard } from "../../src/demo-agent.ts";
import { createHandler, type Handler, type HandlerOptions } from "../../src/server/handler.ts";
import {
  as,
  caller,
  cardAt,
  eventsOf,
  http,
  keysFor,
  message,
  PATIENTLY,
  pausing,
  refusalOf,
  rpc,
} from "./support.ts";

const base = {
  card: demoCard,
  agent: demoAgent,
  store: "memory",
  logLevel: "silent",
  timeouts: { drain: 1 },
} as const;

/** Each mounts the handler at /a2a, in an application that also answers POST /own with its JSON body. */
const FRAMEWORKS: Record<string, (handler: Handler) => RequestListener | Promise<RequestListener>> = {
  Express: (handler) =>
    express()
      .use("/a2a", handler.node)
      .post("/own", express.json(), (request, response) => response.json(request.body)),
  "Express, at the root and after its JSON parser": (handler) =>
    express()
      .use(express.json({ limit: "10mb" }), handler.node)
      .post("/own", (request, response) => response.json(request.body)),
  async Fastify(handler) {
    const app = Fastify()
      .register(handler.fastify, { prefix: "/a2a" })
      .post("/own", async (request) => request.body);
    await app.ready();
    return app.routing;
  },
  Hono(handler) {
    const app = new Hono()
      .all("/a2a/*", (context) => handler.fetch(context.req.raw))
      .post("/own", async (context) => context.json(await context.req.json()));
    return getRequestListener(app.fetch, { overrideGlobalObjects: false });
  },
};

describe.each(Object.entries(FRAMEWORKS))("mounted in %s", (_, mount) => {
  async function start(options: Partial<HandlerOptions> = {}) {
    const server = createServer();
    await once(server.listen(0, "127.0.0.1"), "listening");
    const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    const url = `${origin}/a2a`;
    const handler = await createHandler({
      ...base,
      publicUrl: url,
      auth: { apiKeys: keysFor("ada") },
      ...options,
    });
    server.on("request", await mount(handler));
    onTestFinished(() => handler.close().then(() => server.close().closeAllConnections()));
    return { url, origin };
  }

  test("serves a card of the HTTP bindings, guards its own paths and leaves the rest alone", async () => {
    const { url, origin } = await start();
    expect((await cardAt(url)).supportedInterfaces).toMatchObject([
      { url: `${url}/jsonrpc` },
      { url: `${url}/rest` },
    ]);
    expect((await rpc(url)).status).toBe(401);
    expect((await rpc(url, { ...as("ada"), origin: "https://other.example" })).status).toBe(403);
    expect((await rpc(url, { ...as("ada"), host: "rebound.example" })).status).toBe(403);
    expect((await rpc(url, { ...as("ada"), origin })).status).toBe(200);
    const headers = { origin: "https://other.example", "content-type": "application/json" };
    expect((await http(`${origin}/own`, { method: "POST", headers }, '{"a":1}')).text).toBe('{"a":1}');
  });

  describe.each(["JSONRPC", "HTTP+JSON"])("%s", (binding) => {
    test("carries a request larger than the framework's own limit", async () => {
      const { send, call } = caller((await start()).url, binding, as("ada"));
      const task = await send(message("x".repeat(2_000_000)));
      expect((await call("getTask", { id: task.id })).artifacts?.[0]?.parts[0]?.text).toHaveLength(2_000_000);
      expect((await refusalOf(call("cancelTask", { id: task.id }))).reason).toBe("TASK_NOT_CANCELABLE");
    });

    test("streams events as they come, and notices a reader leaving", async () => {
      const { agent, proceed } = pausing();
      const { call } = caller((await start({ agent, limits: { concurrency: 1 } })).url, binding, as("ada"));
      let id = "";
      for await (const [first] of await call("sendStreamingMessage", message())) {
        id = first?.event.task?.id ?? "";
        break;
      }
      await expect
        .poll(() => call("getTask", { id }), PATIENTLY)
        .toMatchObject({ status: { state: "TASK_STATE_WORKING" } });
      const rest = await call("subscribeToTask", { id });
      proceed();
      expect((await eventsOf(rest)).at(-1)?.statusUpdate?.status.state).toBe("TASK_STATE_COMPLETED");
    });
  });
});

test("fetch can be called on its own, as a Next.js route is", async () => {
  const { fetch, close } = await createHandler({
    ...base,
    publicUrl: "https://app.example/api/a2a",
    anonymous: true,
  });
  onTestFinished(close);
  const headers = { "content-type": "application/json", "a2a-version": "1.0" };
  const init = { method: "POST", headers, body: JSON.stringify(message()) };
  const response = await fetch(new Request("http://localhost:3000/api/a2a/rest/message:send", init));
  expect(await response.json()).toMatchObject({ task: { status: { state: "TASK_STATE_COMPLETED" } } });
  expect((await fetch(new Request("http://localhost:3000/api/a2a/other"))).status).toBe(404);
});

test("where any host name may lead, a rebound page is still known by its Origin", async () => {
  const { fetch, close } = await createHandler({
    ...base,
    publicUrl: "https://app.example",
    anonymous: true,
  });
  onTestFinished(close);
  const statusWith = async (headers = {}) =>
    (await fetch(new Request("http://rebound.example/rest/tasks?A2A-Version=1.0", { headers }))).status;
  expect([await statusWith(), await statusWith({ origin: "http://rebound.example" })]).toEqual([200, 403]);
});

test("needs a word on access, since it cannot see where the application listens", async () => {
  await expect(createHandler({ ...base, publicUrl: "http://localhost:3000" })).rejects.toThrow(
    "auth is required",
  );
});
