// From the command line and a configuration file to a gateway's options.
import { existsSync } from "node:fs";
import { DEFAULT_CONFIG, nameForAddress, readGatewayConfig } from "../gateway/config.ts";
import type { GatewayOptions } from "../gateway/gateway.ts";
import { policyIn } from "./agent-flags.ts";
import { usageError } from "./failure.ts";
import { hostOverrides, type ServerFlags } from "./serving.ts";

export interface GatewayFlags extends ServerFlags {
  readonly config?: string;
  readonly policy?: string;
  readonly console?: boolean;
}

type Agents = GatewayOptions["agents"];

export function configIn({ config }: Pick<GatewayFlags, "config">): string | undefined {
  return config ?? (existsSync(DEFAULT_CONFIG) ? DEFAULT_CONFIG : undefined);
}

export function agentAt(url: string): Agents {
  return { [nameForAddress(url)]: { url, path: "/" } };
}

/** `named` is the agent on the command line. Flags win over the file, for every agent. */
export async function gatewayOptionsFrom(named: Agents, flags: GatewayFlags): Promise<GatewayOptions> {
  const config = flags.config === undefined ? undefined : await readGatewayConfig(flags.config);
  const policy = await policyIn(flags);
  const agents = Object.entries({ ...config?.agents, ...named }).map(([name, agent]) => {
    if (policy && agent.policy) {
      throw usageError(
        `The agent ${name} has a policy of its own.`,
        "Leave out --policy, or remove that one.",
      );
    }
    const parts = { ...agent.parts, urls: flags.urlParts ?? agent.parts?.urls };
    return [name, { ...agent, parts, policy: policy ?? agent.policy, store: flags.store ?? agent.store }];
  });
  if (agents.length === 0) {
    throw usageError(
      `${flags.config} names no agents.`,
      "Add one under `agents:`, or give its URL on the command line.",
    );
  }
  // The flag switches the binding on, and leaves it the limits that the file gives.
  const websocket = config?.websocket || flags.websocket;
  const operator = config?.operator ?? (flags.console ? {} : undefined);
  return { ...config, ...hostOverrides(flags), operator, websocket, agents: Object.fromEntries(agents) };
}
