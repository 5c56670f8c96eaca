// How the server wires its agents to their stores. The stores have their own contract suite.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { demoCard } from "../../src/demo-agent.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import { localExecutor } from "../../src/tasks/local-executor.ts";
import { LOOPBACK, listen } from "../parts/support.ts";
import { startAgent } from "../support/agent.ts";
import { folderWith } from "../support/cli.ts";
import { png } from "../support/files.ts";
import { caller, hosted, hostWith, message, PATIENTLY, pausing } from "./support.ts";

test("a task interrupted by a restart is resumed once its agent has a card, with no caller to ask for it", async () => {
  const store = join(folderWith(), "tasks.db");
  const first = await hostWith([hosted("a", { store }, pausing().agent)]);
  await caller(`${first.url}/a`, "JSONRPC").send({
    ...message(),
    configuration: { returnImmediately: true },
  });
  await first.close();

  let asked = 0;
  const card = async () => (++asked > 2 ? demoCard : Promise.reject(new A2AError("UNAVAILABLE", "Down.")));
  const executor = localExecutor(() => "again", { resumable: true });
  const second = await hostWith([hosted("a", { store, open: () => ({ card, executor }) })]);
  const tasks = async () => (await second.agents[0]?.store.searchTasks({ limit: 10 }))?.items;
  await expect.poll(tasks, PATIENTLY).toMatchObject([{ head: { state: "TASK_STATE_COMPLETED" } }]);
});

test("a fetched file is kept beside the store and served by its link, until retention removes it and its task", async () => {
  const folder = folderWith();
  const store = join(folder, "tasks.db");
  const parts = { allow: LOOPBACK };
  let link = "";
  const server = await startAgent({
    store,
    parts,
    agent({ message }) {
      link = message.parts[0]?.url ?? "";
    },
  });
  const picture = { url: await listen((_, response) => response.end(png())), mediaType: "image/png" };
  const { id } = await caller(server.url, "GRPC").send(message("", { parts: [picture] }));
  expect(link.startsWith(`${server.url}/blobs/`)).toBe(true);
  expect(Buffer.from(await (await fetch(link)).arrayBuffer())).toEqual(png());
  expect(readdirSync(folder)).toContain("blobs");
  await server.close();

  const { url } = await startAgent({ store, retention: 1 });
  const { call } = caller(url, "GRPC");
  await expect.poll(async () => (await fetch(link.replace(server.url, url))).status, PATIENTLY).toBe(404);
  await expect
    .poll(() => call("getTask", { id }).catch((error) => error.reason), PATIENTLY)
    .toBe("TASK_NOT_FOUND");
});
