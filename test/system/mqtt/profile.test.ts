// Requests in the published profile's own form.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { startGateway } from "../../../src/gateway/gateway.ts";
import { inputRequired, working } from "../../../src/index.ts";
import { expiringTokens } from "../../bindings/websocket/support.ts";
import { as, keysFor } from "../../server/support.ts";
import { startAgent, TEST_SETTINGS } from "../../support/agent.ts";
import { folderWith } from "../../support/cli.ts";
import { python, startProgram } from "../../support/programs.ts";
import { inProject } from "../../support/project-root.ts";
import {
  dialEcho,
  isSettled,
  message,
  rpc,
  ruleOf,
  startBroker,
  startEcho,
  startRawCaller,
  until,
} from "./support.ts";

function asking() {
  const texts = [];
  async function* agent({ text }) {
    texts.push(text);
    if (text === "ask") return inputRequired("Which one?");
    yield working("Thinking");
    yield "You said ";
    yield text;
  }
  return { agent, texts };
}

function send(text, more) {
  return rpc("SendMessage", { message: message(text, more) });
}

function taskIdsIn(responses) {
  return new Set(JSON.stringify(responses).match(/(?<="(?:taskId|task":\{"id)":")[^"]+/g));
}

it("lets the profile's Python client send, stream and follow up through the gateway", async () => {
  const broker = await startBroker();
  const { agent, texts } = asking();
  const { url } = await startAgent({ agent });
  const settings = { ...TEST_SETTINGS, store: "memory", mqtt: { url: broker.url } };
  const gateway = await startGateway({ ...settings, agents: { echo: { url } } });
  onTestFinished(() => gateway.close());
  const client = startProgram([python("mqtt"), inProject("test", "peers", "python", "mqtt_client.py")]);
  onTestFinished(() => client.close());
  const call = async (request) => {
    client.writeLine(JSON.stringify({ port: broker.port, agent: "echo", ...request }));
    return JSON.parse(await client.readLine()).filter(([kind, text]) => text || kind === "terminal");
  };

  const ids = { task_id: randomUUID(), context_id: randomUUID() };
  expect(await call({ text: "ask", ...ids })).toEqual([
    ["submitted", ids.task_id],
    ["input_required", "Which one?"],
  ]);
  expect((await call({ text: "this", ...ids })).slice(-4)).toEqual([
    ["text", "Thinking"],
    ["artifact", "You said "],
    ["artifact", "this"],
    ["terminal", ""],
  ]);
  await call({ text: "unheard", wait: false });
  await until(() => texts).toEqual(["ask", "this", "unheard"]);
  const states = async () =>
    (await gateway.agents[0].store.searchTasks({ limit: 5 })).items.map(({ head }) => head.state);
  await until(states).toEqual(["TASK_STATE_COMPLETED", "TASK_STATE_COMPLETED"]);
});

describe("a task id of the caller's", () => {
  it("is shown in every reply, and is not the id that the agent gave", async () => {
    const broker = await startBroker();
    await startEcho(broker, { agent: asking().agent });
    const { ask } = await startRawCaller(broker);
    const [taskId, contextId] = [randomUUID(), randomUUID()];
    expect(taskIdsIn(await ask(send("ask", { taskId, contextId }), undefined, isSettled))).toEqual(
      new Set([taskId]),
    );
    const [{ result: webhook }] = await ask(
      rpc("CreateTaskPushNotificationConfig", { taskId, url: "https://hooks.invalid/" }),
    );
    await ask(rpc("DeleteTaskPushNotificationConfig", { taskId, id: webhook.id }));
    const [{ result: canceled }] = await ask(rpc("CancelTask", { id: taskId }));
    expect([webhook.taskId, canceled.id, canceled.history[0].taskId]).toEqual([taskId, taskId, taskId]);

    const { tasks } = await dialEcho(broker)("listTasks", { contextId });
    expect(tasks.map(({ id }) => id === taskId)).toEqual([false]);
    expect((await ask(rpc("GetTask", { id: tasks[0].id })))[0].result.id).toBe(tasks[0].id);
    const referring = await ask(
      send("more", { taskId: randomUUID(), referenceTaskIds: [taskId] }),
      undefined,
      isSettled,
    );
    expect(referring.at(-1).error).toBeUndefined();
  });

  it("keeps a retry from running again, though a gateway passes on other credentials with it", async () => {
    const broker = await startBroker();
    const { agent, texts } = asking();
    const { auth, token } = expiringTokens();
    const { url } = await startAgent({ agent, auth });
    const settings = { ...TEST_SETTINGS, store: "memory", mqtt: { url: broker.url } };
    const gateway = await startGateway({ ...settings, agents: { echo: { url } } });
    onTestFinished(() => gateway.close());
    const { ask } = await startRawCaller(broker);
    const taskId = randomUUID();
    const opening = send("ask", { taskId });
    const sendWith = (bearer) => ask(opening, { "a2a-authorization": `Bearer ${bearer}` }, isSettled);

    for (const lifeMs of [3_600_000, 7_200_000])
      expect(taskIdsIn(await sendWith(token("ada", lifeMs)))).toEqual(new Set([taskId]));
    expect(await sendWith(token("bob"))).toMatchObject([{ error: { code: -32001 } }]);
    expect(texts).toEqual(["ask"]);
  });

  it("tells a retry from a follow-up, and outlasts a restart", async () => {
    const broker = await startBroker();
    const { agent, texts } = asking();
    const options = { agent, store: join(folderWith({}), "tasks.db") };
    const before = await startEcho(broker, options);
    const { ask } = await startRawCaller(broker);
    const taskId = randomUUID();
    const opening = send("ask", { taskId, messageId: "1" });
    await ask(opening, undefined, isSettled);
    await before.close();
    await startEcho(broker, options);

    const [retried] = await ask(opening);
    expect(retried.result.task).toMatchObject({ id: taskId, status: { state: "TASK_STATE_INPUT_REQUIRED" } });
    expect((await ask(send("this", { taskId, contextId: "other" })))[0].error.code).toBe(-32602);
    await ask(send("this", { taskId, messageId: "1" }), undefined, ({ statusUpdate }) =>
      isSettled({ statusUpdate }),
    );
    expect((await ask(send("late", { taskId })))[0].error.data[0].reason).toBe("UNSUPPORTED_OPERATION");
    expect(texts).toEqual(["ask", "this"]);
  });

  it("means nothing to anyone else", async () => {
    const broker = await startBroker();
    await startEcho(broker, { auth: { apiKeys: keysFor("ada", "bob") } });
    const { ask } = await startRawCaller(broker);
    const taskId = randomUUID();
    const read = async (name) => (await ask(rpc("GetTask", { id: taskId }), as(name)))[0];
    await ask(send("Ada's", { taskId }), as("ada"), isSettled);
    expect((await read("bob")).error.code).toBe(-32001);
    await ask(send("Bob's", { taskId }), as("bob"), isSettled);
    const texts = [await read("ada"), await read("bob")].map(
      ({ result }) => result.artifacts[0].parts[0].text,
    );
    expect(texts).toEqual(["Ada's", "Bob's"]);
  });

  it("is free again after a refusal, must be generated, and is not taken in frames", async () => {
    const broker = await startBroker();
    await startEcho(broker);
    const { ask } = await startRawCaller(broker);
    const taskId = randomUUID();
    expect(ruleOf((await ask(send("", { taskId, parts: [{ raw: "AQ==" }] })))[0])).toMatch(/^part\./);
    expect((await ask(send("hi", { taskId })))[0].result.task.id).toBe(taskId);
    expect((await ask(send("hi", { taskId: "mine" })))[0].error.code).toBe(-32001);
    const framed = dialEcho(broker)("sendMessage", { message: message("hi", { taskId: randomUUID() }) });
    await expect(framed).rejects.toMatchObject({ reason: "TASK_NOT_FOUND" });
  });

  it("gets one answer from an agent that does not stream", async () => {
    const broker = await startBroker();
    await startEcho(broker, { card: { capabilities: { streaming: false } } });
    const taskId = randomUUID();
    const [{ result }] = await (await startRawCaller(broker)).ask(send("hi", { taskId }));
    expect(result.task).toMatchObject({ id: taskId, status: { state: "TASK_STATE_COMPLETED" } });
  });
});

it("refuses a reply that no packet can hold, and a context that is stated two ways", async () => {
  const broker = await startBroker({ settings: ["max_packet_size 4096"] });
  await startEcho(broker);
  const { task } = await dialEcho(broker)("sendMessage", { message: message("x".repeat(5000)) });
  const { ask } = await startRawCaller(broker);
  expect(ruleOf((await ask(rpc("GetTask", { id: task.id })))[0])).toBe("reply.size");
  expect((await ask(send("hi", { contextId: "a" }), { "a2a-context-id": "b" }))[0].error.code).toBe(-32602);
});
