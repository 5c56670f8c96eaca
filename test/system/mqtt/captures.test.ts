// The captures in docs/mqtt.md are what really crosses a broker. A failure here prints the new text.
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { WIRE_VERSION } from "../../../src/bindings/mqtt/frames.ts";
import { MQTT } from "../../../src/bindings/mqtt/settings.ts";
import { itemsOf } from "../../bindings/support/wires.ts";
import { keysFor, pausing } from "../../server/support.ts";
import { inProject } from "../../support/project-root.ts";
import {
  dialEcho,
  isSettled,
  listen,
  message,
  rpc,
  startBroker,
  startEcho,
  startRawCaller,
  until,
} from "./support.ts";

const PAGE = readFileSync(inProject("docs", "mqtt.md"), "utf8");
const REQUEST = { message: message("hi", { messageId: "m1" }), configuration: { historyLength: 0 } };

function documented(title) {
  return /```text\n(.*?)\n```/s.exec(PAGE.slice(PAGE.indexOf(`### ${title}`)))?.[1];
}

/** Notes every message of a call, with ids and times made the same from run to run. */
async function record(broker) {
  const { heard } = await listen(broker, ["$a2a/v1/request/#", "$a2a/v1/reply/#"]);
  return async (count) => {
    await until(() => heard.length).toBe(count);
    const ids = [];
    const nameOf = (id) => `id${ids.indexOf(id) + 1 || ids.push(id)}`;
    const lines = heard.flatMap(({ topic, properties, user, correlation, payload }) => [
      `${topic.includes("/request/") ? ">" : "<"} ${topic}`,
      `  correlation=${correlation}${properties.responseTopic ? ` response=${properties.responseTopic}` : ""}`,
      `  ${Object.entries(user)
        .map((pair) => pair.join("="))
        .join(" ")}`,
      `  ${payload}`,
    ]);
    return lines
      .filter((line) => line.trim())
      .join("\n")
      .replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{24}/g, nameOf)
      .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "2030-01-01T00:00:00.000Z");
  };
}

it("shows a stream", async () => {
  const broker = await startBroker();
  await startEcho(broker, { auth: { apiKeys: keysFor("my-key") } });
  const capture = await record(broker);
  await itemsOf(dialEcho(broker)("sendStreamingMessage", REQUEST, { parameters: { "x-api-key": "my-key" } }));
  expect(await capture(7)).toBe(documented("A stream"));
});

it("shows a stream that is resumed and stopped", async () => {
  const broker = await startBroker();
  await startEcho(broker, { agent: pausing().agent });
  const invoke = dialEcho(broker);
  const { task } = await invoke("sendMessage", { ...REQUEST, configuration: { returnImmediately: true } });
  await until(async () => (await invoke("getTask", { id: task.id })).artifacts?.length).toBe(1);
  const [{ sequence }] = (await (await invoke("subscribeToTask", { id: task.id })).next()).value;
  const capture = await record(broker);
  const parameters = { "last-event-id": `${sequence}` };
  await (await invoke("subscribeToTask", { id: task.id }, { parameters })).return();
  expect(await capture(4)).toBe(documented("Resuming, and stopping"));
  // The three messages of one more call come after any answer to the stop, and there must be none.
  await invoke("getTask", { id: task.id });
  expect((await capture(7)).match(/mqtt-frame=stop/g)).toHaveLength(1);
});

it("shows the profile's form", async () => {
  const broker = await startBroker();
  await startEcho(broker);
  const { ask } = await startRawCaller(broker);
  const capture = await record(broker);
  const named = { ...REQUEST.message, taskId: "0b5e2f6c-3d1a-4c7e-9f80-6a2b4c8d0e1f" };
  await ask(rpc("SendMessage", { ...REQUEST, message: named }), undefined, isSettled);
  expect(await capture(5)).toBe(documented("A task that the caller names"));
});

it("records the versions in use", () => {
  const { version, dependencies } = JSON.parse(readFileSync(inProject("package.json"), "utf8"));
  for (const fact of [
    MQTT,
    `\`mqtt-wire\` ${WIRE_VERSION}`,
    `\`parley-a2a\` ${version}`,
    `\`mqtt\` ${dependencies.mqtt}`,
  ])
    expect(PAGE).toContain(fact);
});
