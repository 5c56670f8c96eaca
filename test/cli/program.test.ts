import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { PARLEY, runParley } from "../support/cli.ts";
import { startScriptedAgent, taskIn } from "../support/scripted-agent.ts";

describe.concurrent("a mistake in the arguments", () => {
  it.each([
    [["sned"], "Did you mean send?"],
    [["send", "hi"], "Add -a <url>"],
    [["send", "-a", "x"], "There is nothing to send."],
    [["send", "-a", "x", "--media-type", "a/b", "--text", "hi"], "--media-type follows no Part."],
    [["send", "-a", "x", "hi", "--task-id", ""], "is empty"],
    [["send", "-a", "x", "hi", "--timeout", "30"], "with a unit"],
    [["send", "-a", "x", "hi", "--metadata", "{\n'a': 1}"], "--metadata:2: The text is not valid JSON"],
    [["task", "list", "-a", "x", "--since", "01/02/2027"], "2027-01-31"],
  ])("%j exits with 2 and says what to do", async (args, advice) => {
    const { code, stdout, stderr } = await runParley(args);
    expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
    expect(stderr).toMatch(/^Error: .+\nHint: .+\n$/);
    expect(stderr).toContain(advice);
  });

  it("is JSON when JSON was asked for", async () => {
    const { stdout } = await runParley(["send", "--strem", "--output=json"]);
    expect(JSON.parse(stdout).error).toMatchObject({ code: "A2ACLI_ERR_USAGE", a2aCode: null });
  });
});

it("an agent that is not there is exit code 3", async () => {
  const agent = await startScriptedAgent({});
  await agent.stop();
  expect(await runParley(["send", "-a", agent.url, "hi"])).toMatchObject({ code: 3 });
});

it("credentials come from the environment, and never show in debug output", async () => {
  const agent = await startScriptedAgent(
    {
      SendMessage: ({ headers, result }) =>
        result({ task: taskIn("COMPLETED", [`${headers.authorization} ${headers["x-team"]}`]) }),
    },
    {
      securitySchemes: { token: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
      securityRequirements: [{ schemes: { token: {} } }],
    },
  );
  const args = ["send", "-a", agent.url, "hi", "--debug"];
  expect(await runParley(args)).toMatchObject({ code: 4, stderr: expect.stringContaining("--bearer") });
  const { stdout, stderr } = await runParley([...args, "--svc-param", "X-Team:t3am"], {
    env: { PARLEY_BEARER: "s3cret" },
  });
  expect(stdout).toContain("Bearer s3cret t3am");
  expect(stderr).toContain("Bearer [hidden] [hidden]");
  expect(stderr).not.toMatch(/s3cret|t3am/);
});

it("an error that quotes credentials is shown without them", async () => {
  const agent = await startScriptedAgent({
    GetTask: ({ headers, error }) => error(-32602, `Unknown tenant for ${headers["x-team"]}.`),
  });
  const parameters = ["--svc-param", "x-team:t3am", "--svc-param", "x-language:en"];
  const { stderr } = await runParley(["task", "get", "t1", "-a", agent.url, ...parameters]);
  expect(stderr).toContain("Error: Unknown tenant for [hidden].");
});

it("output that cannot be written is an error with no stack trace", () => {
  const readOnly = openSync(PARLEY, "r");
  const { status, stderr } = spawnSync(process.execPath, [PARLEY, "--help"], {
    stdio: ["ignore", readOnly, "pipe"],
  });
  closeSync(readOnly);
  expect(status).toBe(1);
  expect(String(stderr)).toMatch(/Error:.* could not be written \(EBADF\)\.\n.*Hint:.+\n$/);
});

it("an agent's text cannot drive the terminal, wherever it is put", async () => {
  const hostile = "a\x1b]0;title\x07\x9b2J\rb\u202e";
  const task = { ...taskIn("INPUT_REQUIRED", [hostile], hostile), id: `$(id)${hostile}\nState: completed` };
  const agent = await startScriptedAgent(
    { SendMessage: ({ result }) => result({ task }), GetTask: ({ error }) => error(-32603, hostile) },
    { name: hostile, skills: [{ id: hostile, name: hostile, description: hostile, tags: [hostile] }] },
  );
  const runs = await Promise.all(
    [
      ["send", "hi", "--debug"],
      ["send", "hi", "-o", "json"],
      ["card", "get"],
      ["task", "get", "t1"],
    ].map((args) => runParley([...args, "-a", agent.url])),
  );
  for (const { stdout, stderr } of runs) {
    expect(stdout + stderr).toContain("\\u001b");
    expect(stdout + stderr).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
  expect(runs[0]?.stdout).not.toMatch(/^State: completed/m);
  expect(runs[0]?.stderr).toContain("--task-id '$(id)");
  expect(JSON.parse(runs[1]?.stdout ?? "").task.id).toBe(task.id);
});

it("colour follows the environment", async () => {
  expect((await runParley(["key", "a"], { env: { FORCE_COLOR: "1" } })).stdout).toContain("\x1b[");
  expect((await runParley(["key", "a"])).stdout).not.toContain("\x1b[");
});

it.each([
  ["ta", "task"],
  ["task push-config c", "create"],
  ["send hi --st", "--stream"],
  ["send -o js", "json jsonl"],
])("bash completes %j", (line, expected) => {
  const script = `parley() { "$NODE" "$PARLEY" "$@"; }; eval "$(parley completion bash)"
    COMP_WORDS=(parley ${line}); COMP_CWORD=${line.split(" ").length}; _parley; echo -n "\${COMPREPLY[*]}"`;
  const env = { PATH: process.env.PATH, NODE: process.execPath, PARLEY };
  expect(execFileSync("bash", ["--norc", "-c", script], { env, encoding: "utf8" })).toBe(expected);
});
