import { IncomingMessage, ServerResponse } from "node:http";
import type { HttpExchange } from "../../bindings/http/exchange.ts";
import { NodeExchange } from "../../bindings/http/node-exchange.ts";

/**
 * Java's client and `curl --http2` offer an upgrade to h2c with ordinary requests. Node would hand those
 * over as upgrades, with their bodies unread, so this hides the offer from it.
 */
export class Http1Request extends IncomingMessage {
  declare private offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && this.headers.upgrade !== "h2c";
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
