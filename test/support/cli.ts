import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, vi } from "vitest";

export const PARLEY = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));

const folders: string[] = [];
const running = new Set<() => Promise<unknown>>();

afterAll(async () => {
  await Promise.all([...running].map((kill) => kill()));
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** A temporary folder holding these files, removed when the test file ends. */
export function folderWith(files: Record<string, string | Uint8Array> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "parley-"));
  folders.push(folder);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export interface RunOptions {
  /** A new temporary folder by default. */
  cwd?: string;
  env?: Record<string, string>;
  input?: string | Uint8Array;
}

/** Starts the built command. It is killed when the test file ends, if it still runs. */
export function spawnParley(args: string[], { cwd = folderWith(), env, input }: RunOptions = {}) {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !/^(PARLEY_|A2ACLI_|npm_|(FORCE|NO)_COLOR)/.test(name),
  );
  const child = spawn(process.execPath, [PARLEY, ...args], {
    cwd,
    env: { ...Object.fromEntries(inherited), ...env },
  });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const ended = once(child, "close").then(([code]) => {
    running.delete(kill);
    return { code: code as number | null, ...output };
  });
  const stop = (signal: NodeJS.Signals = "SIGTERM") => {
    child.kill(signal);
    return ended;
  };
  const kill = () => stop("SIGKILL");
  running.add(kill);

  /** Waits until stdout or stderr matches, and fails with the output if the command ends first. */
  const printed = async (pattern: RegExp) => {
    const find = () => pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
    await vi.waitUntil(() => find() || !running.has(kill), { timeout: 25_000, interval: 10 });
    const match = find();
    if (!match)
      throw new Error(`parley ended without printing ${pattern}:\n${output.stdout}${output.stderr}`);
    return match;
  };
  return { child, cwd, output, ended, stop, printed };
}

/** Runs the built command to its end. */
export function runParley(args: string[], options?: RunOptions) {
  return spawnParley(args, options).ended;
}

/** Starts `parley gateway` or `parley demo`, on a free port unless one is given, and waits until it listens. */
export async function startParley(args: string[], options?: RunOptions) {
  const server = spawnParley(args.includes("--port") ? args : [...args, "--port", "0"], options);
  const [, url = ""] = await server.printed(/listening on (\S+)[\s\S]*Try it/);
  return { ...server, url, close: () => server.stop() };
}
