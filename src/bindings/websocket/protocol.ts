// What this binding adds to JSON-RPC. Names under `ws/` are the specification's; it has peers ignore ours.
import { MiB } from "../../protocol/limits.ts";

export const SUBPROTOCOL = "a2a.v1";

export const AUTHENTICATE = "ws/Authenticate";
export const REAUTHENTICATE = "ws/ReauthenticationRequired";
export const STREAM_END = "ws/StreamEnd";
export const CANCEL_STREAM = "ws/CancelStream";

/** Tells a caller that gave a `window` that its stream was accepted, since the first event may be far off. */
export const STREAM_OPEN = "parley/StreamOpen";
/** Adds bytes to a stream's window. */
export const CREDIT = "parley/Credit";
/** Says that nobody waits for the answer to a request any more. */
export const ABANDON = "parley/Abandon";

/** The bytes of one stream that Parley's client lets a server send ahead of its reader. */
export const WINDOW_BYTES = MiB;

export const CLOSE = {
  normal: 1000,
  goingAway: 1001,
  binary: 1003,
  policy: 1008,
  tooLarge: 1009,
  malformed: 4000,
  authenticationRequired: 4001,
  versionNotSupported: 4002,
} as const;

export function writeNotification(method: string, params: object): string {
  return JSON.stringify({ jsonrpc: "2.0", method, params });
}

/** The options of `ws` that both halves want. It keeps the size limit in 32 bits. */
export function socketOptions(limit: number): {
  maxPayload: number;
  perMessageDeflate: false;
  autoPong: false;
} {
  return { maxPayload: Math.min(limit, 2 ** 31 - 1), perMessageDeflate: false, autoPong: false };
}
