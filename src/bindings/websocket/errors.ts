// Errors about the caller have one JSON-RPC code on this binding, and reasons of its own (specification 7.3).
import { A2AError, type Reason } from "../../protocol/errors.ts";
import { type RpcId, readErrorObject, writeError } from "../jsonrpc/envelope.ts";
import { errorFrom, jsonDetails, messageOf, readJsonDetails } from "../status.ts";

const BINDING_CODE = -32000;

/** Rules that start with `transport.` tell a client that the request may have run. */
const EXPIRED_RULE = "transport.expired";
const UNADMITTED_RULE = "auth.expired";
const CALLS_RULE = "websocket.calls";
export const DUPLICATE_RULE = "websocket.duplicate_id";

/** The first that fits an error is its name on the wire. */
const BINDING_REASONS: readonly { name: string; reason: Reason; rule?: string }[] = [
  // To a client this is a lost connection: the request was admitted, and a new connection can take it up.
  { name: "WS_CREDENTIALS_EXPIRED", reason: "UNAVAILABLE", rule: EXPIRED_RULE },
  { name: "WS_CREDENTIALS_EXPIRED", reason: "UNAUTHENTICATED", rule: UNADMITTED_RULE },
  { name: "WS_TOO_MANY_IN_FLIGHT", reason: "RATE_LIMITED", rule: CALLS_RULE },
  { name: "WS_UNAUTHENTICATED", reason: "UNAUTHENTICATED" },
  { name: "WS_PERMISSION_DENIED", reason: "PERMISSION_DENIED" },
  { name: "WS_RATE_LIMITED", reason: "RATE_LIMITED" },
];

export function writeFailure(id: RpcId, error: A2AError): string {
  const own = BINDING_REASONS.find(
    ({ reason, rule }) => reason === error.reason && (!rule || rule === error.rule),
  );
  if (!own) return writeError(id, error);
  const [info, ...others] = jsonDetails(error);
  const data = [{ ...info, reason: own.name }, ...others];
  return JSON.stringify({
    jsonrpc: "2.0",
    id,
    error: { code: BINDING_CODE, message: messageOf(error), data },
  });
}

export function readFailure(json: Record<string, unknown>): A2AError {
  const details = readJsonDetails(json.data);
  const named = BINDING_REASONS.filter(({ name }) => name === details.info?.reason);
  const own = named.find(({ rule }) => rule === details.info?.metadata?.rule) ?? named[0];
  if (!own) return readErrorObject(json, 200);
  const error = errorFrom(own.reason, json.message, details);
  return own.rule ? error.with({ rule: own.rule }) : error;
}

export function credentialsExpired(mayHaveRun: boolean): A2AError {
  return new A2AError(
    mayHaveRun ? "UNAVAILABLE" : "UNAUTHENTICATED",
    "The connection's credentials have expired or been revoked.",
    {
      rule: mayHaveRun ? EXPIRED_RULE : UNADMITTED_RULE,
      hint: "Connect again with fresh ones. Tasks go on running.",
    },
  );
}

export function connectionClosing(): A2AError {
  return new A2AError("UNAVAILABLE", "The connection was closed before the call had ended.", {
    rule: "transport.closing",
    hint: "Connect again, and read the task.",
  });
}

export function tooManyCalls(limit: number): A2AError {
  return new A2AError("RATE_LIMITED", `A connection may have ${limit} requests and streams in progress.`, {
    rule: CALLS_RULE,
    hint: "Wait for one to end.",
  });
}

export function invalidRequest(message: string, rule: string, hint?: string): A2AError {
  return new A2AError("INVALID_REQUEST", message, { rule, hint });
}
