// What a real network and a real broker do to a call.
import { once } from "node:events";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect, working } from "../../../src/index.ts";
import { MiB } from "../../../src/protocol/limits.ts";
import { chunk, heldOpen, scriptedBindings, TASK } from "../../bindings/support/scripted.ts";
import { eventsOf, failureOf, itemsOf } from "../../bindings/support/wires.ts";
import { startIssuer } from "../../server/issuer.ts";
import { startCuttingProxy } from "../../support/cutting-proxy.ts";
import { noise } from "../../support/files.ts";
import {
  addressOn,
  attach,
  DISCOVERY,
  dialEcho,
  FIRST_FRAME,
  frame,
  listen,
  message,
  REQUESTS,
  rpc,
  startBroker,
  startEcho,
  startRawCaller,
  until,
} from "./support.ts";

async function connectTo(broker, options = {}) {
  const client = await connect(addressOn(broker), options);
  onTestFinished(() => client.close());
  return client;
}

async function proxyTo({ port }) {
  const proxy = await startCuttingProxy(port);
  onTestFinished(() => proxy.close());
  return proxy;
}

/** An agent that says "1", and says "2" once it is let. */
function halting() {
  const state = { runs: 0, proceed: () => {} };
  const gate = new Promise((resolve) => {
    state.proceed = resolve;
  });
  async function* agent() {
    state.runs++;
    yield "1";
    await gate;
    yield "2";
  }
  return Object.assign(state, { agent });
}

describe("content", () => {
  it("keeps empty values", async () => {
    const broker = await startBroker();
    await startEcho(broker);
    const parts = [{ text: "" }, { data: {} }, { data: [], metadata: { a: "", b: null, c: 0, d: false } }];
    const client = await connectTo(broker);
    expect((await client.send(parts)).parts).toEqual(parts);
    const page = await client.listTasks({ contextId: "none" });
    expect(page).toMatchObject({ tasks: [], nextPageToken: "", totalSize: 0 });
  });

  it.each([
    [20 * MiB, []],
    [MiB, ["max_packet_size 2048"]],
  ])("carries a Part of %d bytes both ways, on a broker with %j", async (size, settings) => {
    const broker = await startBroker({ settings });
    await startEcho(broker);
    const raw = noise(size);
    const { parts } = await (await connectTo(broker)).send({ raw, mediaType: "application/octet-stream" });
    expect(raw.equals(parts[0].raw)).toBe(true);
  });

  it("fails at once on a broker that has a limit and does not announce it", async () => {
    const broker = await startBroker({ settings: ["message_size_limit 4096"] });
    await startEcho(broker);
    const invoke = dialEcho(broker);
    const error = await failureOf(invoke("sendMessage", { message: message("x".repeat(8000)) }));
    expect(error.hint).toContain("Maximum Packet Size");
    expect(await invoke("sendMessage", { message: message("small") })).toHaveProperty("task");
  });
});

describe("a stalled reader", () => {
  it("is sent one window, stays alive on pings, and loses nothing", async () => {
    const broker = await startBroker({ settings: ["max_queued_messages 10"] });
    const total = 3000;
    const burst = async function* () {
      yield Array.from({ length: total }, (_, index) => ({ event: chunk(`${index}`) }));
    };
    await attach(broker, scriptedBindings(burst, { keepAliveMs: 500 }).endpoint);
    const { heard } = await listen(broker, "$a2a/v1/reply/#");
    const count = (kind) => heard.filter(({ user }) => user["mqtt-frame"] === kind).length;
    const stream = await dialEcho(broker)("subscribeToTask", { id: "t1" });
    await until(() => count("ping")).toBeGreaterThan(4);
    expect(count("data")).toBeLessThan(total / 2);
    const texts = (await eventsOf(stream)).map(({ artifactUpdate }) => artifactUpdate.artifact.parts[0].text);
    expect(texts).toEqual(Array.from({ length: total }, (_, index) => `${index}`));
  });
});

describe("a caller that has vanished", () => {
  it.each([
    ["in frames, with someone else still subscribed", FIRST_FRAME, false],
    ["in the profile's form", undefined, true],
  ])("has its stream stopped: %s", async (_, properties, disconnects) => {
    const broker = await startBroker();
    const { calls, endpoint } = scriptedBindings((_, call) => heldOpen(call), { keepAliveMs: 100 });
    await attach(broker, endpoint);
    const { ask, client } = await startRawCaller(broker);
    await ask(rpc("SubscribeToTask", { id: "t1" }, { parameterBytes: 0 }), properties);
    if (disconnects) await client.endAsync();
    await until(() => calls[0].call.signal.aborted).toBe(true);
  });
});

describe("a lost connection", () => {
  it.each(["caller", "agent"])("of the %s does not cost a stream an event", async (side) => {
    const broker = await startBroker();
    const proxy = await proxyTo(broker);
    const script = halting();
    const mqtt = { publicUrl: (side === "caller" ? proxy : broker).url.replace("http", "mqtt") };
    await startEcho(side === "agent" ? proxy : broker, { agent: script.agent, mqtt });
    const stream = (await connectTo(side === "caller" ? proxy : broker)).stream("go");
    const texts = [];
    for await (const { artifactUpdate } of stream) {
      if (!artifactUpdate?.artifact.parts[0].text) continue;
      if (texts.push(artifactUpdate.artifact.parts[0].text) > 1) continue;
      proxy.cutAll();
      script.proceed();
    }
    expect([texts, (await stream.reply()).state, script.runs]).toEqual([
      ["1", "2"],
      "TASK_STATE_COMPLETED",
      1,
    ]);
  });

  it("to a broker that restarts is made again by both sides, and the card comes back", async () => {
    const broker = await startBroker();
    const script = halting();
    await startEcho(broker, { agent: script.agent });
    const stream = (await connectTo(broker)).stream("go");
    for await (const { artifactUpdate } of stream) {
      if (artifactUpdate?.artifact.parts[0].text !== "1") continue;
      await broker.stop();
      script.proceed();
      await broker.start();
    }
    expect([(await stream.reply()).text, script.runs]).toEqual(["12", 1]);
    const { heard } = await listen(broker, DISCOVERY);
    await until(() => heard.at(-1)?.user["a2a-status"]).toBe("online");
  });

  it("at start-up does not keep the server from serving, and is made later", async () => {
    const broker = await startBroker();
    await broker.stop();
    const { url } = await startEcho(broker);
    const client = await connect(url);
    onTestFinished(() => client.close());
    expect((await client.send("hi")).text).toBe("hi");
    await broker.start();
    const { heard } = await listen(broker, DISCOVERY);
    await until(() => heard.length).toBe(1);
    expect((await (await connectTo(broker)).send("there")).text).toBe("there");
  });

  it("of an agent that says nothing more is noticed by the caller", async () => {
    const broker = await startBroker();
    await listen(broker, REQUESTS, ({ properties: { responseTopic, correlationData } }, client) => {
      const userProperties = frame("take", 0, { "mqtt-keep-alive": "100" });
      const properties = { responseTopic: `${REQUESTS}/r1`, correlationData, userProperties };
      client.publish(responseTopic, "", { qos: 1, properties });
    });
    const error = await failureOf(dialEcho(broker)("getTask", { id: "t1" }));
    expect([error.rule, error.unsent]).toEqual(["transport.lost", undefined]);
  });
});

describe("duplicates", () => {
  it("of every frame, both ways, change nothing", async () => {
    const broker = await startBroker();
    let runs = 0;
    const agent = async function* ({ message }) {
      runs++;
      yield working();
      for (let count = 0; count < 3; count++) yield message.parts;
    };
    await startEcho(broker, { agent });
    const { heard } = await listen(broker, ["$a2a/v1/reply/#", `${REQUESTS}/#`], (original, client) => {
      const { topic, payload, properties, user } = original;
      const userProperties = { ...user, "mqtt-copy": "1" };
      if (!user["mqtt-copy"])
        client.publish(topic, payload, { qos: 1, properties: { ...properties, userProperties } });
    });
    const text = "x".repeat(600_000);
    const items = await itemsOf(
      dialEcho(broker)("sendStreamingMessage", { message: message(text, { messageId: "1" }) }),
    );
    const texts = items.flatMap(({ event }) => event.artifactUpdate?.artifact.parts[0].text || []);
    expect([texts.length, texts.every((one) => one === text), runs]).toEqual([3, true, 1]);
    expect(items.map(({ sequence }) => sequence - items[0].sequence)).toEqual(items.map((_, at) => at));
    await until(() => heard.filter(({ user }) => user["mqtt-copy"]).length).toBeGreaterThan(40);
  });

  it("are not what two sends with one hand-typed messageId are", async () => {
    const broker = await startBroker();
    await startEcho(broker);
    const invoke = dialEcho(broker);
    const send = async () =>
      (await invoke("sendMessage", { message: message("hi", { messageId: "1" }) })).task.id;
    expect(await send()).not.toBe(await send());
  });
});

it("a dropped frame fails the stream after the events before it", async () => {
  const broker = await startBroker();
  await listen(broker, REQUESTS, ({ properties: { responseTopic, correlationData } }, client) => {
    for (const seq of [0, 2]) {
      const properties = {
        responseTopic: `${REQUESTS}/r1`,
        correlationData,
        userProperties: frame("data", seq),
      };
      client.publish(responseTopic, JSON.stringify({ id: 1, result: { task: TASK } }), {
        qos: 1,
        properties,
      });
    }
  });
  const stream = await dialEcho(broker)("subscribeToTask", { id: "t1" });
  expect((await stream.next()).value).toHaveLength(1);
  expect((await failureOf(stream.next())).message).toContain("dropped a message");
});

it("a fresh token takes the place of an expired one, on the same connection", async () => {
  const broker = await startBroker();
  const issuer = await startIssuer();
  const agent = async function* ({ signal }) {
    yield working();
    await once(signal, "abort");
  };
  await startEcho(broker, { agent, auth: { jwt: [issuer.settings] } });
  const { heard } = await listen(broker, REQUESTS);
  let token = await issuer.bearer();
  const client = await connectTo(broker, { credentials: { bearer: () => token.authorization.slice(7) } });
  const { task } = await client.sendMessage({
    message: message("go"),
    configuration: { returnImmediately: true },
  });
  token = await issuer.bearer({ exp: Date.now() / 1000 - 3600 });
  expect((await failureOf(client.getTask({ id: task.id }))).reason).toBe("UNAUTHENTICATED");
  token = await issuer.bearer({ jti: "fresh" });
  expect((await client.cancelTask({ id: task.id })).status.state).toBe("TASK_STATE_CANCELED");
  await until(() => heard.at(-1).user["a2a-authorization"]).toBe(token.authorization);
  expect(new Set(heard.map(({ properties }) => properties.responseTopic)).size).toBe(1);
});
