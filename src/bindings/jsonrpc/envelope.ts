// JSON-RPC envelopes, apart from whatever carries them.
import { parseEnvelope } from "../../protocol/codec/json-text.ts";
import { A2AError, ERROR_CODES } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { ProtocolVersion } from "../../protocol/parameters.ts";
import { isRecord } from "../../protocol/values.ts";
import { CURRENT_JSON, type Dialect, type JsonCodec, type Method, type Peer } from "../dialect.ts";
import { STATUS_REASONS } from "../failures.ts";
import { LEGACY_JSONRPC } from "../legacy/jsonrpc-dialect.ts";
import { errorFrom, jsonDetails, messageOf, readJsonDetails, reasonFor } from "../status.ts";

export const JSONRPC = "JSONRPC";

export type RpcId = string | number | null;

export const JSONRPC_DIALECTS: Readonly<Record<ProtocolVersion, Dialect<JsonCodec>>> = {
  "1.0": CURRENT_JSON,
  "0.3": LEGACY_JSONRPC,
};

const METHODS = new Map(
  Object.values(JSONRPC_DIALECTS).flatMap((dialect) =>
    [...dialect.values()].map((method) => [method.name, method] as const),
  ),
);

export type RpcRequest = { readonly id: RpcId; readonly envelope: Readonly<Record<string, unknown>> } & (
  | { readonly method: Method<JsonCodec>; decode(): unknown; readonly refusal?: undefined }
  | { readonly refusal: A2AError }
);

export type RpcResponse = { readonly id: unknown; readonly envelope: Readonly<Record<string, unknown>> } & (
  | { readonly result: unknown; readonly error?: undefined }
  | { readonly error: A2AError }
);

/**
 * Throws only for text that is not JSON, which has no id to answer to. Every operation has an answer
 * worth hearing, so a request without an id is answered too, under the id null.
 */
export function readRequest(input: Uint8Array | string, peer: Peer): RpcRequest {
  const { value: envelope, fault } = parseEnvelope(input, peer.limits, "params");
  if (!isRecord(envelope)) return invalid(null, {}, "must be one JSON object; batches are not supported");
  const { id = null } = envelope;
  if (!isId(id)) return invalid(null, envelope, "has an id that is neither a string nor a number");
  if (envelope.jsonrpc !== "2.0") return invalid(id, envelope, 'must have the member "jsonrpc": "2.0"');
  if (typeof envelope.method !== "string") return invalid(id, envelope, "must name a method");
  const method = METHODS.get(envelope.method);
  if (method === undefined) {
    const hint =
      "The methods are SendMessage, GetTask and so on; in A2A 0.3, message/send, tasks/get and so on.";
    return { id, envelope, refusal: new A2AError("METHOD_NOT_FOUND", "There is no such method.", { hint }) };
  }
  const decode = (): unknown => {
    if (fault) throw fault;
    return method.request.read(envelope.params ?? {}, peer);
  };
  return { id, envelope, method, decode };
}

function isId(id: unknown): id is RpcId {
  return id === null || typeof id === "string" || typeof id === "number";
}

function invalid(id: RpcId, envelope: Record<string, unknown>, problem: string): RpcRequest {
  return { id, envelope, refusal: new A2AError("INVALID_REQUEST", `A JSON-RPC request ${problem}.`) };
}

/** Returns a function that wraps results, given as JSON text, so that a stream pays for its id once. */
export function resultWriter(id: RpcId): (json: string) => string {
  const opening = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":`;
  return (json) => `${opening}${json}}`;
}

export function writeError(id: RpcId, error: A2AError): string {
  const { jsonRpc: code } = ERROR_CODES[error.reason];
  return JSON.stringify({
    jsonrpc: "2.0",
    id,
    error: { code, message: messageOf(error), data: jsonDetails(error) },
  });
}

export function writeRequest(id: RpcId, method: Method<JsonCodec>, request: unknown, peer: Peer): string {
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"method":"${method.name}","params":${method.request.write(request, peer)}}`;
}

/** Adds a member to an envelope without reading it again. */
export function withMember(envelope: string, name: string, value: unknown): string {
  return value === undefined ? envelope : `${envelope.slice(0, -1)},"${name}":${JSON.stringify(value)}}`;
}

/** Throws if the input is no response. `httpStatus` helps to read an error that has no ErrorInfo. */
export function readResponse(input: Uint8Array | string, limits: WireLimits, httpStatus = 200): RpcResponse {
  const { value: envelope, fault } = parseEnvelope(input, limits, "result");
  if (fault) throw fault;
  if (isRecord(envelope)) {
    const { id, error } = envelope;
    if (isErrorObject(error)) return { id, envelope, error: readErrorObject(error, httpStatus) };
    if (error == null && "result" in envelope) return { id, envelope, result: envelope.result };
  }
  throw new A2AError("INVALID_REQUEST", "It is not a JSON-RPC response.");
}

export function isErrorObject(value: unknown): value is Record<string, unknown> {
  return isRecord(value) && typeof value.code === "number";
}

export function readErrorObject(
  { code, message, data }: Record<string, unknown>,
  httpStatus: number,
): A2AError {
  const reason = STATUS_REASONS[httpStatus] ?? reasonFor("jsonRpc", code);
  const error = errorFrom(reason ?? "INTERNAL", message, readJsonDetails(data));
  return reason ? error : error.with({ metadata: { ...error.metadata, jsonRpcCode: String(code) } });
}
