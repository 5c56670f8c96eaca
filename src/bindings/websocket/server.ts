import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type WebSocket, WebSocketServer } from "ws";
import type { Identity } from "../../protocol/caller.ts";
import { A2AError } from "../../protocol/errors.ts";
import { VERSION_PARAMETER } from "../../protocol/parameters.ts";
import type { BindingServer, Endpoint, Upgrade } from "../binding.ts";
import { below, withoutTrailingSlash } from "../http/address.ts";
import type { HttpExchange } from "../http/exchange.ts";
import { replyHeaders } from "../http/parameters.ts";
import { respondWithError } from "../rest/errors.ts";
import { ConnectionCall } from "./connection-call.ts";
import { Schemes } from "./credentials.ts";
import { invalidRequest } from "./errors.ts";
import { handshakeParameters, isSpoken, VERSION, versionNotSpoken } from "./parameters.ts";
import { CLOSE, SUBPROTOCOL, socketOptions } from "./protocol.ts";
import { Session } from "./session.ts";
import { WEBSOCKET, type WebSocketSettings } from "./settings.ts";

const PATH = "/ws";
/** How long the last answers get to leave when the server stops. */
const FLUSH_MS = 1000;

/** The server half. The router has checked Origin and Host by the time an upgrade gets here. */
export function createWebSocketServer(settings: WebSocketSettings): BindingServer {
  const sessions = new Map<Session, Promise<void>>();

  async function shakeHands(exchange: HttpExchange, raw: Upgrade, endpoint: Endpoint): Promise<void> {
    const { headers, remoteAddress, certificate } = exchange;
    const call = new ConnectionCall({
      parameters: handshakeParameters(exchange),
      remoteAddress,
      certificate,
    });
    // A browser can neither set headers nor see why a handshake failed, so it is told after the upgrade.
    const setsHeaders = headers[VERSION_PARAMETER] !== undefined;
    try {
      if (!headers["sec-websocket-protocol"]?.split(",").some((offer) => offer.trim() === SUBPROTOCOL))
        throw notAHandshake();
      if (!isSpoken(call.parameters[VERSION_PARAMETER])) {
        if (setsHeaders) throw versionNotSpoken();
        return accept(raw, endpoint, (webSocket) => {
          webSocket
            .on("error", () => {})
            .close(CLOSE.versionNotSupported, `Add ?A2A-Version=${VERSION} to the URL`);
          (raw.socket as Socket).destroySoon();
        });
      }
      const identity = await identify(endpoint, call, setsHeaders);
      const opening = { presented: call, identity, schemes: await Schemes.of(endpoint) };
      accept(raw, endpoint, (webSocket) => {
        const session = new Session(webSocket, raw.socket as Socket, endpoint, settings, opening);
        const closed = new Promise<void>((resolve) => webSocket.once("close", () => resolve()));
        sessions.set(session, closed);
        closed.then(() => sessions.delete(session));
      });
    } catch (failure) {
      const error = endpoint.disclose(failure, call);
      respondWithError(exchange, error, replyHeaders({}, call.replyParameters, VERSION));
    }
  }

  return {
    name: WEBSOCKET,
    versions: [VERSION],
    address: (base) => below(base, PATH).replace(/^http/, "ws"),
    serve(exchange) {
      if (withoutTrailingSlash(exchange.path) !== PATH) return false;
      respondWithError(exchange, notAHandshake());
      return true;
    },
    upgrade(exchange, raw, endpoint) {
      if (withoutTrailingSlash(exchange.path) !== PATH) return false;
      shakeHands(exchange, raw, endpoint);
      return true;
    },
    async close() {
      for (const session of sessions.keys()) session.retire();
      await Promise.race([Promise.all(sessions.values()), sleep(FLUSH_MS, undefined, { ref: false })]);
      for (const session of sessions.keys()) session.goAway();
    },
  };
}

/** Gives nothing for a caller that has no credentials yet, and may send them in its first message. */
async function identify(
  endpoint: Endpoint,
  call: ConnectionCall,
  setsHeaders: boolean,
): Promise<Identity | undefined> {
  try {
    return await endpoint.identify(call);
  } catch (error) {
    if (!setsHeaders && error instanceof A2AError && error.rule === "auth.missing") return undefined;
    throw error;
  }
}

/** The library's server is only a set of options, and the size limit is each agent's own. */
function accept(
  { request, socket, head }: Upgrade,
  { limits }: Endpoint,
  opened: (webSocket: WebSocket) => void,
): void {
  new WebSocketServer({
    ...socketOptions(limits.bytes),
    noServer: true,
    clientTracking: false,
    handleProtocols: () => SUBPROTOCOL,
  }).handleUpgrade(request, socket, head, opened);
}

function notAHandshake(): A2AError {
  return invalidRequest(
    `This address takes only WebSocket handshakes that offer the subprotocol ${SUBPROTOCOL}.`,
    "websocket.handshake",
    "A proxy on the way must pass the Upgrade and Connection headers on, over HTTP/1.1.",
  );
}
