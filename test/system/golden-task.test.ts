// One task means the same over all five bindings, and through the gateway whichever two of them it joins.
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { resultHash } from "../../src/check/normalise.ts";
import { demoCard } from "../../src/demo-agent.ts";
import { startGateway } from "../../src/gateway/gateway.ts";
import { artifact, completed, connect, working } from "../../src/index.ts";
import { toJsonText } from "../../src/protocol/codec/json-writer.ts";
import * as schemas from "../../src/protocol/generated/a2a-schema.ts";
import { serveAgent, TEST_SETTINGS } from "../support/agent.ts";
import { noise, png } from "../support/files.ts";
import { startMosquitto } from "../support/mosquitto.ts";

const BINDINGS = ["jsonrpc", "rest", "grpc", "websocket", "mqtt"];

const PARTS = [
  { text: "héllo\n\u2028🌍", mediaType: "text/markdown", metadata: { empty: "", none: null, zero: 0 } },
  { text: "" },
  { raw: png(), mediaType: "image/png", filename: "dot.png" },
  // Several MQTT frames.
  { raw: noise(100_000), mediaType: "application/octet-stream" },
  { data: { list: [], object: {}, no: false, half: 0.5, large: Number.MAX_SAFE_INTEGER, nested: [[null]] } },
  { data: [1, "two"] },
];
const METADATA = { blank: "", nothing: null };

async function* agent({ message }) {
  yield working("Copying");
  yield artifact(message.parts, { name: "Copy", metadata: message.metadata });
  return completed("Copied");
}

const running = [];
let direct = null;
let gateway = null;
let golden = "";

/** Quicker than comparing byte by byte. */
function textOf(parts) {
  return parts.map((part) => toJsonText(schemas.Part, part)).join("\n");
}

/** The hash of the task as it is returned, as it is streamed, and as it is read again. */
async function hashesOver(binding, url) {
  const client = await connect(url, { binding });
  try {
    const { task } = await client.send(PARTS, { metadata: METADATA });
    expect(textOf(task.artifacts[0].parts)).toBe(textOf(PARTS));
    const streamed = await client.stream(PARTS, { metadata: METADATA }).reply();
    const read = await Promise.all([task, streamed.task].map(({ id }) => client.getTask({ id })));
    expect(textOf(streamed.parts)).toBe(textOf(PARTS));
    return [task, ...read].map(resultHash);
  } finally {
    await client.close();
  }
}

beforeAll(async () => {
  const broker = await startMosquitto();
  running.push(broker);
  const experimental = { websocket: true, mqtt: { url: broker.url } };
  direct = await serveAgent({ card: { ...demoCard, name: "golden" }, agent, ...experimental });
  running.push(direct);
  const agents = Object.fromEntries(
    BINDINGS.map((binding) => [`over-${binding}`, { url: direct.url, binding }]),
  );
  gateway = await startGateway({ ...TEST_SETTINGS, store: "memory", ...experimental, agents });
  running.push(gateway);
  [golden] = await hashesOver("jsonrpc", direct.url);
});

afterAll(async () => {
  for (const program of running.reverse()) await program.close();
});

it("has a hash that a lost empty value would change", async () => {
  const client = await connect(direct.url);
  const { task } = await client.send(PARTS, { metadata: { nothing: null } });
  await client.close();
  expect(resultHash(task)).not.toBe(golden);
});

describe.each(BINDINGS)("a caller over %s", (binding) => {
  it("gets the golden hash from the agent", async () => {
    expect(await hashesOver(binding, direct.url)).toEqual([golden, golden, golden]);
  });

  it.each(BINDINGS)("gets it through a gateway that reaches the agent over %s", async (upstream) => {
    expect(await hashesOver(binding, `${gateway.url}/over-${upstream}`)).toEqual([golden, golden, golden]);
  });
});
