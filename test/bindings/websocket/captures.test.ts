// The captures in docs/websocket.md are what the real server sends. A failure here prints the new text.
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { WEBSOCKET } from "../../../src/bindings/websocket/settings.ts";
import { keysFor, pausing } from "../../server/support.ts";
import { startAgent } from "../../support/agent.ts";
import { inProject } from "../../support/project-root.ts";
import { rawCaller } from "./support.ts";

const PAGE = readFileSync(inProject("docs", "websocket.md"), "utf8");
const message = { messageId: "m1", role: "ROLE_USER", parts: [{ text: "hi" }] };
const configuration = { historyLength: 0 };

function documented(title) {
  return /```text\n(.*?)\n```/s.exec(PAGE.slice(PAGE.indexOf(`### ${title}`)))[1];
}

/** A caller that notes every message, with ids and times made the same from run to run. */
async function recorded(url, options) {
  const caller = await rawCaller(url, options);
  const lines = [];
  const send = caller.socket.send.bind(caller.socket);
  caller.socket.prependListener("message", (data) => lines.push(`< ${data}`)).send = (text) => {
    lines.push(`> ${text}`);
    send(text);
  };
  const ids = [];
  const nameOf = (id) => `id${ids.indexOf(id) + 1 || ids.push(id)}`;
  const capture = () =>
    lines
      .join("\n")
      .replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, nameOf)
      .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "2030-01-01T00:00:00.000Z");
  return { ...caller, capture };
}

it("shows signing in and a stream", async () => {
  const { url } = await startAgent({ websocket: true, auth: { apiKeys: keysFor("my-key") } });
  const { ask, notified, capture } = await recorded(url, { query: "?A2A-Version=1.0" });
  await ask("GetTask", { id: "t1" });
  await ask("ws/Authenticate", { credentials: { apiKey: "my-key" } });
  await ask("SendStreamingMessage", { message, configuration });
  await notified("ws/StreamEnd");
  expect(capture()).toBe(documented("Signing in, and a stream"));
});

it("shows a resumed stream", async () => {
  const { agent, proceed } = pausing();
  const { url } = await startAgent({ websocket: true, agent });
  const before = await rawCaller(url);
  const { task } = (await before.ask("SendStreamingMessage", { message })).result;
  const { sequence } = await before.first(({ result }) => result?.artifactUpdate);
  before.socket.terminate();

  const { send, notified, capture } = await recorded(url);
  const serviceParams = {
    "a2a-extensions": "urn:parley:extension:resumption:v1",
    "last-event-id": `${sequence}`,
  };
  send({ id: 1, method: "SubscribeToTask", params: { id: task.id }, serviceParams, window: 65_536 });
  await notified("parley/StreamOpen");
  proceed();
  await notified("ws/StreamEnd");
  expect(capture()).toBe(documented("Resuming on a new connection, with a window"));
});

it("records the versions in use", () => {
  const { version, dependencies } = JSON.parse(readFileSync(inProject("package.json"), "utf8"));
  for (const fact of [WEBSOCKET, `\`parley-a2a\` ${version}`, `\`ws\` ${dependencies.ws}`])
    expect(PAGE).toContain(fact);
});
