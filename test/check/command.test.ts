import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startAgent } from "../support/agent.ts";
import { folderWith, runParley } from "../support/cli.ts";
import { ACTIVE_TEXT, startHostileAgent } from "./hostile-agent.ts";

test("says what it will send, prints the grid, and exits with 0", async () => {
  const { code, stdout, stderr } = await runParley(["check", (await startAgent()).url]);
  expect(stderr).toMatch(/This sends the agent up to \d+ messages/);
  expect(stdout).toMatch(/JSONRPC +HTTP\+JSON +GRPC\n +1\.0 +1\.0 +1\.0\n/);
  expect(stdout).toMatch(/One task reads the same everywhere +pass +pass +pass\n/);
  expect(stdout).toMatch(/\nPassed: \d+ passed, 0 failed, 0 warnings, \d+ untested\./);
  expect(code).toBe(0);
});

test("sends nothing when read-only, and prints JSON alone", async () => {
  const { code, stdout, stderr } = await runParley([
    "check",
    (await startAgent()).url,
    "--read-only",
    "-o",
    "json",
  ]);
  expect(stderr).toContain("No message will be sent.");
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { ok: true, readOnly: true, messagesSent: 0 }]);
});

test("exits with 1 on a failure, and keeps the agent's text inert in every report", async () => {
  const cwd = folderWith();
  const files = ["--html", "r.html", "--junit", "r.xml", "--json", "r.json"];
  const { code, stdout, stderr } = await runParley(["check", await startHostileAgent(), ...files], { cwd });
  const [html, xml, json] = ["r.html", "r.xml", "r.json"].map((name) =>
    readFileSync(join(cwd, name), "utf8"),
  );

  expect(code).toBe(1);
  expect(stdout).toMatch(/reason\n +- "TASK_NOT_FOUND" +in the specification\n +\+ "INTERNAL"/);
  for (const text of [stdout, stderr, html, xml]) expect(text).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  for (const text of [html, xml]) expect(text).not.toMatch(/<img|]]>/);
  expect(xml).toContain(
    '<testcase classname="JSONRPC 1.0" name="access.missing-task: An unknown task is not found"><failure ',
  );
  expect(JSON.parse(json as string)).toMatchObject({ ok: false, agent: { name: ACTIVE_TEXT } });
});

test("refuses a report in a missing folder before it sends anything", async () => {
  let turns = 0;
  const { url } = await startAgent({ agent: () => String(++turns) });
  const { code, stderr } = await runParley(["check", url, "--html", "nowhere/r.html"]);
  expect([code, turns]).toEqual([2, 0]);
  expect(stderr).toContain("nowhere/r.html");
});
