import { randomUUID } from "node:crypto";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { expect, it, onTestFinished } from "vitest";
import { listening } from "../../bindings/support/scripted.ts";
import { failureOf } from "../../bindings/support/wires.ts";
import { folderWith } from "../../support/cli.ts";
import { startCuttingProxy } from "../../support/cutting-proxy.ts";
import {
  DISCOVERY,
  dialEcho,
  FIRST_FRAME,
  isSettled,
  listen,
  message,
  rpc,
  startBroker,
  startEcho,
  startRawCaller,
  until,
} from "./support.ts";

async function startReplicas(broker) {
  const store = join(folderWith({}), "tasks.db");
  const runs = [];
  const start = (name) =>
    startEcho(broker, {
      store,
      async *agent() {
        runs.push(name);
        yield name;
      },
    });
  return { runs, servers: [await start("a"), await start("b")] };
}

function presenceIn(heard) {
  return heard.map(({ user }) => `${user["a2a-status"]} ${user["a2a-status-source"]}`);
}

it("divides requests, even those of many frames, and runs each once", async () => {
  const broker = await startBroker();
  const { runs } = await startReplicas(broker);
  const invoke = dialEcho(broker);
  const sends = Array.from({ length: 10 }, () =>
    invoke("sendMessage", { message: message("x".repeat(200_000)) }),
  );
  const answers = (await Promise.all(sends)).map(({ task }) => task.artifacts[0].parts[0].text);
  expect([new Set(answers), runs.length]).toEqual([new Set(["a", "b"]), 10]);
});

it("passes nothing on where the broker can share the request topic itself", async () => {
  const broker = await startBroker();
  // Mosquitto shares any topic that does not start with $, so a proxy gives it another first character.
  const swapping = (from, to) =>
    async function* (chunks) {
      for await (const chunk of chunks)
        yield Buffer.from(chunk.toString("latin1").replaceAll(from, to), "latin1");
    };
  const proxy = createServer({ noDelay: true }, (socket) => {
    const onward = connect({ host: "127.0.0.1", port: broker.port, noDelay: true });
    pipeline(socket, swapping("$a2a", "_a2a"), onward, swapping("_a2a", "$a2a"), socket, () => {});
  });
  const url = await listening(proxy);
  const { runs } = await startReplicas({ url });
  const relayed = await listen(broker, "a2a/#");
  const invoke = dialEcho({ url });
  for (const _ of [1, 2, 3, 4]) await invoke("sendMessage", { message: message("hi") });
  expect([runs.toSorted(), relayed.heard]).toEqual([["a", "a", "b", "b"], []]);
});

it.each([
  ["in frames", FIRST_FRAME],
  ["in the profile's form", undefined],
])("runs a request once when it is delivered again to another replica, %s", async (_, properties) => {
  const broker = await startBroker();
  const { runs } = await startReplicas(broker);
  const { publish } = await startRawCaller(broker);
  const request = rpc("SendMessage", { message: message("hi", { messageId: "1" }) }, { parameterBytes: 0 });
  const same = { correlationData: Buffer.from(randomUUID()) };
  await publish(request, properties, same);
  const replies = await publish(request, properties, same);
  const ids = () =>
    replies().flatMap(({ payload }) => (payload.length ? JSON.parse(payload).result.task.id : []));
  await until(() => ids().length).toBe(2);
  expect([new Set(ids()).size, runs.length]).toEqual([1, 1]);
});

it("knows an alias on every replica", async () => {
  const broker = await startBroker();
  const { runs } = await startReplicas(broker);
  const { ask } = await startRawCaller(broker);
  const taskId = randomUUID();
  const request = rpc("SendMessage", { message: message("hi", { taskId }) });
  await Promise.all([1, 2, 3, 4].map(() => ask(request, undefined, isSettled)));
  for (const _ of [1, 2]) expect((await ask(rpc("GetTask", { id: taskId })))[0].result.id).toBe(taskId);
  expect(runs).toHaveLength(1);
});

it.each([0, 1])("stays online when replica %d leaves, and goes offline with the last", async (first) => {
  const broker = await startBroker();
  const { servers } = await startReplicas(broker);
  const { heard } = await listen(broker, DISCOVERY);
  const invoke = dialEcho(broker);
  await servers[first].close();
  await until(() => presenceIn(heard)).toEqual(["online agent", "offline agent", "online agent"]);
  for (const _ of [1, 2])
    expect(await invoke("sendMessage", { message: message("hi") })).toHaveProperty("task");
  await servers[1 - first].close();
  await until(() => presenceIn(heard).slice(3)).toEqual(["offline agent"]);
  expect(await failureOf(invoke("getTask", { id: "t1" }))).toMatchObject({
    reason: "UNAVAILABLE",
    unsent: true,
  });
});

it("leaves its card as its Will", async () => {
  const broker = await startBroker();
  const proxy = await startCuttingProxy(broker.port);
  onTestFinished(() => proxy.close());
  await startEcho(proxy);
  const { heard } = await listen(broker, DISCOVERY);
  proxy.cutAll();
  await until(() => presenceIn(heard)).toEqual(["online agent", "offline lwt", "online agent"]);
  expect(heard.map(({ payload }) => JSON.parse(payload).name)).toEqual(["echo", "echo", "echo"]);
});
