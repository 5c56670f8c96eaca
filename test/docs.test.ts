// Each ```ts block in the manual is a whole program. These tests compile and run them all.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { dirname, join, resolve } from "node:path";
import { connect } from "parley-a2a";
import ts from "typescript";
import { afterAll, describe, expect, it, vi } from "vitest";
import { startAgent } from "./support/agent.ts";

const { leftRunning } = vi.hoisted(() => ({ leftRunning: new Set() }));

// A sample takes the default port and store, which a test must not.
vi.mock("parley-a2a", async (original) => {
  const library = await original();
  const serve = async (options) => {
    const server = await library.serve({ ...options, port: 0, store: "memory", logLevel: "silent" });
    if (options.port === undefined) leftRunning.add(server);
    return server;
  };
  return { ...library, serve };
});

const pages = [
  "README.md",
  ...readdirSync("docs").flatMap((name) => (name.endsWith(".md") ? `docs/${name}` : [])),
];
const samples = pages.flatMap((page) =>
  [...readFileSync(page, "utf8").matchAll(/^```ts\n(.*?)^```/gms)].map(([, code], index) => ({
    name: `${page.replace(/\W/g, "-")}-${index + 1}`,
    code,
  })),
);

// Inside the project, "parley-a2a" resolves to the built package by its own name.
mkdirSync(".cache", { recursive: true });
const folder = mkdtempSync(resolve(".cache/samples-"));
afterAll(() => rmSync(folder, { recursive: true }));

function save(name, code) {
  writeFileSync(join(folder, name), code);
  return join(folder, name);
}

describe("the manual", () => {
  it("has samples that compile against the published types", () => {
    const program = ts.createProgram(
      samples.map(({ name, code }) => save(`${name}.ts`, code)),
      { strict: true, noEmit: true, skipLibCheck: true, module: ts.ModuleKind.NodeNext, types: ["node"] },
    );
    const problems = ts
      .getPreEmitDiagnostics(program)
      .map(
        ({ file, messageText }) => `${file?.fileName}: ${ts.flattenDiagnosticMessageText(messageText, " ")}`,
      );
    expect(samples.length).toBeGreaterThan(10);
    expect(problems).toEqual([]);
  }, 120_000);

  it.each(samples)("has a sample $name that runs", async ({ name, code }) => {
    const { url } = await startAgent();
    vi.spyOn(process.stdout, "write").mockReturnValue(true);
    vi.spyOn(console, "log").mockImplementation(() => {});
    const complaints = vi.spyOn(console, "error").mockImplementation(() => {});
    await import(save(`${name}.run.ts`, code.replaceAll("http://127.0.0.1:8080", url))).finally(
      vi.restoreAllMocks,
    );
    expect(complaints).not.toHaveBeenCalled();
    for (const server of leftRunning) {
      const agent = await connect(server.url);
      expect((await agent.send("hello")).state).toMatch(/COMPLETED|INPUT_REQUIRED/);
      await server.close();
    }
    leftRunning.clear();
  });

  it.each(pages)("has no dead link in %s", (page) => {
    const links = [...readFileSync(page, "utf8").matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(
      ([, link]) => link,
    );
    expect(links.filter((link) => !existsSync(join(dirname(page), link)))).toEqual([]);
  });
});
