// What becomes of a task when its upstream goes out of reach while at work on it.
import { expect, it, onTestFinished } from "vitest";
import { startGateway } from "../../src/gateway/gateway.ts";
import { clientOf } from "../client/helpers.ts";
import { caller, eventsOf, message, refusalOf } from "../server/support.ts";
import { TEST_SETTINGS } from "../support/agent.ts";
import { chunkEvent, type Exchange, IDS, startScriptedAgent, taskIn } from "../support/scripted-agent.ts";
import { gatewayTo, storeFile } from "./helpers.ts";

const id = IDS.taskId;
/** A listing reads only the store, so what it shows is what the gateway has found out by itself. */
const LISTING = { contextId: IDS.contextId, includeArtifacts: true };
const FINISHED = {
  status: { state: "TASK_STATE_COMPLETED" },
  artifacts: taskIn("COMPLETED", ["a", "b"]).artifacts,
};

const finished = ({ result }: Exchange) => result(taskIn("COMPLETED", ["a", "b"]));
const status = (code: number) => (exchange: Exchange) => exchange.response.writeHead(code).end();

/** An upstream that breaks its stream after one chunk, and answers all that follows as `later.answer` does. */
async function breakingOff(answer: (exchange: Exchange) => unknown) {
  const later = { answer };
  const peer = await startScriptedAgent({
    SendStreamingMessage: ({ events }) => events({ task: taskIn("WORKING") }, chunkEvent("a", false)).cut(),
    SubscribeToTask: ({ error }) => error(-32004),
    GetTask: (exchange) => later.answer(exchange),
  });
  return { peer, later };
}

it.each([
  ["its connections break", ({ cut }: Exchange) => cut()],
  ["a proxy answers 502", status(502)],
  ["a proxy has no route to it", status(404)],
  ["its own database is down", ({ error }: Exchange) => error(-32603)],
])("keeps the result of a task that is finished while %s", async (_, outage) => {
  const { peer, later } = await breakingOff(outage);
  const { call } = caller((await gatewayTo(peer, { reconnectTimeout: 50 })).url, "JSONRPC");
  const request = message();
  const told = { reason: "UNAVAILABLE", metadata: { taskId: id, outcome: "unknown" } };
  expect(await refusalOf(call("sendMessage", request))).toMatchObject(told);
  expect(await refusalOf(call("subscribeToTask", { id }).then(eventsOf))).toMatchObject(told);
  expect((await call("getTask", { id })).status.state).toBe("TASK_STATE_WORKING");

  later.answer = finished;
  await expect.poll(() => call("listTasks", LISTING)).toMatchObject({ tasks: [FINISHED] });
  expect(await call("sendMessage", request)).toMatchObject({ task: FINISHED });
  expect(peer.methods().filter((method) => method.startsWith("Send"))).toHaveLength(1);
});

it("lets a client's stream ride the outage out", async () => {
  const { peer } = await breakingOff((exchange) => (exchange.nth < 8 ? status(502) : finished)(exchange));
  const client = await clientOf(await gatewayTo(peer, { reconnectTimeout: 20 }));
  expect((await client.stream("hi").reply()).task).toMatchObject(FINISHED);
});

it.each([
  ["stays away", status(502), { reason: "UNAVAILABLE", rule: "upstream.abandoned" }],
  ["has forgotten it", ({ error }: Exchange) => error(-32001), { reason: "TASK_NOT_FOUND" }],
])("fails a task whose upstream %s, and keeps what had come", async (_, answer, error) => {
  const { peer } = await breakingOff(answer);
  const client = await clientOf(await gatewayTo(peer, { reconnectTimeout: 20, giveUpAfter: 200 }));
  expect((await client.stream("hi").reply()).task).toMatchObject({
    status: { state: "TASK_STATE_FAILED", message: { metadata: { error } } },
    artifacts: [{ parts: [{ text: "a" }] }],
  });
});

it.each([401, 403])("catches up once the credentials that got a %i are replaced", async (code) => {
  const { peer } = await breakingOff((exchange) =>
    (exchange.headers.authorization === "Bearer new" ? finished : status(code))(exchange),
  );
  const store = await storeFile();
  const before = await gatewayTo(peer, { credentials: { bearer: "old" } }, { store });
  const refusal = await refusalOf(caller(before.url, "JSONRPC").send());
  expect(refusal.metadata).toMatchObject({ taskId: id, outcome: "unknown" });
  await before.close();

  const after = await gatewayTo(peer, { credentials: { bearer: "new" } }, { store });
  expect(await caller(after.url, "JSONRPC").call("getTask", { id })).toMatchObject(FINISHED);
});

it("follows a task to the address that a reload gives its upstream", async () => {
  const [old, moved] = [await breakingOff(status(502)), await breakingOff(finished)];
  const optionsFor = ({ url }: { url: string }) => ({
    ...TEST_SETTINGS,
    store: "memory",
    agents: { moving: { url, path: "/", reconnectTimeout: 20 } },
  });
  const gateway = await startGateway(optionsFor(old.peer));
  onTestFinished(() => gateway.close());
  const { call, send } = caller(gateway.url, "JSONRPC");
  await refusalOf(send());
  await gateway.update(optionsFor(moved.peer));
  await expect.poll(() => call("listTasks", LISTING)).toMatchObject({ tasks: [FINISHED] });
});
