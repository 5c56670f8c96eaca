import { randomUUID } from "node:crypto";
import { connectAsync } from "mqtt";
import { expect, onTestFinished } from "vitest";
import { mqttClient } from "../../../src/bindings/mqtt/client.ts";
import { createMqttServer } from "../../../src/bindings/mqtt/server.ts";
import { mqttSettings } from "../../../src/bindings/mqtt/settings.ts";
import { demoCard } from "../../../src/demo-agent.ts";
import { Egress } from "../../../src/egress/egress.ts";
import { REQUEST_LIMITS } from "../../../src/protocol/limits.ts";
import { SILENT } from "../../../src/protocol/logger.ts";
import { describe } from "../../../src/server/card/describe.ts";
import { startAgent } from "../../support/agent.ts";
import { startMosquitto } from "../../support/mosquitto.ts";

export const REQUESTS = "$a2a/v1/request/default/default/echo";
export const DISCOVERY = "$a2a/v1/discovery/default/default/echo";
export const REPLIES = "$a2a/v1/reply/default/default/tester/1";

export function until(read) {
  return expect.poll(read, { timeout: 30_000, interval: 10 });
}

export async function startBroker(options = {}) {
  const broker = await startMosquitto(options);
  onTestFinished(() => broker.close());
  return broker;
}

export function addressOn({ url }) {
  return `${url.replace("http", "mqtt")}/default/default/echo`;
}

/** The server half in front of a bare endpoint. */
export async function attach({ url }, endpoint, name = "echo") {
  const card = async () => describe(demoCard, {});
  const server = createMqttServer(mqttSettings.parse({ url }));
  onTestFinished(await server.attach({ name, endpoint, card, logger: SILENT }));
}

/** A whole agent named echo, the demo's unless `options` say otherwise. */
export function startEcho({ url }, options = {}) {
  const mqtt = { url: url.replace("http", "mqtt"), ...options.mqtt };
  return startAgent({ ...options, card: { ...demoCard, name: "echo", ...options.card }, mqtt });
}

/** The client half alone: one attempt, and no healing. */
export function dialEcho(broker, target = {}) {
  const url = new URL(addressOn(broker));
  const egress = new Egress({ allow: { origins: [url.href] } });
  const transport = mqttClient.open({ url, version: "1.0", egress, limits: REQUEST_LIMITS, ...target });
  onTestFinished(() => transport.close());
  return (operation, request, call = {}) =>
    transport.invoke(operation, request, { parameters: {}, replyParameters: {}, ...call });
}

export function message(text, more = {}) {
  return { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], ...more };
}

export function rpc(method, params, more = {}) {
  return JSON.stringify({ jsonrpc: "2.0", id: 1, method, params, ...more });
}

/** A plain MQTT client, which keeps all that it hears. */
export async function listen({ url }, filters, onMessage = (_heard, _client) => {}) {
  const client = await connectAsync(url, { protocolVersion: 5, reconnectPeriod: 0 });
  onTestFinished(() => client.endAsync(true));
  const heard = [];
  client.on("error", () => {});
  client.on("message", (topic, payload, { properties = {} }) => {
    const user = { ...properties.userProperties };
    heard.push({ topic, payload, properties, user, correlation: properties.correlationData?.toString() });
    onMessage(heard.at(-1), client);
  });
  await client.subscribeAsync(filters, { qos: 1 });
  return { client, heard };
}

/** A caller that writes its messages by hand. */
export async function startRawCaller(broker) {
  const { client, heard } = await listen(broker, REPLIES);
  const publish = async (payload, userProperties = undefined, { topic = REQUESTS, ...more } = {}) => {
    const properties = {
      responseTopic: REPLIES,
      correlationData: Buffer.from(randomUUID()),
      userProperties,
      ...more,
    };
    await client.publishAsync(topic, payload, { qos: 1, properties });
    return () => heard.filter(({ correlation }) => correlation === properties.correlationData?.toString());
  };
  /** Gives the JSON-RPC responses, up to the first that is an error or satisfies `isLast`. */
  const ask = async (payload, userProperties = undefined, isLast = (_result) => true) => {
    const replies = await publish(payload, userProperties);
    const responses = () =>
      replies().flatMap(({ payload }) => (payload.length > 0 ? JSON.parse(payload) : []));
    await until(() => responses().some(({ error, result }) => error || isLast(result))).toBe(true);
    return responses();
  };
  return { client, heard, publish, ask };
}

export function frame(kind, seq, more = {}) {
  return { "mqtt-frame": kind, "mqtt-seq": String(seq), ...more };
}

export const FIRST_FRAME = frame("data", 0, { "mqtt-wire": "1", "a2a-version": "1.0" });

export function ruleOf({ error }) {
  return error.data[0].metadata?.rule;
}

export function isSettled({ task, statusUpdate }) {
  return /COMPLETED|REQUIRED|CANCELED|FAILED/.test((task ?? statusUpdate)?.status.state);
}
