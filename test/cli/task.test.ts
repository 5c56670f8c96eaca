import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { startAgent } from "../support/agent.ts";
import { folderWith, runParley, spawnParley } from "../support/cli.ts";
import { PDF, png } from "../support/files.ts";
import { startScriptedAgent, taskIn } from "../support/scripted-agent.ts";
import { PEERS, usePeer } from "./support.ts";

describe.concurrent.each(PEERS)("against the %s agent", (kind) => {
  const peer = usePeer(kind);

  it("a task is started, listed, followed and canceled", async () => {
    const { task } = await peer.json(["send", "wait", "--async", "--metadata", '{"delayMs":600000}']);
    const follower = spawnParley(["task", "subscribe", task.id], { env: { A2ACLI_AGENT_CARD: peer.url() } });
    const listed = await peer.run([
      "task",
      "list",
      "--context-id",
      task.contextId,
      "--status",
      "WORKING",
      "--since",
      "1h",
    ]);
    expect(listed.stdout).toMatch(new RegExp(`^TASK +STATE +UPDATED +CONTEXT\\n${task.id}  working  `));
    await follower.printed(/State: working/);

    expect(await peer.run(["task", "cancel", task.id])).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("State: canceled"),
    });
    expect(await follower.ended).toMatchObject({
      code: 6,
      stdout: expect.stringMatching(/State: canceled\n$/),
    });
  });

  it("a task is awaited, read and downloaded", async () => {
    const cwd = folderWith({ "a.pdf": PDF, "out/a.pdf": "mine" });
    const { task } = await peer.json(["send", "hi", "--file", "a.pdf", "--async"], { cwd });
    const got = await peer.run(["task", "get", task.id, "--wait", "--history", "1"]);
    expect(got.stdout).toMatch(
      /State: completed\n[\s\S]*File: a\.pdf \(application\/pdf, .*\)\n[\s\S]*User:\nhi\n/,
    );

    const { files } = await peer.json(["task", "download", task.id, "--dir", "out"], { cwd });
    expect(files.map(({ path }) => readFileSync(join(cwd, path)))).toEqual([Buffer.from("hi"), PDF]);
    expect(files[1].path).toBe("out/a-2.pdf");
    expect(readFileSync(join(cwd, "out/a.pdf"), "utf8")).toBe("mine");
  });

  it("an unknown task is the protocol's own error", async () => {
    const { error } = await peer.json(["task", "get", "nothing"]);
    expect(error).toMatchObject({ code: "TaskNotFoundError", a2aCode: -32001, hint: expect.any(String) });
  });
});

it("download joins chunks, keeps whole files apart, and stays inside its folder", async () => {
  const raw = (bytes: Buffer, labels: object) => ({ raw: bytes.toString("base64"), ...labels });
  const pdf = { mediaType: "application/pdf", filename: "../../escape.pdf" };
  const artifacts = [
    { artifactId: "1", parts: [raw(PDF.subarray(0, 20), pdf), raw(PDF.subarray(20), pdf)] },
    {
      artifactId: "2",
      name: "chart",
      parts: [png(8), png(9)].map((image) => raw(image, { mediaType: "image/png" })),
    },
    { artifactId: "3", name: "/tmp/.profile", parts: [{ text: "a" }, { text: "b" }, { data: [1] }] },
  ];
  const agent = await startScriptedAgent({
    GetTask: ({ result }) => result({ ...taskIn("COMPLETED"), artifacts }),
  });
  const cwd = folderWith();
  expect(await runParley(["task", "download", "-a", agent.url, "t1", "-d", "a/b"], { cwd })).toMatchObject({
    code: 0,
  });
  const saved = readdirSync(join(cwd, "a/b")).map((name) => [name, readFileSync(join(cwd, "a/b", name))]);
  expect(Object.fromEntries(saved)).toEqual({
    "escape.pdf": PDF,
    "chart.png": png(8),
    "chart-2.png": png(9),
    "profile.txt": Buffer.from("ab"),
    "profile.json": Buffer.from("[\n  1\n]\n"),
  });
  expect(readdirSync(cwd)).toEqual(["a"]);
});

it("push-config creates, lists, gets and deletes a webhook, and shows no secret", async () => {
  const receiver = await startScriptedAgent({});
  const agent = await startAgent({ webhooks: { allow: { hosts: ["127.0.0.1"], schemes: ["http"] } } });
  const env = { PARLEY_AGENT_CARD: agent.url, PARLEY_WEBHOOK_AUTH: "Bearer s3cret" };
  const sent = await runParley(["send", "hi", "--async", "--metadata", '{"delayMs":600000}', "-o", "json"], {
    env,
  });
  const { id } = JSON.parse(sent.stdout).task;
  const run = (verb: string, ...args: string[]) =>
    runParley(["task", "push-config", verb, id, ...args], { env });

  const created = await run(
    "create",
    "--url",
    receiver.url,
    "--id",
    "hook",
    "--webhook-token",
    "s3cret",
    "--debug",
  );
  expect(created.stdout).toContain(`Config: hook\nURL: ${receiver.url}`);
  expect(created.stderr).toContain("CreateTaskPushNotificationConfig");
  expect(created.stdout + created.stderr).not.toContain("s3cret");
  expect((await run("list")).stdout).toContain(`hook    ${receiver.url}`);
  expect((await run("delete", "hook")).stdout).toBe("Deleted: hook\n");
  expect((await run("get", "hook")).code).toBe(1);
});
