import { onTestFinished } from "vitest";
import { attachConsole, type InspectorOptions, startInspector } from "../../src/console/console.ts";
import { type GatewayOptions, startGateway } from "../../src/gateway/gateway.ts";
import { createLogger } from "../../src/server/telemetry/logger.ts";
import { TEST_SETTINGS } from "../support/agent.ts";

/** Makes the requests that the console's page at this address would make. */
export function apiAt(url: string, agent: string) {
  const { origin, hash } = new URL(url);
  const token = hash.replace("#token=", "");
  const post = (name: string, request: object = {}) =>
    fetch(`${origin}/api/${name}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify({ agent, ...request }),
    });
  const ask = async (name: string, request?: object) => {
    const text = await (await post(name, request)).text();
    const lines = text.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
    const values = lines.flatMap((line) => line.value ?? []);
    const all = (member: string) => values.flatMap((value) => value[member] ?? []);
    return { text, value: values.at(-1), problem: lines.at(-1)?.problem, all };
  };
  return { url, origin, token, post, ask };
}

/** A gateway with its console, until the test ends. A lone upstream is the agent "a". */
export async function startConsole(
  upstream: string | GatewayOptions["agents"],
  options: Partial<GatewayOptions> = {},
) {
  const agents = typeof upstream === "string" ? { a: { url: upstream } } : upstream;
  const gateway = await startGateway({
    ...TEST_SETTINGS,
    store: "memory",
    operator: { port: 0 },
    agents,
    ...options,
  });
  const served = attachConsole(gateway);
  onTestFinished(() => {
    served.close();
    return gateway.close();
  });
  return { gateway, ...apiAt(served.url, "a") };
}

/** What `parley inspect` serves, until the test ends. */
export async function startInspecting(address: string, options: Partial<InspectorOptions> = {}) {
  const served = await startInspector(address, { port: 0, logger: createLogger("silent"), ...options });
  onTestFinished(() => served.close());
  return apiAt(served.url, new URL(address).host);
}
