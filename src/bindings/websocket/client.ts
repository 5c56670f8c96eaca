import { OPERATIONS } from "../../protocol/operations.ts";
import type { BindingClient, Target } from "../binding.ts";
import { CURRENT_JSON, methodFor } from "../dialect.ts";
import { withMember, writeRequest } from "../jsonrpc/envelope.ts";
import { createTransport } from "../transport.ts";
import { Connection } from "./connection.ts";
import { divideParameters, type Handshake, VERSION } from "./parameters.ts";
import { WINDOW_BYTES } from "./protocol.ts";
import { WEBSOCKET } from "./settings.ts";

const MOST_IDLE_CONNECTIONS = 64;

/**
 * The connections to one interface. A connection has one identity, so calls share one only if everything
 * in their handshakes is equal: one caller's request never travels under another's credentials.
 */
class Pool {
  private readonly target: Target;
  private readonly byHandshake = new Map<string, Set<Connection>>();
  /** Longest idle first. */
  private readonly idle = new Set<Connection>();

  constructor(target: Target) {
    this.target = target;
  }

  connectionFor(handshake: Handshake, text: string): Connection {
    const key = JSON.stringify(handshake);
    for (const connection of this.byHandshake.get(key) ?? []) {
      if (!connection.hasRoomFor(text)) continue;
      this.idle.delete(connection);
      return connection;
    }
    return this.add(key, handshake);
  }

  close(): void {
    for (const alike of this.byHandshake.values()) for (const connection of alike) connection.close();
  }

  private add(key: string, handshake: Handshake): Connection {
    const alike = this.byHandshake.get(key) ?? new Set();
    const connection = new Connection(this.target, handshake, {
      idle: () => {
        const [longestIdle] = this.idle.add(connection);
        if (this.idle.size > MOST_IDLE_CONNECTIONS) longestIdle?.close();
      },
      closed: () => {
        this.idle.delete(connection);
        alike.delete(connection);
        if (alike.size === 0) this.byHandshake.delete(key);
      },
    });
    this.byHandshake.set(key, alike.add(connection));
    return connection;
  }
}

export const webSocketClient: BindingClient = {
  name: WEBSOCKET,
  versions: [VERSION],
  open(target) {
    const pool = new Pool(target);
    let lastId = 0;
    return createTransport(
      target,
      (operation, request, call, inFlight) => {
        const method = methodFor(CURRENT_JSON, operation);
        const { handshake, serviceParams } = divideParameters(call.parameters);
        const id = ++lastId;
        const plain = withMember(writeRequest(id, method, request, target), "serviceParams", serviceParams);
        const text = OPERATIONS[operation].streams ? withMember(plain, "window", WINDOW_BYTES) : plain;
        return pool.connectionFor(handshake, text).request({ id, method, call, inFlight }, text);
      },
      () => pool.close(),
    );
  },
};
