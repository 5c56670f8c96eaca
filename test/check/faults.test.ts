import { afterAll, beforeAll, test } from "vitest";
import { checkAgent } from "../../src/check/check.ts";
import { demoAgent } from "../../src/demo-agent.ts";
import { discover } from "../../src/negotiation/card/discover.ts";
import type { Server } from "../../src/server/serve.ts";
import { serveAgent } from "../support/agent.ts";
import type { Binding } from "../support/peer-basics.ts";
import { type Fault, startGrpcProxy, startHttpProxy } from "./faulty-proxy.ts";
import { FAULTS } from "./planted-faults.ts";
import { API_KEY, AUTH, findingsIn, rowOf } from "./support.ts";

let server: Server;

beforeAll(async () => {
  server = await serveAgent({
    auth: AUTH,
    // No pauses, so that the many checks are quick.
    agent: (context) => {
      delete context.message.metadata?.delayMs;
      return demoAgent(context);
    },
  });
});
afterAll(() => server.close());

/** Checks Parley with one of its bindings behind the proxy. */
async function checkThrough(binding: Binding, fault: Fault) {
  const proxy = await (binding === "GRPC" ? startGrpcProxy : startHttpProxy)(server.url, fault);
  const { card } = await discover(server.url);
  const supportedInterfaces = card.supportedInterfaces.map((entry) =>
    entry.protocolBinding === binding
      ? { ...entry, url: entry.url.replace(new URL(server.url).host, new URL(proxy.url).host) }
      : entry,
  );
  return checkAgent({ ...card, supportedInterfaces }, { credentials: { apiKey: API_KEY } }).finally(
    proxy.close,
  );
}

test.concurrent.for(["HTTP+JSON", "JSONRPC", "GRPC"] as const)(
  "a sound proxy passes on %s",
  async (binding, { expect }) => {
    const report = await checkThrough(binding, {});
    expect(findingsIn(report)).toEqual([]);
    expect(report.ok).toBe(true);
  },
);

test.concurrent("a bad Part that is refused only for its media type is untested", async ({ expect }) => {
  const report = await checkThrough("JSONRPC", {
    request({ body }) {
      if (!body.includes("not*base64!")) return undefined;
      const error = { code: -32005, message: "No files" };
      return { status: 200, body: JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(body).id, error }) };
    },
  });
  expect(rowOf(report, "invalid.base64")).toMatchObject({
    "JSONRPC 1.0": { status: "untested" },
    "HTTP+JSON 1.0": { status: "passed" },
  });
});

test.concurrent.for(Object.entries(FAULTS))("catches a proxy that %s", async ([, planted], { expect }) => {
  const { by, on = "HTTP+JSON", warns = false, at } = planted;
  const report = await checkThrough(on, planted);
  const label = `${on} 1.0`;
  const { status, differences = [] } = rowOf(report, by)[label] ?? {};

  expect(status).toBe(warns ? "warning" : "failed");
  expect(report.ok).toBe(warns);
  if (at) expect(differences.map(({ path }) => path)).toContain(at);
  expect(findingsIn(report).filter((finding) => !finding.endsWith(label))).toEqual([]);
});
