// Error bodies of HTTP+JSON (specification 11.6).
import { type A2AError, ERROR_CODES, type Reason } from "../../protocol/errors.ts";
import type { ProtocolVersion } from "../../protocol/parameters.ts";
import { isRecord } from "../../protocol/values.ts";
import { STATUS_REASONS } from "../failures.ts";
import type { HttpExchange, ResponseHeaders } from "../http/exchange.ts";
import { CONTENT_TYPE_RULE, JSON_TYPE, retryHeader } from "../http/json-call.ts";
import { isErrorObject, readErrorObject } from "../jsonrpc/envelope.ts";
import { errorFrom, jsonDetails, messageOf, readJsonDetails, reasonFor } from "../status.ts";

/** What some SDKs answer where the specification has 400. */
const PEER_STATUS_REASONS: Readonly<Record<number, Reason>> = {
  409: "TASK_NOT_CANCELABLE",
  415: "CONTENT_TYPE_NOT_SUPPORTED",
  422: "INVALID_PARAMS",
  501: "UNSUPPORTED_OPERATION",
  502: "INVALID_AGENT_RESPONSE",
};

/** A body of the wrong type is HTTP's own 415. A Part of the wrong type is A2A's 400. */
export function httpStatusOf({ reason, rule }: A2AError): number {
  return rule === CONTENT_TYPE_RULE ? 415 : ERROR_CODES[reason].http;
}

export function writeRestError(
  error: A2AError,
  version: ProtocolVersion,
  code = httpStatusOf(error),
): string {
  const { grpc: status, jsonRpc } = ERROR_CODES[error.reason];
  const message = messageOf(error);
  const details = jsonDetails(error);
  if (version === "1.0") return JSON.stringify({ error: { code, status, message, details } });
  // 0.3 defines no error body. Its JS SDK reads a JSON-RPC error object, and Python's a class name.
  const type = `${error.reason.toLowerCase().replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase())}Error`;
  return JSON.stringify({ code: jsonRpc, type, message, data: details });
}

/** Answers a request outside any call with an error that is already safe to disclose. */
export function respondWithError(exchange: HttpExchange, error: A2AError, headers?: ResponseHeaders): void {
  const status = headers?.allow ? 405 : httpStatusOf(error);
  exchange.respond(
    status,
    { "content-type": JSON_TYPE, ...retryHeader(error), ...headers },
    writeRestError(error, "1.0", status),
  );
}

/** The error in a body or event, in any shape that an SDK gives one. No result has these shapes. */
export function readRestError(
  json: unknown,
  httpStatus: number,
  version: ProtocolVersion,
): A2AError | undefined {
  if (!isRecord(json)) return undefined;
  const body = isRecord(json.error) ? json.error : json;
  if (isErrorObject(body) && Number(body.code) < 0) return readErrorObject(body, httpStatus);
  const isLegacyError =
    version === "0.3" && httpStatus >= 400 && typeof json.message === "string" && !("error" in json);
  if (body === json && !isLegacyError) return undefined;
  const code = httpStatus in STATUS_REASONS || typeof body.code !== "number" ? httpStatus : body.code;
  const reason =
    STATUS_REASONS[code] ??
    PEER_STATUS_REASONS[code] ??
    reasonFor("grpc", body.status) ??
    reasonFor("http", code);
  return errorFrom(reason ?? "INTERNAL", body.message, readJsonDetails(body.details));
}
