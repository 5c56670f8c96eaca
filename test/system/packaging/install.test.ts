// What a new user does first, from a clone of the last commit, on a machine with Node and git but no compiler.
import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { startServer } from "../../support/programs.ts";
import { inProject } from "../../support/project-root.ts";

const INSTALL_MS = 300_000;

const PROGRAM = `
import { type Part, connect, serve } from "parley-a2a";

// @ts-expect-error A Part has one content. If this compiles, the types did not arrive.
export const twoContents: Part = { text: "a", url: "b" };

const card = { name: "Shout", description: "Shouts back." };
const server = await serve({ card, port: 0, agent: ({ text }) => text.toUpperCase() });
const reply = await (await connect(server.url)).send("hello");
console.log(reply.text);
await server.close();
`;

let folder: string;
let barePath: string;

async function run(cwd: string, ...command: string[]): Promise<string> {
  try {
    return (await promisify(execFile)("env", [barePath, ...command], { cwd })).stdout.trim();
  } catch (error) {
    throw new Error(`${error.message}${error.stdout}`);
  }
}

async function freshClone(name: string): Promise<string> {
  await run(folder, "git", "clone", "--quiet", inProject(), name);
  return join(folder, name);
}

async function expectEchoingGateway(cwd: string, ...command: string[]): Promise<void> {
  const gateway = await startServer(["env", barePath, ...command, "--port=0"], cwd);
  // Closing signals only the first process, and waits for all that share its output.
  onTestFinished(gateway.close);
  const response = await fetch(`${gateway.url}/rest/message:send`, {
    method: "POST",
    headers: { "content-type": "application/json", "a2a-version": "1.0" },
    body: JSON.stringify({ message: { messageId: "1", role: "ROLE_USER", parts: [{ text: "hello" }] } }),
  });
  expect(await response.json()).toMatchObject({ task: { artifacts: [{ parts: [{ text: "hello" }] }] } });
}

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "parley-install-"));
  barePath = `PATH=${join(folder, "bin")}`;
  await mkdir(join(folder, "bin"));
  // The last three are for the shell scripts that git is partly made of.
  for (const tool of ["node", "npm", "git", "sh", "basename", "sed", "uname"]) {
    const { stdout } = await promisify(execFile)("sh", ["-c", `command -v ${tool}`]);
    await symlink(stdout.trim(), join(folder, "bin", tool));
  }
});

afterAll(() => rm(folder, { recursive: true }));

it("runs the gateway with `npm start` alone", { timeout: INSTALL_MS }, async () => {
  const clone = await freshClone("started");
  await expectEchoingGateway(clone, "npm", "start", "--");
  expect(await run(clone, "git", "status", "--porcelain")).toBe("");
});

const SOURCES = {
  async tarball() {
    const clone = await freshClone("packed");
    const [{ filename }] = JSON.parse(
      await run(clone, "npm", "pack", "--json", "--foreground-scripts=false"),
    );
    return join(clone, filename);
  },
  "git URL": async () => `git+${pathToFileURL(inProject())}`,
};

describe.each(Object.entries(SOURCES))("installed from a %s", (_name, source) => {
  let project: string;

  beforeAll(async () => {
    project = await mkdtemp(join(folder, "project-"));
    await writeFile(join(project, "package.json"), JSON.stringify({ type: "module" }));
    await run(project, "npm", "install", "--no-audit", "--prefer-offline", await source());
  }, INSTALL_MS);

  it("has a command that runs the gateway", () =>
    expectEchoingGateway(project, "node_modules/.bin/parley", "gateway"));

  it("has a library that compiles under strict checks, and runs", async () => {
    await writeFile(join(project, "program.ts"), PROGRAM);
    const compiler = inProject("node_modules/typescript/bin/tsc");
    await run(
      project,
      "node",
      compiler,
      "--strict",
      "--module",
      "nodenext",
      "--target",
      "es2022",
      "program.ts",
    );
    expect(await run(project, "node", "program.js")).toBe("HELLO");
  });
});
