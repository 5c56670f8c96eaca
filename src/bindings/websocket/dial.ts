import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { WebSocket } from "ws";
import { parseJson } from "../../protocol/codec/json-text.ts";
import { A2AError, hasReason } from "../../protocol/errors.ts";
import { KiB } from "../../protocol/limits.ts";
import type { Target } from "../binding.ts";
import { bareStatus } from "../failures.ts";
import { withQuery } from "../http/json-request.ts";
import { collectBody } from "../http/request-body.ts";
import { readRestError } from "../rest/errors.ts";
import type { Handshake } from "./parameters.ts";
import { SUBPROTOCOL, socketOptions } from "./protocol.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;
const LARGEST_REFUSAL = 64 * KiB;

export interface DialEvents {
  /** Called before any message is read. */
  opened(webSocket: WebSocket, socket: Socket): void;
  /** `headers` are those of the response, if there was one. It may be called more than once. */
  failed(error: A2AError, headers?: IncomingMessage["headers"]): void;
}

/** Opens a connection through the address guard, following no redirects. `signal` gives up on it. */
export async function dial(
  target: Target,
  { headers, query }: Handshake,
  signal: AbortSignal,
  events: DialEvents,
): Promise<void> {
  let socket: Socket | undefined;
  let timer: NodeJS.Timeout | undefined;
  try {
    const connected = await target.egress.connect(target.url, "http/1.1");
    socket = connected;
    signal.throwIfAborted();
    const { origin, pathname, search } = target.url;
    const webSocket = new WebSocket(withQuery(origin + pathname + search, query), SUBPROTOCOL, {
      ...socketOptions(target.limits.bytes),
      headers,
      createConnection: () => connected,
    });
    await new Promise<void>((resolve, reject) => {
      timer = setTimeout(reject, HANDSHAKE_TIMEOUT_MS, new Error("The handshake took too long"));
      signal.addEventListener("abort", reject);
      webSocket.on("error", reject).once("open", () => resolve(events.opened(webSocket, connected)));
      webSocket.once("unexpected-response", (_, response) => {
        refusalIn(response, target).then((error) => reject(events.failed(error, response.headers)));
      });
    });
  } catch (cause) {
    socket?.destroy();
    events.failed(cause instanceof A2AError ? cause : noUpgrade(cause));
  } finally {
    clearTimeout(timer);
  }
}

/** A refusal of this caller is the agent's answer to each call. After any other, another binding may work. */
async function refusalIn(response: IncomingMessage, { limits }: Target): Promise<A2AError> {
  const { statusCode = 0, headers } = response;
  const stated = await collectBody(response, headers["content-length"], LARGEST_REFUSAL)
    .then((body) => readRestError(parseJson(body, limits), statusCode, "1.0"))
    .catch(() => undefined);
  const error = stated ?? bareStatus(statusCode);
  if (
    hasReason(
      error,
      "UNAUTHENTICATED",
      "PERMISSION_DENIED",
      "RATE_LIMITED",
      "REQUEST_TOO_LARGE",
      "VERSION_NOT_SUPPORTED",
    )
  )
    return error;
  if (stated?.reason === "UNAVAILABLE") return stated.with({ unsent: true });
  return noUpgrade(undefined).with({ metadata: { httpStatus: String(statusCode) } });
}

function noUpgrade(cause: unknown): A2AError {
  return new A2AError("UNAVAILABLE", "The agent did not complete the WebSocket handshake.", {
    rule: "transport.handshake",
    hint: `It must accept the subprotocol ${SUBPROTOCOL}, and any proxy on the way must pass upgrades on.`,
    unsent: true,
    cause,
  });
}
