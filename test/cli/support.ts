import { afterAll, beforeAll } from "vitest";
import { type RunOptions, runParley, startParley } from "../support/cli.ts";
import { startSdkAgent } from "../support/sdk-agent.ts";

const STARTERS = {
  demo: () => startParley(["demo", "--store", "memory"]),
  sdk: () => startSdkAgent(),
};

export const PEERS = Object.keys(STARTERS) as (keyof typeof STARTERS)[];

/** Runs an agent for the enclosing suite, and gives ways to call it with the command. */
export function usePeer(kind: keyof typeof STARTERS) {
  let agent: { url: string; close(): Promise<unknown> };
  beforeAll(async () => {
    agent = await STARTERS[kind]();
  });
  afterAll(() => agent.close());

  const run = (args: string[], options?: RunOptions) => runParley([...args, "-a", agent.url], options);
  return {
    run,
    url: () => agent.url,
    async json(args: string[], options?: RunOptions) {
      return JSON.parse((await run([...args, "-o", "json"], options)).stdout);
    },
  };
}

export function jsonLines(text: string) {
  return text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}
