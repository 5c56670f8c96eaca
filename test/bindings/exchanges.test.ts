// The HTTP bindings inside other people's servers.
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
import { getRequestListener } from "@hono/node-server";
import express from "express";
import Fastify from "fastify";
import { describe, expect, it } from "vitest";
import { FetchExchange } from "../../src/bindings/http/fetch-exchange.ts";
import { NodeExchange } from "../../src/bindings/http/node-exchange.ts";
import { REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import { eventually } from "./support/eventually.ts";
import {
  chunk,
  heldOpen,
  listening,
  MESSAGE,
  post,
  scriptedBindings,
  streamOf,
  TASK,
} from "./support/scripted.ts";
import { dial, eventsOf, failureOf, wire } from "./support/wires.ts";

const inExpress =
  (...parsers) =>
  (serve) =>
    createServer(
      express().use(...parsers, (request, response) => serve(new NodeExchange(request, response))),
    );

const HOSTS = {
  Express: inExpress(),
  "Express after express.json": inExpress(express.json()),
  "Express after express.raw": inExpress(express.raw({ type: "*/*" })),
  "Express after express.text": inExpress(express.text({ type: "*/*" })),
  async Fastify(serve) {
    const app = Fastify().all("/*", (request, reply) => {
      serve(new NodeExchange(request.raw, reply.hijack().raw, request.body));
    });
    return (await app.ready()).server;
  },
  fetch: (serve) =>
    createServer(
      getRequestListener(
        (request) => {
          const exchange = new FetchExchange(request);
          serve(exchange);
          return exchange.response;
        },
        { overrideGlobalObjects: false },
      ),
    ),
};

function answer({ id, message }, call, operation) {
  if (operation === "sendMessage") return { message };
  if (operation === "getTask") return TASK;
  return id === "open" ? heldOpen(call) : streamOf({ task: TASK }, chunk("é".repeat(100_000)));
}

async function start(host) {
  const { calls, serve } = scriptedBindings(answer, { limits: { ...REQUEST_LIMITS, bytes: 5000 } });
  return { calls, url: await listening(await HOSTS[host](serve)) };
}

describe.each(Object.keys(HOSTS))("in %s", (host) => {
  it.each(["JSONRPC", "HTTP+JSON"])(
    "%s answers, streams, limits and sees its caller leave",
    async (binding) => {
      const { url, calls } = await start(host);
      const invoke = dial(wire(binding), url);
      expect(await invoke("sendMessage", { message: MESSAGE })).toEqual({ message: MESSAGE });
      expect(await invoke("getTask", { id: "t1" })).toEqual(TASK);
      expect(await eventsOf(invoke("subscribeToTask", { id: "t1" }))).toEqual([
        { task: TASK },
        chunk("é".repeat(100_000)),
      ]);
      const large = { message: { ...MESSAGE, parts: [{ text: "x".repeat(6000) }] } };
      expect((await failureOf(invoke("sendMessage", large))).reason).toBe("REQUEST_TOO_LARGE");
      await (await invoke("subscribeToTask", { id: "open" })).return();
      await eventually(() => calls.at(-1).call.signal.aborted).toBe(true);
    },
  );

  it("never lets a rounded number through", async () => {
    const { url, calls } = await start(host);
    const body = JSON.stringify({ message: { ...MESSAGE, parts: [{ data: 1 }] } }).replace(
      ":1}",
      ":9007199254740993}",
    );
    expect(await (await post(`${url}/rest/message:send`, body)).text()).toContain("number_range");
    expect(calls).toEqual([]);
  });
});

it("does not inflate a body that a parser has inflated", async () => {
  const { url } = await start("Express after express.json");
  const response = await post(`${url}/rest/message:send`, gzipSync(JSON.stringify({ message: MESSAGE })), {
    "content-encoding": "gzip",
  });
  expect(await response.json()).toEqual({ message: MESSAGE });
});
