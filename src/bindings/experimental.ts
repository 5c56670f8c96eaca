// The bindings that are off until asked for. One row here gives a binding its server setting, its short
// name for clients and policies, and its place in negotiation. Its code loads on first use.
import type { z } from "zod";
import { isNamed } from "../negotiation/card/interfaces.ts";
import type { BindingAbility } from "../negotiation/contract.ts";
import type { Policy } from "../negotiation/policy.ts";
import type { BindingClient, BindingServer } from "./binding.ts";
import { STANDARD_CLIENTS } from "./standard.ts";
import { WEBSOCKET, websocketSettings } from "./websocket/settings.ts";

interface Row<Schema extends z.ZodType> extends Omit<BindingAbility, "shortName"> {
  /** The server's setting. `false` leaves the binding off, as leaving the setting out does. */
  readonly settings: Schema;
  loadServer(settings: Exclude<z.output<Schema>, false>): Promise<BindingServer>;
  loadClient(): Promise<BindingClient>;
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
