// Every operation, on every binding, tried by everyone who does not own the task, directly and by a gateway.
import { randomUUID } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import { startGateway } from "../../src/gateway/gateway.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import { OPERATION_NAMES, type Operation } from "../../src/protocol/operations.ts";
import { type Agent, inputRequired } from "../../src/tasks/agent.ts";
import { startAgent, TEST_SETTINGS } from "../support/agent.ts";
import { as, BINDINGS, caller, eventsOf, keysFor, message } from "./support.ts";

const SECRET = "the-owner's-secret";
const HOOK = "https://hooks.example.test/";

interface Ids {
  taskId: string;
  contextId: string;
  configId: string;
  messageId: string;
}

function sends({ taskId, contextId, messageId }: Ids) {
  return [
    { taskId },
    { taskId, contextId },
    { referenceTaskIds: [taskId] },
    { contextId },
    { messageId },
  ].map((ids) => message("hello", ids));
}

const ATTEMPTS: Record<Operation, (ids: Ids) => object[]> = {
  getTask: ({ taskId }) => [{ id: taskId }],
  listTasks: ({ contextId }) => [{ contextId, includeArtifacts: true }],
  subscribeToTask: ({ taskId }) => [{ id: taskId }],
  cancelTask: ({ taskId }) => [{ id: taskId }],
  getTaskPushNotificationConfig: ({ taskId, configId }) => [{ taskId, id: configId }],
  listTaskPushNotificationConfigs: ({ taskId }) => [{ taskId }],
  createTaskPushNotificationConfig: ({ taskId, configId }) => [{ taskId, id: configId, url: `${HOOK}other` }],
  deleteTaskPushNotificationConfig: ({ taskId, configId }) => [{ taskId, id: configId }],
  getExtendedAgentCard: () => [{}],
  sendMessage: sends,
  sendStreamingMessage: sends,
};

/** It remembers by context, as real agents do, and so would tell a secret to whoever got into one. */
function remembering(): Agent {
  const memory = new Map<string, string>();
  return ({ contextId, metadata }) => {
    if (metadata?.remember) memory.set(contextId, SECRET);
    return inputRequired(memory.get(contextId) ?? "I know nothing.");
  };
}

/** An answer with what differs between any two calls taken out. */
function shapeOf(answer: unknown): string {
  const value = answer instanceof A2AError ? { ...answer, message: answer.message } : answer;
  return JSON.stringify(value)
    .replace(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, "<id>")
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "<time>");
}

const access = { auth: { apiKeys: keysFor("ada", "bob") }, anonymous: true };

const HOSTS = {
  serve: () => startAgent({ ...access, agent: remembering(), extendedCard: {} }),
  /** Its upstream sees every caller as one, and so would show any of them any task. */
  async gateway() {
    const auth = { apiKeys: keysFor("service") };
    const { url } = await startAgent({ auth, agent: remembering(), extendedCard: {} });
    const agents = { fronted: { url, path: "/", credentials: { apiKey: "service" } } };
    const gateway = await startGateway({ ...TEST_SETTINGS, ...access, store: "memory", agents });
    onTestFinished(() => gateway.close());
    return gateway;
  },
};

const WAYS = (["serve", "gateway"] as const).flatMap((host) =>
  BINDINGS.map((binding) => ({ host, binding })),
);

describe.each(WAYS)("$host on $binding", ({ host, binding }) => {
  test.each([
    ["another principal", as("bob"), "acme"],
    ["another tenant", as("ada"), "globex"],
    ["no tenant", as("ada"), undefined],
    ["an anonymous caller", {}, "acme"],
    ["a resuming reader", { ...as("bob"), "last-event-id": "1" }, "acme"],
  ])("to %s, a task looks just like one that never was", async (_, parameters, tenant) => {
    const { url } = await HOSTS[host]();
    const owner = caller(url, binding, as("ada"));
    const first = { ...message(), tenant: "acme", metadata: { remember: true } };
    const task = await owner.send(first);
    const config = await owner.call("createTaskPushNotificationConfig", {
      tenant: "acme",
      taskId: task.id,
      url: HOOK,
    });
    const ownersView = async () => [
      // A gateway asks its upstream about a waiting task, so this also shows any harm that was done there.
      await owner.call("getTask", { tenant: "acme", id: task.id }),
      await owner.call("listTasks", { tenant: "acme" }),
      await owner.call("listTaskPushNotificationConfigs", { tenant: "acme", taskId: task.id }),
    ];
    const before = await ownersView();
    expect(shapeOf(before)).toContain(SECRET);

    const real = {
      taskId: task.id,
      contextId: task.contextId,
      configId: config.id,
      messageId: first.message.messageId,
    };
    const invented = Object.fromEntries(Object.keys(real).map((name) => [name, randomUUID()]));
    const { call } = caller(url, binding, parameters);
    const attempt = async (operation: Operation, request: object) => {
      const answer = await call(operation, { ...request, tenant } as never).catch((error) => error);
      return shapeOf(Symbol.asyncIterator in answer ? await eventsOf(answer) : answer);
    };
    const answersTo = (operation: Operation, ids: object) =>
      Promise.all(ATTEMPTS[operation](ids as Ids).map((request) => attempt(operation, request)));

    expect(await call("listTasks", { tenant })).toMatchObject({ tasks: [], totalSize: 0 });
    for (const operation of OPERATION_NAMES) {
      const answers = await answersTo(operation, real);
      expect(answers, operation).toEqual(await answersTo(operation, invented));
      expect(answers.join(), operation).not.toContain(SECRET);
    }
    expect(await ownersView()).toEqual(before);
    const again = await owner.send({ ...message("hello", { contextId: task.contextId }), tenant: "acme" });
    expect(shapeOf(again)).toContain(SECRET);
  });
});
