import { createHash } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { connect } from "../../src/client/connect.ts";
import { startAgent } from "../support/agent.ts";
import { folderWith, runParley, startParley } from "../support/cli.ts";
import { ELF, PDF } from "../support/files.ts";
import { startScriptedAgent, taskIn } from "../support/scripted-agent.ts";
import { startSdkAgent } from "../support/sdk-agent.ts";

/** An agent that says "before", and then waits to be let go on to "after". */
async function startPausingAgent() {
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const { url } = await startAgent({
    async *agent() {
      yield "before ";
      await released;
      yield "after";
    },
  });
  return { url, release };
}

/** With no recovery, so that a dropped stream shows. */
async function openStream(url: string) {
  const message = { messageId: "1", role: "ROLE_USER" as const, parts: [{ text: "go" }] };
  const stream = await (await connect(url)).raw.sendStreamingMessage(
    { message },
    { parameters: {}, replyParameters: {} },
  );
  const events = [];
  const ended = (async () => {
    for await (const batch of stream) events.push(...batch.map(({ event }) => event));
  })();
  const text = () => events.map((event) => event.artifactUpdate?.artifact.parts[0]?.text ?? "").join("");
  await vi.waitUntil(() => text() === "before ", 20_000);
  return () => ended.then(() => [text(), events.at(-1).statusUpdate?.status.state]);
}

it("fronts the demo agent, prints a command that works, and runs twice from one folder", async () => {
  const cwd = folderWith();
  const [one, two] = await Promise.all([
    startParley(["gateway"], { cwd }),
    startParley(["gateway"], { cwd }),
  ]);
  const [, suggested = ""] = await one.printed(/^ {2}parley (.+)\n/m);
  expect(one.output.stdout).toMatch(
    /is reached over JSONRPC 1\.0[\s\S]*Card .+\n {2}JSONRPC .+\n {2}HTTP\+JSON .+\n {2}GRPC /,
  );
  expect((await runParley(suggested.split(" "))).stdout).toContain("hello");
  expect((await (await connect(two.url)).send("two")).text).toBe("two");

  expect(await runParley(["gateway", "--port", new URL(one.url).port], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^Error: Cannot listen .+\nHint: .*--port.*\n$/),
  });
  expect(await Promise.all([one.stop(), two.stop("SIGINT")])).toMatchObject([{ code: 0 }, { code: 0 }]);
});

it("keeps an address's tasks across restarts, and shows them under no other address", async () => {
  const cwd = folderWith();
  const [sdk, other] = await Promise.all([startSdkAgent({ bindings: ["JSONRPC"] }), startAgent()]);
  onTestFinished(() => sdk.close());
  const first = await startParley(["gateway", sdk.url], { cwd });
  const { id = "" } = (await (await connect(first.url, { binding: "GRPC" })).send("kept")).task ?? {};
  await first.stop();

  const [again, elsewhere] = await Promise.all(
    [`${sdk.url}/`, other.url].map((url) => startParley(["gateway", url], { cwd })),
  );
  expect((await (await connect(again.url)).getTask({ id })).artifacts?.[0]?.parts).toEqual([
    { text: "kept" },
  ]);
  await expect((await connect(elsewhere.url)).getTask({ id })).rejects.toMatchObject({
    reason: "TASK_NOT_FOUND",
  });
  expect(readdirSync(join(cwd, ".parley")).filter((name) => name.endsWith(".db"))).toHaveLength(2);
});

it("reloads under a live stream, keeps the old settings over a bad file, and drains on SIGTERM", async () => {
  const [pausing, echo] = await Promise.all([startPausingAgent(), startAgent()]);
  const cwd = folderWith({ "parley.yaml": `agents:\n  a: { url: "${pausing.url}" }` });
  const gateway = await startParley(["gateway"], { cwd });
  const reload = (text: string, logged: RegExp) => {
    writeFileSync(join(cwd, "parley.yaml"), text);
    gateway.child.kill("SIGHUP");
    return gateway.printed(logged);
  };
  const finish = await openStream(`${gateway.url}/a`);

  await reload(
    `agents:\n  a: { url: "${pausing.url}", card: { name: New } }\n  b: { url: "${echo.url}" }`,
    /Reloaded/,
  );
  await reload("agents:\n  b: { uri: x }", /parley\.yaml:2: agents\.b\.uri is not a setting.*old one stays/);
  await reload("port: 0", /names no agents.*old one stays/);
  expect((await connect(`${gateway.url}/a`)).card.name).toBe("New");
  expect((await (await connect(`${gateway.url}/b`)).send("added")).text).toBe("added");

  const stopped = gateway.stop();
  await gateway.printed(/Letting running tasks finish/);
  pausing.release();
  expect(await finish()).toEqual(["before after", "TASK_STATE_COMPLETED"]);
  expect(await stopped).toMatchObject({ code: 0 });
});

it("refuses to start on a bad file, naming the line and the fix", async () => {
  expect(
    await runParley(["gateway", "-c", "p.yaml"], { cwd: folderWith({ "p.yaml": "\nprot: 1" }) }),
  ).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^Error: p\.yaml:2: prot is not a setting\. Did you mean "port"\?\n/),
  });
});

it("is looked after with key, audit and delete while it runs", async () => {
  const { key, ...entry } = JSON.parse((await runParley(["key", "ann", "-o", "json"])).stdout);
  const config = {
    auth: { apiKeys: [entry] },
    agents: { echo: { url: (await startAgent()).url, path: "/" } },
  };
  const cwd = folderWith({ "parley.yaml": JSON.stringify(config) });
  const gateway = await startParley(["gateway"], { cwd });
  const run = (...args: string[]) => runParley(args, { cwd });
  const agent = await connect(gateway.url, {
    credentials: { apiKey: key },
    parts: { relax: ["part.executable", "part.media_type_mismatch"] },
  });
  const tasks = [await agent.send({ raw: PDF, mediaType: "application/pdf" }), await agent.send("two")];
  const [first = "", second = ""] = tasks.map(({ task }) => task?.id);
  await expect(agent.send({ raw: ELF, mediaType: "application/pdf" })).rejects.toMatchObject({
    rule: "part.executable",
  });

  await expect
    .poll(async () => (await run("audit", "--rule", "part.executable")).stdout, { timeout: 20_000 })
    .toMatch(/refused \(part\.executable\)\n {2}Caller +key:ann[\s\S]*refused at detect/);
  const found = await run("audit", "--hash", createHash("sha256").update(PDF).digest("hex"), "-o", "json");
  expect(JSON.parse(found.stdout).records).toMatchObject([
    { agent: "echo", principal: "key:ann", taskId: first },
  ]);

  expect(await run("delete", "--task-id", first)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--yes"),
  });
  expect((await run("delete", "--task-id", first, "--yes")).stdout).toBe("Deleted: 1 task and 1 file\n");
  await expect(agent.getTask({ id: first })).rejects.toMatchObject({ reason: "TASK_NOT_FOUND" });
  expect((await agent.getTask({ id: second })).id).toBe(second);
  expect((await run("delete", "echo", "--caller", "key:ann", "--yes")).stdout).toBe(
    "Deleted: 1 task and 0 files\n",
  );
  expect((await run("audit", "-o", "jsonl")).stdout).toBe("");
});

it("holds new tasks back after a downgrade, until parley approve", async () => {
  const upstream = await startScriptedAgent(
    { SendMessage: ({ result }) => result({ task: taskIn("COMPLETED", ["ok"]) }) },
    { capabilities: {} },
  );
  const cwd = folderWith();
  const before = await startParley(["gateway", upstream.url], { cwd });
  await connect(before.url);
  await before.stop();
  upstream.card = { capabilities: {}, defaultInputModes: ["text/plain"] };
  const gateway = await startParley(["gateway", upstream.url], { cwd });
  await gateway.printed(/A weaker card is blocked/);
  const send = async () => (await (await connect(gateway.url)).send("hi")).text;
  await expect(send()).rejects.toMatchObject({ reason: "NEGOTIATION_FAILED" });

  expect(await runParley(["approve", "--yes"], { cwd })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("*/*"),
  });
  await expect.poll(send, { timeout: 20_000, interval: 250 }).toBe("ok");
});
