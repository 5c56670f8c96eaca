import { fileURLToPath } from "node:url";
import { type Command, installed, python, startProgram, startServer } from "../test/support/programs.ts";
import { inProject } from "../test/support/project-root.ts";
import { openGenerator } from "./load/generator.ts";
import { type Round, type RoundPlan, runRound } from "./load/round.ts";
import type { Workload } from "./workloads.ts";

export const CONTENDERS = ["parley", "sdk", "floor", "go", "python"] as const;

export type Contender = (typeof CONTENDERS)[number];

/** A contender's process, ready to be put under load. */
export interface Subject {
  readonly pid: number;
  run(plan: RoundPlan): Promise<Round>;
  close(): Promise<void>;
}

export interface Setting {
  readonly workload: Workload;
  /** The agent that a client or a gateway calls. */
  readonly upstream: string;
  /** Options for Node in Parley's process. */
  readonly parleyFlags: readonly string[];
}

export function benchProgram(name: string, args: readonly string[], flags: readonly string[] = []): Command {
  return [
    process.execPath,
    ...flags,
    fileURLToPath(new URL(`programs/${name}.js`, import.meta.url)),
    ...args,
  ];
}

/** Nothing, where the contender has no part in the workload. */
export function commandFor(contender: Contender, setting: Setting): Command | undefined {
  const { workload, upstream, parleyFlags } = setting;
  const { role, store, binding } = workload;
  const parley = (...args: string[]): Command => [
    process.execPath,
    ...parleyFlags,
    inProject("dist/cli/main.js"),
    ...args,
    "--port=0",
    ...(store === "memory" ? ["--store=memory"] : []),
  ];
  const inMemoryServer = role === "server" && store === "memory";
  switch (contender) {
    case "parley":
      if (role === "client") return benchProgram("client", [contender, upstream], parleyFlags);
      return role === "gateway" ? parley("gateway", upstream) : parley("demo");
    case "sdk":
    case "floor":
      if (role === "client") return benchProgram("client", [contender, upstream]);
      if (role === "server") return benchProgram(contender, [store]);
      return contender === "floor" ? benchProgram("floor-proxy", [upstream]) : undefined;
    case "go":
      return inMemoryServer ? [installed("go/peer"), "agent", binding] : undefined;
    case "python":
      return inMemoryServer ? [python("sdk"), inProject("test/peers/python/agent.py"), binding] : undefined;
  }
}

function startClient(command: Command, folder: string): Subject {
  const client = startProgram(command, folder);
  return {
    ...client,
    async run(plan) {
      client.writeLine(JSON.stringify(plan));
      return JSON.parse(await client.readLine());
    },
  };
}

export async function startSubject(command: Command, workload: Workload, folder: string): Promise<Subject> {
  if (workload.role === "client") return startClient(command, folder);
  const server = await startServer(command, folder);
  return {
    ...server,
    async run(plan) {
      // Servers close connections that sit idle while the others take their turns, so each round has its own.
      const generator = await openGenerator(server.url, workload);
      try {
        return await runRound(generator.newCaller, plan);
      } finally {
        await generator.close();
      }
    },
  };
}
