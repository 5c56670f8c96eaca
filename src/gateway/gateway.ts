import { z } from "zod";
import type { Outcome } from "../negotiation/contract.ts";
import { checkSettings } from "../protocol/settings/check.ts";
import {
  type Host,
  type HostedAgent,
  type HostOptions,
  type ServedAgent,
  startHost,
} from "../server/host.ts";
import { agentOptions } from "../server/settings/agent.ts";
import { hostOptions } from "../server/settings/host.ts";
import type { Downgrades } from "./downgrades.ts";
import { FrontedAgent } from "./fronted-agent.ts";
import { agentName, frontingSettings, gatewayAgentSettings, storageSettings } from "./settings.ts";
import type { UpstreamOptions, UpstreamStatus } from "./upstream/upstream.ts";

/** Besides an agent's settings in a file, what only code can give. */
const gatewayAgentOptions = gatewayAgentSettings.extend({
  ...agentOptions.shape,
  credentials: z.custom<UpstreamOptions["credentials"]>().optional(),
  bindings: z.custom<UpstreamOptions["bindings"]>().optional(),
  egress: z.custom<UpstreamOptions["egress"]>().optional(),
});

const gatewayOptions = hostOptions.extend({
  ...storageSettings.shape,
  agents: z.record(agentName, gatewayAgentOptions),
});

/** The settings of parley.yaml, under the same names. */
export type GatewayOptions = z.input<typeof gatewayOptions>;

export interface GatewayAgent extends ServedAgent {
  readonly downgrades: Downgrades;
  /** The contract for new tasks, or the refusal. It reads the card, and sends the upstream no call. */
  outcome(): Promise<Outcome>;
  /** Asks the upstream now. It names the upstream's address, so it is for operators only. */
  status(): Promise<UpstreamStatus>;
}

export interface Gateway extends Omit<Host, "agents" | "update"> {
  readonly agents: readonly GatewayAgent[];
  /** Puts new options in force without ending any call or stream, or fails and changes nothing. */
  update(options: GatewayOptions): Promise<void>;
}

type Opened = Map<string, FrontedAgent>;

/** Separates the members that `shape` names from the rest. */
function divide<All extends object, Shape extends object>(
  all: All,
  shape: Shape,
): [Pick<All, keyof Shape & keyof All>, Omit<All, keyof Shape>] {
  const entries = Object.entries(all).filter(([, value]) => value !== undefined);
  const [named, rest] = [true, false].map((isNamed) =>
    Object.fromEntries(entries.filter(([key]) => key in shape === isNamed)),
  );
  return [named as Pick<All, keyof Shape & keyof All>, rest as Omit<All, keyof Shape>];
}

/** A gateway is a host whose agents are remote. Each is added to `opened` as the host opens it. */
function hostOptionsFor(options: GatewayOptions, opened: Opened): HostOptions {
  const { agents, ...shared } = checkSettings(gatewayOptions, options);
  const [storage, host] = divide(shared, storageSettings.shape);
  const hosted = Object.entries(agents).map(([name, settings]): HostedAgent => {
    const [served, remote] = divide(settings, agentOptions.shape);
    const [fronting, upstream] = divide(remote, frontingSettings.shape);
    return {
      ...storage,
      ...served,
      name,
      open(context): FrontedAgent {
        const link = { ...upstream, parts: served.parts };
        const agent = new FrontedAgent(link, { ...fronting, publicUrl: host.publicUrl }, context);
        opened.set(name, agent);
        return agent;
      },
    };
  });
  return { ...host, agents: hosted };
}

/** Serves remote agents on every binding. It waits for none of them, so a dead one delays nothing. */
export async function startGateway(options: GatewayOptions): Promise<Gateway> {
  let fronted: Opened = new Map();
  const host = await startHost(hostOptionsFor(options, fronted));
  const { url, port, operator, operatorUrl } = host;
  return {
    url,
    port,
    operator,
    operatorUrl,
    get logger() {
      return host.logger;
    },
    get agents() {
      return host.agents.flatMap((served) => {
        const agent = fronted.get(served.name);
        return agent ? [viewOf(served, agent)] : [];
      });
    },
    async update(next) {
      const opened: Opened = new Map();
      await host.update(hostOptionsFor(next, opened));
      fronted = opened;
    },
    close: () => host.close(),
    [Symbol.asyncDispose]: () => host.close(),
  };
}

function viewOf(served: ServedAgent, agent: FrontedAgent): GatewayAgent {
  const { name, url, tenant, store } = served;
  return {
    name,
    url,
    tenant,
    store,
    downgrades: agent.downgrades,
    card: () => served.card(),
    interfaces: () => served.interfaces(),
    outcome: () => agent.outcome(),
    status: () => agent.status(),
  };
}
