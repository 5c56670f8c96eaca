import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Upstream, type UpstreamOptions } from "../../src/gateway/upstream/upstream.ts";
import { type HostOptions, startHost } from "../../src/server/host.ts";

/** A host whose one agent is the upstream at `url`. It closes with the test. */
export async function gatewayTo(
  { url }: { url: string },
  options: Partial<UpstreamOptions> = {},
  { store = "memory", ...host }: Partial<HostOptions> & { store?: string } = {},
) {
  let upstream!: Upstream;
  const policy = { fallbacks: { pollInterval: 10 }, ...options.policy };
  const open = (context: { authenticates: boolean }) => {
    upstream = new Upstream({ url, ...options, policy }, context);
    return upstream;
  };
  const agents = [{ name: "fronted", path: "/", store, open }];
  const started = await startHost({ port: 0, logLevel: "silent", timeouts: { drain: 1 }, ...host, agents });
  onTestFinished(() => started.close());
  return { url: started.url, close: () => started.close(), upstream };
}

export async function storeFile() {
  const folder = await mkdtemp(join(tmpdir(), "parley-upstream-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return join(folder, "tasks.db");
}
