import { A2AError } from "../../protocol/errors.ts";

export const CARD_PATH = "/.well-known/agent-card.json";
export const KEYS_PATH = "/.well-known/agent-card-keys.json";

const SERVED_BELOW = /^\/(jsonrpc|rest|ws|blobs)(\/|$)/;

/** Whether the agent at the root answers at this path, so that nothing else can. */
export function isReserved(path: string): boolean {
  return path === CARD_PATH || path === KEYS_PATH || SERVED_BELOW.test(path);
}

export function notFound(): A2AError {
  return new A2AError("METHOD_NOT_FOUND", "Nothing is served at this path.", {
    hint: `An agent's card lists its endpoints. It is at ${CARD_PATH} below the agent's own URL.`,
  });
}
