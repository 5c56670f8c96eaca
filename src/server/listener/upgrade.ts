import { IncomingMessage, ServerResponse } from "node:http";
import type { HttpExchange } from "../../bindings/http/exchange.ts";
import { NodeExchange } from "../../bindings/http/node-exchange.ts";

/**
 * Some clients offer an upgrade with ordinary requests: Java's and `curl --http2` to h2c, Apache's to TLS.
 * Node would hand those over with their bodies unread, so this hides from it every offer but WebSocket's.
 */
export class Http1Request extends IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.headers.upgrade?.toLowerCase() === "websocket";
  }

  set upgrade(offered: boolean) {
    this.offersUpgrade = offered;
  }
}

/** Leaves the socket alone, unless the upgrade is refused with an ordinary response. */
class Refusal extends ServerResponse {
  override end(body?: unknown): this {
    const { socket } = this.req;
    this.once("finish", () => socket.destroySoon()).assignSocket(socket);
    return super.end(body);
  }
}

export function upgradeExchange(request: IncomingMessage): HttpExchange {
  const refusal = new Refusal(request);
  refusal.shouldKeepAlive = false;
  return new NodeExchange(request, refusal);
}
