import type { BindingClient, RenewedToken, Target, Transport } from "../bindings/binding.ts";
import type { Egress } from "../egress/egress.ts";
import type { Route } from "../negotiation/contract.ts";
import { quoted, refusalError } from "../negotiation/refusal.ts";

export interface ConnectionOptions
  extends Pick<Target, "limits" | "legacyFileBytes" | "onWire" | "onUpload" | "broker"> {
  readonly bindings: readonly BindingClient[];
  egressFor(route: Route): Egress;
  renewToken(route: Route, authorization: string): Promise<RenewedToken | undefined>;
}

interface Connection {
  readonly transport: Transport;
  readonly egress: Egress;
}

/** Far more than one card lists. Only an agent that keeps moving gets here. */
const MOST_CONNECTIONS = 64;

/** One transport for each route in use, shared by every contract that has that route. */
export class Connections {
  private readonly options: ConnectionOptions;
  private readonly open = new Map<string, Connection>();
  private readonly keys = new WeakMap<Route, string>();

  constructor(options: ConnectionOptions) {
    this.options = options;
  }

  transportFor(route: Route): Transport {
    let key = this.keys.get(route);
    if (key === undefined) {
      const { url, dialect, fileBytes, allow, security } = route;
      const { protocolBinding } = route.interface;
      key = JSON.stringify([protocolBinding, url, dialect, fileBytes, allow, security.sendsCredentials]);
      this.keys.set(route, key);
    }
    return (this.open.get(key) ?? this.add(key, route)).transport;
  }

  async close(): Promise<void> {
    await Promise.all([...this.open].map(([key, connection]) => this.remove(key, connection)));
  }

  private add(key: string, route: Route): Connection {
    const { bindings, egressFor, renewToken, ...target } = this.options;
    const name = route.interface.protocolBinding;
    const binding = bindings.find((candidate) => candidate.name === name);
    if (binding === undefined) {
      throw refusalError({
        code: "interface.binding",
        message: `The task began over ${quoted(name)}, which is no longer switched on.`,
        hint: "Switch that binding on again.",
      });
    }
    const [oldest] = this.open;
    if (oldest && this.open.size >= MOST_CONNECTIONS) void this.remove(...oldest);
    const egress = egressFor(route);
    const transport = binding.open({
      ...target,
      url: new URL(route.url),
      version: route.dialect,
      legacyFileBytes: target.legacyFileBytes ?? route.fileBytes,
      egress,
      renewToken: route.security.forwarded.length === 0 ? (old) => renewToken(route, old) : undefined,
    });
    const connection = { transport, egress };
    this.open.set(key, connection);
    return connection;
  }

  private async remove(key: string, { transport, egress }: Connection): Promise<void> {
    this.open.delete(key);
    await Promise.allSettled([transport.close(), egress.close()]);
  }
}
