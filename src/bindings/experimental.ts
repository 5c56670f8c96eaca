// The bindings that are off until asked for. One row here gives a binding its server setting, its short
// name for clients and policies, and its place in negotiation. Its code loads on first use.
import type { z } from "zod";
import type { CardFetcher } from "../negotiation/card/discover.ts";
import { isNamed } from "../negotiation/card/interfaces.ts";
import type { BindingAbility } from "../negotiation/contract.ts";
import type { Policy } from "../negotiation/policy.ts";
import type { BindingClient, BindingServer, Target } from "./binding.ts";
import { isRemote, MQTT, mqttSettings } from "./mqtt/settings.ts";
import { STANDARD_CLIENTS } from "./standard.ts";
import { WEBSOCKET, websocketSettings } from "./websocket/settings.ts";

interface Row<Schema extends z.ZodType> extends Omit<BindingAbility, "shortName"> {
  /** The server's setting. `false` leaves the binding off, as leaving the setting out does. */
  readonly settings: Schema;
  loadServer(settings: Exclude<z.output<Schema>, false>): Promise<BindingServer>;
  loadClient(): Promise<BindingClient>;
  /** Whether these settings let other machines call, wherever the server's own port is. */
  isExposed?(settings: Exclude<z.output<Schema>, false>): boolean;
  /** Reads the card at an address of one of its schemes. */
  fetchCard?(from: Pick<Target, "url" | "egress" | "broker">, signal: AbortSignal): Promise<Uint8Array>;
}

function row<Schema extends z.ZodType>(definition: Row<Schema>): Row<Schema> {
  return definition;
}

/** By short name, in the order in which a card lists them after the standard three. */
const TABLE = {
  websocket: row({
    name: WEBSOCKET,
    versions: ["1.0"],
    schemes: ["wss", "ws"],
    settings: websocketSettings,
    loadServer: async (settings) => (await import("./websocket/server.ts")).createWebSocketServer(settings),
    loadClient: async () => (await import("./websocket/client.ts")).webSocketClient,
  }),
  mqtt: row({
    name: MQTT,
    versions: ["1.0"],
    schemes: ["mqtts", "mqtt"],
    settings: mqttSettings,
    loadServer: async (settings) => (await import("./mqtt/server.ts")).createMqttServer(settings),
    loadClient: async () => (await import("./mqtt/client.ts")).mqttClient,
    isExposed: isRemote,
    fetchCard: async (from, signal) => (await import("./mqtt/caller.ts")).fetchRetainedCard(from, signal),
  }),
};

export type ExperimentalName = keyof typeof TABLE;

export const EXPERIMENTAL_NAMES = Object.keys(TABLE) as readonly ExperimentalName[];

/** The members that these bindings add to a server's settings. */
export const experimentalSettings = Object.fromEntries(
  EXPERIMENTAL_NAMES.map((name) => [name, TABLE[name].settings.optional()]),
) as { [Name in ExperimentalName]: z.ZodOptional<(typeof TABLE)[Name]["settings"]> };

export type ExperimentalSettings = Partial<Record<ExperimentalName, unknown>>;

export function switchedOn(settings: ExperimentalSettings): ExperimentalName[] {
  return EXPERIMENTAL_NAMES.filter((name) => settings[name]);
}

/** The first binding that checked settings open to other machines by a way of its own. */
export function exposedBy(settings: ExperimentalSettings): ExperimentalName | undefined {
  return switchedOn(settings).find((name) => TABLE[name].isExposed?.(settings[name] as never));
}

/** The binding that has cards at such an address. Whoever types one has asked for that binding. */
export function bindingAt(source: unknown): ExperimentalName | undefined {
  const address = typeof source === "string" || source instanceof URL ? String(source) : "";
  const scheme = URL.parse(address)?.protocol.slice(0, -1) ?? "";
  return EXPERIMENTAL_NAMES.find((name) => TABLE[name].fetchCard && TABLE[name].schemes?.includes(scheme));
}

/** Lets discovery find a card that is not served over HTTP. */
export function cardFetcher(broker?: Target["broker"]): CardFetcher {
  return (url, egress, signal) => {
    const name = bindingAt(url);
    return name && TABLE[name].fetchCard?.({ url, egress, broker }, signal);
  };
}

/** The server halves that checked settings switch on. Each holds connections, so load them once for a host. */
export function loadExperimentalServers(settings: ExperimentalSettings): Promise<BindingServer[]> {
  return Promise.all(switchedOn(settings).map((name) => TABLE[name].loadServer(settings[name] as never)));
}

export const EXPERIMENTAL_CLIENTS = EXPERIMENTAL_NAMES.map((shortName): BindingClient & BindingAbility => {
  const { name, versions, schemes, loadClient } = TABLE[shortName];
  return {
    name,
    shortName,
    versions,
    schemes,
    open(target) {
      const opening = loadClient().then((client) => client.open(target));
      return {
        invoke: async (operation, request, call) => (await opening).invoke(operation, request, call),
        close: async () => (await opening).close(),
      };
    },
  };
});

/** The standard clients, and the experimental ones that `binding` names or the policy allows by name. */
export function clientsFor(binding?: string, policy?: Policy): (BindingClient & BindingAbility)[] {
  const asked = [binding ?? [], policy?.bindings?.allow ?? []].flat();
  const wanted = EXPERIMENTAL_CLIENTS.filter((client) => asked.some((written) => isNamed(client, written)));
  return [...STANDARD_CLIENTS, ...wanted];
}
