// Finds and starts the programs that scripts/install-peers.sh puts under .cache/.
import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { inProject } from "./project-root.ts";

const KEPT_STDERR = 8192;

const QUIET_ENVIRONMENT = {
  OTEL_SDK_DISABLED: "true",
  OTEL_INSTRUMENTATION_A2A_SDK_ENABLED: "false",
  PYTHONUNBUFFERED: "1",
  // Loopback traffic must not be sent to a proxy that the machine has for other purposes.
  no_proxy: "127.0.0.1,localhost",
};

export class NotInstalled extends Error {}

/** The path of a program under .cache/. */
export function installed(path: string): string {
  const program = inProject(".cache", path);
  if (!existsSync(program)) throw new NotInstalled(`${program} is missing. Run scripts/install-peers.sh.`);
  return program;
}

/** The interpreter of the environment that test/peers/python/requirements/<name>.txt describes. */
export function python(name: string): string {
  return installed(`python/${name}/bin/python`);
}

export type Command = readonly [string, ...string[]];

export interface Program {
  readonly pid: number;
  /** Rejects, with the end of the program's stderr, if the program ends first. */
  readLine(): Promise<string>;
  writeLine(line: string): void;
  /** Discards what the program prints from now on, so that a full pipe cannot stall it. */
  ignoreOutput(): void;
  close(): Promise<void>;
}

export function startProgram([command, ...args]: Command, cwd?: string): Program {
  const child: ChildProcessByStdio<Writable, Readable, Readable> = spawn(command, args, {
    cwd,
    env: { ...process.env, ...QUIET_ENVIRONMENT },
  });
  const closed = once(child, "close");
  const output = createInterface(child.stdout);
  const lines = output[Symbol.asyncIterator]();
  let stderr = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-KEPT_STDERR);
  });
  return {
    pid: child.pid ?? Number.NaN,
    async readLine() {
      const { done, value } = await lines.next();
      if (!done) return value;
      await closed;
      throw new Error(`${command} ${args.join(" ")} ended:\n${stderr}`);
    },
    writeLine: (line) => child.stdin.write(`${line}\n`),
    ignoreOutput() {
      output.close();
      child.stdout.resume();
    },
    async close() {
      child.kill("SIGTERM");
      await closed;
    },
  };
}

/** Starts a server, and waits for the first loopback URL that it prints. */
export async function startServer(command: Command, cwd?: string): Promise<Program & { url: string }> {
  const program = startProgram(command, cwd);
  for (;;) {
    const url = /http:\/\/127\.0\.0\.1:\d+/.exec(await program.readLine())?.[0];
    if (!url) continue;
    program.ignoreOutput();
    return { ...program, url };
  }
}
