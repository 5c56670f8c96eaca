// The pairs of binding and version that every contract test runs over. A new binding joins here.
import { onTestFinished } from "vitest";
import { STANDARD_CLIENTS, STANDARD_SERVERS } from "../../../src/bindings/standard.ts";
import { webSocketClient } from "../../../src/bindings/websocket/client.ts";
import { createWebSocketServer } from "../../../src/bindings/websocket/server.ts";
import { websocketSettings } from "../../../src/bindings/websocket/settings.ts";
import { Egress } from "../../../src/egress/egress.ts";
import { REQUEST_LIMITS } from "../../../src/protocol/limits.ts";

export const SERVERS = [...STANDARD_SERVERS, createWebSocketServer(websocketSettings.parse(true))];

export const WIRES = [...STANDARD_CLIENTS, webSocketClient].flatMap((client) =>
  client.versions.map((version) => ({
    binding: client.name,
    version,
    client,
    server: SERVERS.find(({ name }) => name === client.name),
  })),
);

export const STANDARD_WIRES = WIRES.filter(({ client }) => STANDARD_CLIENTS.includes(client));

export function wire(binding, version = "1.0") {
  return WIRES.find((each) => each.binding === binding && each.version === version);
}

/** The client half, aimed at the agent whose base URL is given. It is closed after the test. */
export function dial({ client, server, version }, base, target = {}) {
  const address = server.address(new URL(base), "agent");
  const url = new URL(address.includes("://") ? address : `${new URL(base).protocol}//${address}`);
  const egress = new Egress({ allow: { origins: [url.href] }, tls: target.tls });
  const transport = client.open({
    url,
    version,
    egress,
    limits: REQUEST_LIMITS,
    legacyFileBytes: "raw",
    ...target,
  });
  const close = async () => {
    await transport.close();
    await egress.close();
  };
  onTestFinished(close);
  const invoke = (operation, request, call = {}) =>
    transport.invoke(operation, request, { parameters: {}, replyParameters: {}, ...call });
  return Object.assign(invoke, { close });
}

export async function itemsOf(stream) {
  const items = [];
  for await (const batch of await stream) items.push(...batch);
  return items;
}

export async function eventsOf(stream) {
  return (await itemsOf(stream)).map(({ event }) => event);
}

/** The error that a call must fail with. */
export function failureOf(promise) {
  return promise.then(
    (result) => Promise.reject(new Error(`The call succeeded with ${JSON.stringify(result)}`)),
    (error) => error,
  );
}
