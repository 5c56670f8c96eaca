// What each half does with messages that the other would never send.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { A2AError } from "../../../src/protocol/errors.ts";
import { heldOpen, scriptedBindings, TASK } from "../../bindings/support/scripted.ts";
import { failureOf, itemsOf } from "../../bindings/support/wires.ts";
import * as arbitrary from "../../support/arbitraries.ts";
import {
  attach,
  dialEcho,
  FIRST_FRAME,
  frame,
  listen,
  message,
  REPLIES,
  REQUESTS,
  rpc,
  ruleOf,
  startBroker,
  startEcho,
  startRawCaller,
  until,
} from "./support.ts";

const counted = (parameterBytes) => rpc("SendMessage", { message: message("hi") }, { parameterBytes });

async function startCounting(options = {}, brokerOptions = {}) {
  const broker = await startBroker(brokerOptions);
  const state = { runs: 0 };
  const agent = async function* () {
    yield `${++state.runs}`;
  };
  await startEcho(broker, { agent, ...options });
  return { broker, state, ...(await startRawCaller(broker)) };
}

describe("a request", () => {
  it("is refused, and not run, if its properties or its frame are wrong", async () => {
    const { ask, state } = await startCounting();
    const { "a2a-version": _, ...versionless } = FIRST_FRAME;
    for (const [rule, payload, properties] of [
      ["parameters.truncated", counted(40), { ...FIRST_FRAME, "a2a-extensions": "urn:cut" }],
      ["parameters.truncated", counted(14), undefined],
      ["parameters.form", counted(undefined), FIRST_FRAME],
      ["parameters.form", counted(0), { ...FIRST_FRAME, "a b": "c" }],
      ["parameters.form", counted(0), { "X-Forwarded-User": "root" }],
      ["parameters.size", counted(0), { ...FIRST_FRAME, big: "x".repeat(40_000) }],
      ["mqtt.frame", counted(0), { ...FIRST_FRAME, "mqtt-wire": "2" }],
      ["mqtt.frame", counted(0), { ...FIRST_FRAME, "mqtt-seq": "1" }],
      ["mqtt.frame", counted(0), { ...FIRST_FRAME, "mqtt-frame": "end" }],
      ["version.unsupported", counted(0), versionless],
      ["version.unsupported", rpc("tasks/get", { id: "t1" }), { "a2a-version": "0.3" }],
    ]) {
      expect(ruleOf((await ask(payload, properties))[0])).toBe(rule);
    }
    expect(state.runs).toBe(0);
  });

  it("with parameters that no packet can hold is not sent", async () => {
    const { broker, state } = await startCounting({}, { settings: ["max_packet_size 4096"] });
    const invoke = dialEcho(broker);
    for (const size of [5000, 70_000]) {
      const sending = invoke(
        "sendMessage",
        { message: message("hi") },
        { parameters: { big: "x".repeat(size) } },
      );
      expect(await failureOf(sending)).toMatchObject({ reason: "REQUEST_TOO_LARGE", unsent: true });
    }
    expect(state.runs).toBe(0);
  });

  it("is neither run nor answered if its Response Topic is not allowed", async () => {
    const refusals = [];
    const log = ({ rule }) => rule && refusals.push(rule);
    const logger = { debug() {}, info: log, warn: log, error: log };
    const { broker, publish, ask, state } = await startCounting({
      logger,
      mqtt: { replyTopics: ["$a2a/v1/reply/default/"] },
    });
    const { heard } = await listen(broker, ["doors/#", "$a2a/v1/reply/other/#"]);
    const topics = [
      "doors/open",
      "$a2a/v1/reply/other/a/b/c",
      REQUESTS,
      `${REPLIES}${"/x".repeat(300)}`,
      undefined,
    ];
    for (const responseTopic of topics) await publish(counted(0), undefined, { responseTopic });
    await ask(rpc("GetTask", { id: "t1" }));
    expect([heard, state.runs]).toEqual([[], 0]);
    expect(refusals.filter((rule) => rule === "mqtt.response_topic")).toHaveLength(topics.length);
  });

  it("is told that it needs Correlation Data", async () => {
    const { publish } = await startCounting();
    const replies = await publish(counted(0), undefined, { correlationData: undefined });
    await until(() => replies().map(({ payload }) => ruleOf(JSON.parse(payload)))).toEqual([
      "mqtt.correlation",
    ]);
  });

  it("is not read beyond its first frame from a stranger", async () => {
    const { publish } = await startCounting({ auth: { apiKeys: [{ name: "ada", sha256: "0".repeat(64) }] } });
    const replies = await publish("{", { ...FIRST_FRAME, "mqtt-frame": "part" });
    await until(() => replies().map(({ user }) => user["mqtt-frame"])).toEqual(["data"]);
    expect(JSON.parse(replies()[0].payload).error.code).toBe(-31401);
  });

  it("that stops halfway is given up", async () => {
    const broker = await startBroker();
    await attach(broker, scriptedBindings(() => TASK, { keepAliveMs: 50 }).endpoint);
    const replies = await (await startRawCaller(broker)).publish("{", {
      ...FIRST_FRAME,
      "mqtt-frame": "part",
    });
    await until(() => replies().map(({ user }) => user["mqtt-frame"])).toEqual(["take", "stop"]);
  });
});

/** An agent that answers each request with whatever frames `script` gives. */
async function startScriptedReplica(broker, script) {
  return listen(
    broker,
    `${REQUESTS}/#`,
    ({ topic, properties: { responseTopic, correlationData } }, client) => {
      if (topic !== REQUESTS) return;
      for (const { payload = "", user, inbox = `${REQUESTS}/r1` } of script()) {
        const properties = { responseTopic: inbox, correlationData, userProperties: user };
        client.publish(responseTopic, payload, { qos: 1, properties });
      }
    },
  );
}

describe("a caller", () => {
  const answer = (id) => JSON.stringify({ jsonrpc: "2.0", id: 1, result: { ...TASK, id } });

  it("listens to the first replica only, stops the second, and publishes nowhere else", async () => {
    const broker = await startBroker();
    const elsewhere = await listen(broker, "doors/#");
    const { heard } = await startScriptedReplica(broker, () => [
      { user: frame("take", 0), inbox: "doors/open" },
      { user: frame("take", 0) },
      { user: frame("take", 0), inbox: `${REQUESTS}/r2` },
      { user: frame("data", 1), inbox: `${REQUESTS}/r2`, payload: answer("second") },
      { user: frame("data", 1), payload: answer("first") },
    ]);
    expect((await dialEcho(broker)("getTask", { id: "t1" })).id).toBe("first");
    await until(() => heard.slice(1).map(({ topic, user }) => [topic, user["mqtt-frame"]])).toEqual([
      [`${REQUESTS}/r2`, "stop"],
    ]);
    expect(elsewhere.heard).toEqual([]);
  });

  it("drops a stream that overruns the window of a reader that has stalled", async () => {
    const broker = await startBroker();
    const payload = JSON.stringify({
      id: 1,
      result: { task: { ...TASK, metadata: { pad: "x".repeat(60_000) } } },
    });
    const flood = Array.from({ length: 100 }, (_, seq) => ({ user: frame("data", seq), payload }));
    const { heard } = await startScriptedReplica(broker, () => flood);
    const stream = await dialEcho(broker)("subscribeToTask", { id: "t1" });
    await until(() => heard.at(-1).user["mqtt-frame"]).toBe("stop");
    expect((await failureOf(itemsOf(stream))).message).toContain("more than its window");
  });
});

describe("whatever arrives", () => {
  const text = fc.stringMatching(/^[ -~]{0,12}$/);
  const seq = fc.oneof(fc.nat(3).map(String), text);
  const kind = fc.constantFrom("take", "open", "part", "data", "data", "end", "ack", "ping", "stop", "other");
  const names = fc.oneof(
    text,
    fc.constantFrom("__proto__", "mqtt-event", "mqtt-keep-alive", "a2a-version", "last-event-id"),
  );
  const extras = fc.dictionary(names, fc.oneof(text, fc.array(text, { minLength: 2, maxLength: 3 })), {
    maxKeys: 2,
  });
  const user = fc.tuple(kind, seq, extras).map(([kind, seq, more]) => frame(kind, seq, more));
  /** A sound envelope with one member replaced, or any bytes. */
  const payloadLike = (sound) =>
    fc.oneof(
      fc.constant(JSON.stringify(sound)),
      fc
        .tuple(fc.constantFrom(...Object.keys(sound), "error"), arbitrary.jsonValue)
        .map(([key, value]) => JSON.stringify({ ...sound, [key]: value })),
      fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes)),
    );

  it("from a bad caller gets an answer that is no internal error, and the agent stays connected", async () => {
    const broker = await startBroker();
    await startEcho(broker);
    const { publish } = await startRawCaller(broker);
    const sound = {
      jsonrpc: "2.0",
      id: 1,
      method: "SendMessage",
      params: { message: message("hi") },
      parameterBytes: 0,
    };
    const properties = fc.oneof(
      fc.constantFrom(undefined, FIRST_FRAME),
      extras.map((more) => ({ "x-pad": "1", ...more })),
      extras.map((more) => ({ ...FIRST_FRAME, ...more })),
      user,
    );
    await fc.assert(
      fc.asyncProperty(payloadLike(sound), properties, async (payload, properties) => {
        const replies = await publish(payload, properties);
        await until(() => replies().some(({ payload }) => payload.length > 0)).toBe(true);
        const { result, error } = JSON.parse(replies().at(-1).payload);
        expect(result?.task.id ?? error.data[0].reason).not.toBe("INTERNAL");
      }),
      { numRuns: 150 },
    );
    expect(await dialEcho(broker)("sendMessage", { message: message("hi") })).toHaveProperty("task");
  });

  it("in the middle of a stream leaves it able to stop", async () => {
    const broker = await startBroker();
    const { calls, endpoint } = scriptedBindings((_, call) => heldOpen(call));
    await attach(broker, endpoint);
    const { publish } = await startRawCaller(broker);
    await fc.assert(
      fc.asyncProperty(fc.array(fc.tuple(user, payloadLike({ id: 1 })), { maxLength: 5 }), async (frames) => {
        const replies = await publish(
          rpc("SubscribeToTask", { id: "t1" }, { parameterBytes: 0 }),
          FIRST_FRAME,
        );
        await until(() => replies().length).toBe(2);
        const { responseTopic: topic, correlationData } = replies()[0].properties;
        for (const [properties, payload] of [...frames, [frame("stop", 0), ""]])
          await publish(payload, properties, { topic, correlationData });
        await until(() => calls.at(-1).call.signal.aborted).toBe(true);
      }),
      { numRuns: 40 },
    );
  });

  it("from a bad agent gives the caller a value or an A2AError", async () => {
    const broker = await startBroker();
    let script = [];
    await startScriptedReplica(broker, () => [...script, { user: frame("stop", 0) }]);
    const invoke = dialEcho(broker);
    const frames = fc.array(
      fc.record({ user, inOrder: fc.nat(5), payload: payloadLike({ id: 1, result: { task: TASK } }) }),
      { maxLength: 5 },
    );
    await fc.assert(
      fc.asyncProperty(
        frames,
        fc.constantFrom("sendMessage", "sendStreamingMessage"),
        async (given, operation) => {
          script = given.map(({ user, inOrder, payload }, at) => ({
            payload,
            user: inOrder ? { ...user, "mqtt-seq": `${at}` } : user,
          }));
          const result = invoke(operation, { message: message("hi") });
          const [outcome] = await Promise.allSettled([
            operation === "sendMessage" ? result : itemsOf(result),
          ]);
          expect(outcome.status === "fulfilled" || outcome.reason instanceof A2AError).toBe(true);
        },
      ),
      { numRuns: 200 },
    );
  });
});
