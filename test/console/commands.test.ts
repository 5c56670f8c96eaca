import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { keysFor } from "../server/support.ts";
import { startAgent } from "../support/agent.ts";
import { folderWith, runParley, spawnParley, startParley } from "../support/cli.ts";
import { apiAt } from "./support.ts";

const CONSOLE = /Console: (\S+#token=\S+)\n/;

it("gives each of two plain gateways a console, whose token is printed once and never logged", async () => {
  const start = () => startParley(["gateway", "--store", "memory", "--debug"]);
  const gateways = await Promise.all([start(), start()]);
  for (const gateway of gateways) {
    const { ask, token } = apiAt((await gateway.printed(CONSOLE))[1], "demo");
    const { all } = await ask("send", { parts: [{ text: "hello" }] });
    expect(all("over")[0].url).toBe(`${gateway.url}/jsonrpc`);
    const { stdout, stderr, code } = await gateway.stop();
    expect([code, stdout.split(token).length - 1, stderr.includes(token)]).toEqual([0, 1, false]);
  }
});

it("keeps the console across a reload, and shows the new agents", async () => {
  const { url } = await startAgent();
  const config = (name: string) => JSON.stringify({ store: "memory", agents: { [name]: { url } } });
  const cwd = folderWith({ "parley.yaml": config("before") });
  const gateway = await startParley(["gateway"], { cwd });
  const { ask } = apiAt((await gateway.printed(CONSOLE))[1], "after");
  expect((await ask("status")).problem.message).toMatch(/no such agent/);
  writeFileSync(join(cwd, "parley.yaml"), config("after"));
  gateway.child.kill("SIGHUP");
  await gateway.printed(/Reloaded the configuration/);
  expect((await ask("status")).value.health).toBe("up");
});

it("opens no second port with --no-console", async () => {
  const { output } = await startParley(["gateway", "--store", "memory", "--no-console"]);
  expect(output.stdout).not.toMatch(/Console|Metrics/);
});

it("inspects an agent with the credentials on its command line", async () => {
  const key = "the-inspectors-key";
  const { url } = await startAgent({ auth: { apiKeys: keysFor(key) } });
  const inspector = spawnParley(["inspect", url, "--api-key", key]);
  const { ask } = apiAt((await inspector.printed(CONSOLE))[1], new URL(url).host);
  const { all, text } = await ask("send", { parts: [{ text: "hello" }] });
  expect(text).not.toContain(key);
  const { taskId } = all("step").at(-1).status;
  expect((await ask("tasks")).value.rows).toMatchObject([{ taskId, state: "TASK_STATE_COMPLETED" }]);
  expect((await ask("audit")).problem.hint).toContain("parley gateway");
  expect((await inspector.stop("SIGINT")).code).toBe(0);
});

it("says what to do when inspect has no agent, or its port is taken", async () => {
  const { url } = await startAgent();
  expect((await runParley(["inspect"])).stderr).toContain("No agent was named");
  const { code, stderr } = await runParley(["inspect", url, "--port", new URL(url).port]);
  expect(code).not.toBe(0);
  expect(stderr).toContain("Choose another with --port");
});
