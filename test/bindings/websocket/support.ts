// Callers and servers that speak raw frames, as another implementation would.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { WEBSOCKET } from "../../../src/bindings/websocket/settings.ts";
import { connect } from "../../../src/client/connect.ts";
import { listening } from "../support/scripted.ts";
import { wire } from "../support/wires.ts";

export const WIRE = wire(WEBSOCKET);

export function reasonOf({ error }) {
  return error?.data[0].reason;
}

export function ruleOf({ error }) {
  return error?.data[0].metadata.rule;
}

function open(base, { query = "", headers = {}, protocols = "a2a.v1", ...options }) {
  const version = query ? {} : { "a2a-version": "1.0" };
  const url = `${base.replace("http", "ws")}/ws${query}`;
  const socket = new WebSocket(url, protocols, { ...options, headers: { ...version, ...headers } });
  onTestFinished(() => socket.terminate());
  return socket.on("error", () => {});
}

/** Given a `query`, it sends no version header, like a browser. */
export async function rawCaller(base, options = {}) {
  const socket = open(base, options);
  const received = [];
  socket.on("message", (data) => received.push(JSON.parse(data)));
  const closed = new Promise((resolve) => socket.once("close", resolve));
  await once(socket, "open");
  let lastId = 0;
  const send = (message) => socket.send(JSON.stringify({ jsonrpc: "2.0", ...message }));
  const first = async (matches) => {
    while (!received.some(matches)) await once(socket, "message");
    return received.find(matches);
  };
  const ask = (method, params, members = {}) => {
    const request = { id: `r${++lastId}`, method, params, ...members };
    send(request);
    return first(({ id }) => id === request.id);
  };
  const notified = (name) => first(({ method }) => method === name);
  return { socket, received, closed, send, first, ask, notified };
}

export async function refusedHandshake(base, options = {}) {
  const [, response] = await once(open(base, options), "unexpected-response");
  const { error } = await json(response);
  return { status: response.statusCode, headers: response.headers, rule: error.details[0].metadata.rule };
}

/** A server that knows the specification and none of Parley's additions. */
export async function startPeer(onMessage, options = {}) {
  const server = createServer();
  const connections = [];
  new WebSocketServer({ server, ...options }).on("connection", (socket, request) => {
    const send = (message) => socket.send(JSON.stringify({ jsonrpc: "2.0", ...message }));
    const connection = { socket, send, url: request.url, headers: request.headers, received: [] };
    connections.push(connection);
    socket.on("error", () => {});
    socket.on("message", (data) => {
      const message = JSON.parse(data);
      connection.received.push(message);
      onMessage(message, connection);
    });
  });
  return { url: await listening(server), connections };
}

export async function connected(source, options = {}) {
  const client = await connect(source, { binding: "websocket", ...options });
  onTestFinished(() => client.close());
  return client;
}

/** Bearer tokens of the form `<name>:<expiry in epoch milliseconds>`, unless they are in `revoked`. */
export function expiringTokens() {
  const revoked = new Set();
  const authenticate = ({ parameters: { authorization = "" } }) => {
    const [, token, principal, expiresAt] = /^Bearer ((\w+):(\d+))$/.exec(authorization) ?? [];
    return token && !revoked.has(token) ? { principal, expiresAt: Number(expiresAt) } : undefined;
  };
  return {
    auth: { custom: { scheme: { httpAuthSecurityScheme: { scheme: "Bearer" } }, authenticate } },
    token: (name, lifeMs = 3_600_000) => `${name}:${Date.now() + lifeMs}`,
    revoked,
  };
}
