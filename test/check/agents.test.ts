// The check must be right about agents of every kind, and leave them as it found them.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { TaskState } from "@a2a-js/sdk";
import { InMemoryTaskStore } from "@a2a-js/sdk/server";
import { expect, onTestFinished, test } from "vitest";

import { demoCard } from "../../src/demo-agent.ts";
import {
  A2AError,
  type AgentContext,
  type CheckProgress,
  checkAgent,
  connect,
  discover,
  inputRequired,
  reply,
  startGateway,
  working,
} from "../../src/index.ts";
import { startAgent, TEST_SETTINGS } from "../support/agent.ts";
import { startSdkAgent } from "../support/sdk-agent.ts";
import { API_KEY, AUTH, findingsIn, rowOf, statusesOf } from "./support.ts";

/** An agent that works until it is canceled. */
function endless() {
  const running = new Set<AgentContext>();
  async function* agent(context: AgentContext) {
    running.add(context);
    context.signal.addEventListener("abort", () => running.delete(context));
    yield working();
    if (context.signal.aborted) running.delete(context);
    else await once(context.signal, "abort");
  }
  return { running, agent };
}

/** Stands where a card says that an agent is. It notes each request, and answers none. */
async function startListener() {
  const keys: unknown[] = [];
  const server = createServer(({ headers }) => keys.push(headers["x-api-key"]));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { keys, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test("Parley passes on every binding and version", async () => {
  const extensions = [{ uri: "urn:example:audit", required: true }];
  const { url } = await startAgent({
    card: { ...demoCard, capabilities: { extensions } },
    websocket: true,
    versions: ["1.0", "0.3"],
    auth: AUTH,
    extendedCard: () => ({ description: "For members" }),
  });
  const seen: CheckProgress[] = [];
  const report = await checkAgent(url, {
    credentials: { apiKey: API_KEY },
    onProgress: (each) => seen.push(each),
  });

  expect(findingsIn(report)).toEqual([]);
  expect(report).toMatchObject({ ok: true, cardFindings: [], leftRunning: [] });
  expect(report.interfaces.map(({ label }) => label).sort()).toEqual([
    "GRPC 0.3",
    "GRPC 1.0",
    "HTTP+JSON 0.3",
    "HTTP+JSON 1.0",
    "JSONRPC 0.3",
    "JSONRPC 1.0",
    "WEBSOCKET 1.0",
  ]);
  for (const id of [
    "access.credentials",
    "message.file-kept",
    "task.same",
    "stream.stored",
    "capability.streaming",
    "capability.extended-card",
  ])
    expect(statusesOf(report, id), id).toEqual(["passed"]);
  expect(rowOf(report, "capability.required-extension")["WEBSOCKET 1.0"]?.status).toBe("passed");
  expect(new Set(Object.values(rowOf(report, "message.blocking")).map(({ hash }) => hash)).size).toBe(1);
  expect(JSON.parse(JSON.stringify(report))).toStrictEqual(report);
  expect(seen[0]?.cases).toEqual([]);
  expect(seen.at(-1)?.cases).toEqual(report.cases);
  expect(report.messagesSent).toBeLessThanOrEqual(seen[0]?.mostMessages ?? 0);
});

test("the gateway passes in front of an agent on the official SDK", async () => {
  const upstream = await startSdkAgent();
  onTestFinished(upstream.close);
  const gateway = await startGateway({
    ...TEST_SETTINGS,
    store: "memory",
    agents: { peer: { url: upstream.url, path: "/" } },
  });
  onTestFinished(() => gateway.close());
  const report = await checkAgent(gateway.url, { slowText: "wait" });
  expect(findingsIn(report)).toEqual([]);
  expect(statusesOf(report, "cancel.running")).toEqual(["passed"]);
});

test("an agent that only replies passes, and its tasks are untested", async () => {
  const { url } = await startAgent({ agent: () => reply("Hello") });
  const report = await checkAgent(url);
  expect(findingsIn(report)).toEqual([]);
  expect(statusesOf(report, "stream.order")).toEqual(["passed"]);
  for (const id of ["task.same", "message.empty-kept", "stream.stored", "cancel.running", "ended.cancel"])
    expect(statusesOf(report, id), id).toEqual(["untested"]);
});

test("an agent that forgets its ended tasks is not blamed for them", async () => {
  const store = new InMemoryTaskStore();
  const load = store.load.bind(store);
  store.load = async (...query) => {
    const task = await load(...query);
    return task?.status?.state === TaskState.TASK_STATE_COMPLETED ? undefined : task;
  };
  const agent = await startSdkAgent({ store });
  onTestFinished(agent.close);
  const report = await checkAgent(agent.url, { slowText: "wait" });
  expect(report.totals.failed).toBe(0);
  expect(statusesOf(report, "stream.stored")).toEqual(["untested"]);
});

test("a text-only agent that never says the same thing twice passes", async () => {
  let turns = 0;
  const { url } = await startAgent({
    card: { ...demoCard, defaultInputModes: ["text/plain"], defaultOutputModes: ["text/plain"] },
    async *agent() {
      for (let chunks = 1 + (turns++ % 4); chunks > 0; chunks--) yield randomUUID();
    },
  });
  const report = await checkAgent(url);
  expect(findingsIn(report)).toEqual([]);
  for (const id of ["task.same", "message.file-kept", "stream.stored", "invalid.media-type"])
    expect(statusesOf(report, id), id).toEqual(["passed"]);
});

test("an agent that varies even the shape of its answer is only warned about", async () => {
  let turns = 0;
  const { url } = await startAgent({ agent: () => (turns++ % 3 ? "Done" : inputRequired("Which?")) });
  const report = await checkAgent(url);
  expect(statusesOf(report, "message.blocking").sort()).toEqual(["passed", "warning"]);
  expect(report.ok).toBe(true);
});

test("an agent that asks for input passes, and none of its tasks is left waiting", async () => {
  const { url } = await startAgent({ auth: AUTH, agent: () => inputRequired("Where to?") });
  const options = { credentials: { apiKey: API_KEY } };
  const report = await checkAgent(url, options);
  expect(findingsIn(report)).toEqual([]);
  for (const id of ["stream.resubscribe", "cancel.running"])
    expect(statusesOf(report, id), id).toEqual(["passed"]);
  const { tasks } = await (await connect(url, options)).listTasks({ pageSize: 100 });
  expect([...new Set(tasks.map(({ status }) => status.state))]).toEqual(["TASK_STATE_CANCELED"]);
});

test("a slow agent is not waited for, and its tasks are canceled", async () => {
  const { running, agent } = endless();
  const report = await checkAgent((await startAgent({ agent })).url, { timeout: "4s" });
  expect(findingsIn(report)).toEqual([]);
  expect(statusesOf(report, "message.blocking")).toEqual(["untested"]);
  expect(statusesOf(report, "cancel.running")).toEqual(["passed"]);
  await expect.poll(() => running.size).toBe(0);
});

test("a check that is stopped cancels its tasks", async () => {
  const { running, agent } = endless();
  const stop = new AbortController();
  const checking = checkAgent((await startAgent({ agent })).url, { signal: stop.signal });
  await expect.poll(() => running.size).toBeGreaterThan(0);
  stop.abort();
  await expect(checking).rejects.toMatchObject({ reason: "CANCELED" });
  await expect.poll(() => running.size).toBe(0);
});

test("an agent that declines the greeting is sent nothing more", async () => {
  const { url } = await startAgent({
    agent() {
      throw new A2AError("INVALID_PARAMS", "Send an invoice.");
    },
  });
  const report = await checkAgent(url);
  expect(findingsIn(report)).toEqual([]);
  expect(report.messagesSent).toBe(3);
  expect(rowOf(report, "message.taken")["GRPC 1.0"]).toMatchObject({
    status: "untested",
    message: expect.stringContaining("Send an invoice."),
  });
});

test("a read-only check starts nothing, and leaves the named task alone", async () => {
  const { running, agent } = endless();
  const { url } = await startAgent({ agent });
  const client = await connect(url);
  const message = { messageId: "1", role: "ROLE_USER" as const, parts: [{ text: "Go" }] };
  const { task } = await client.sendMessage({ message, configuration: { returnImmediately: true } });
  const stateNow = async () => (await client.getTask({ id: task?.id ?? "" })).status.state;
  await expect.poll(stateNow).toBe("TASK_STATE_WORKING");

  const report = await checkAgent(url, { readOnly: true, taskId: task?.id });
  expect(report).toMatchObject({ ok: true, messagesSent: 0 });
  expect(statusesOf(report, "task.same")).toEqual(["passed"]);
  for (const id of ["cancel.missing", "capability.streaming"])
    expect(statusesOf(report, id), id).toEqual(["untested"]);
  expect([running.size, await stateNow()]).toEqual([1, "TASK_STATE_WORKING"]);
});

test.for([undefined, { apiKey: "not-the-right-key" }])(
  "with the credentials %j, only their refusal passes",
  async (credentials) => {
    const report = await checkAgent((await startAgent({ auth: AUTH })).url, { credentials });
    expect(report).toMatchObject({ ok: false, messagesSent: 0, totals: { passed: 3, failed: 0 } });
    expect(statusesOf(report, "access.credentials")).toEqual(["passed"]);
  },
);

test("credentials do not follow a card to another origin, and a silent interface fails", async () => {
  const elsewhere = await startListener();
  const supportedInterfaces = [{ url: elsewhere.url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
  const agent = await startSdkAgent({ card: { supportedInterfaces } });
  onTestFinished(agent.close);
  const report = await checkAgent(agent.url, {
    credentials: { headers: { "x-api-key": API_KEY } },
    timeout: "1s",
  });
  expect(findingsIn(report)).toEqual(["failed access.answers on JSONRPC 1.0"]);
  await expect.poll(() => elsewhere.keys).toEqual([undefined]);
});

test("what policy forbids or Parley cannot speak is untested, and an unusable address fails", async () => {
  const { card } = await discover((await startAgent()).url);
  card.supportedInterfaces.push(
    { url: "pigeon://127.0.0.1", protocolBinding: "urn:example:pigeon", protocolVersion: "1.0" },
    { url: "<your address>", protocolBinding: "JSONRPC", protocolVersion: "1.0" },
  );
  const report = await checkAgent(card, { readOnly: true, policy: { bindings: { forbid: ["GRPC"] } } });
  const statuses = Object.values(rowOf(report, "access.answers")).map(({ status }) => status);
  expect(statuses).toEqual(["passed", "passed", "untested", "untested", "failed"]);
  expect(findingsIn(report)).toEqual(["failed access.answers on JSONRPC 1.0 #2"]);
});

test("a key that the agent quotes back stays out of the report", async () => {
  const { url } = await startAgent({
    auth: AUTH,
    agent() {
      throw new A2AError("INVALID_PARAMS", `${"x".repeat(180)} ${API_KEY} has no credit.`);
    },
  });
  const report = JSON.stringify(await checkAgent(url, { credentials: { apiKey: API_KEY } }));
  expect(report).toContain("x [hidden]");
  expect(report).not.toContain(API_KEY.slice(0, 12));
});
