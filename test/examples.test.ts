import { execFile, spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { folderWith } from "./support/cli.ts";
import { freePort } from "./support/free-port.ts";

const pathOf = (name) => resolve("examples", name);
const run = async (name, ...args) =>
  (await promisify(execFile)(process.execPath, [pathOf(name), ...args], { cwd: folderWith() })).stdout;

describe("the examples", () => {
  it("stream from an agent to a client", async () => {
    const port = await freePort();
    const agent = spawn(process.execPath, [pathOf("streaming-agent.js")], {
      cwd: folderWith(),
      env: { ...process.env, PORT: String(port) },
    });
    onTestFinished(() => void agent.kill());
    const url = `http://127.0.0.1:${port}`;
    await expect
      .poll(async () => (await fetch(`${url}/.well-known/agent-card.json`)).ok, { timeout: 20_000 })
      .toBe(true);
    expect(await run("streaming-client.js", url)).toBe("HELLO THERE ");
  });

  it.each([
    ["streaming-agent.js", 12],
    ["streaming-client.js", 5],
  ])("keep %s within %i lines", (name, most) => {
    expect(readFileSync(pathOf(name), "utf8").trimEnd().split("\n").length).toBeLessThanOrEqual(most);
  });

  it("hold a conversation", async () => {
    expect(await run("conversation.js")).toMatch(/^For how many\?\n.*guests.*4.*table.*12/);
  });

  it("take a file and refuse a disguised one", async () => {
    expect(await run("checked-files.js")).toBe("2 rows\npart.media_type_mismatch message.parts[0]\n");
  });
});
