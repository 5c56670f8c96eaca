import { onTestFinished } from "vitest";
import { demoAgent, demoCard } from "../../src/demo-agent.ts";
import { type ServeOptions, type Server, serve } from "../../src/server/serve.ts";

/** What every test server wants: a free port, nothing on disk, no log, and no waiting for tasks at the end. */
export const TEST_SETTINGS = { port: 0, logLevel: "silent", timeouts: { drain: 1 } } as const;

/** Serves the demo agent, or whatever `options` say, until the test ends. */
export async function startAgent(options: Partial<ServeOptions> = {}): Promise<Server> {
  const server = await serveAgent(options);
  onTestFinished(() => server.close());
  return server;
}

/** The same for `beforeAll`. The caller closes it. */
export function serveAgent(options: Partial<ServeOptions> = {}): Promise<Server> {
  return serve({ ...TEST_SETTINGS, store: "memory", card: demoCard, agent: demoAgent, ...options });
}
