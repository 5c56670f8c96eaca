// Service parameters to and from HTTP headers, which gRPC metadata also is.
import type { Call, ServiceParameters } from "../../protocol/operations.ts";
import {
  EXTENSIONS_PARAMETER,
  LEGACY_EXTENSIONS_PARAMETER,
  type ProtocolVersion,
  VERSION_PARAMETER,
} from "../../protocol/parameters.ts";
import type { HttpExchange, ResponseHeaders } from "./exchange.ts";

/** A parameter whose name starts with this is a member of the URL's query, as some API keys are. */
export const QUERY_MARK = "?";

const NOT_PRINTABLE = /[^ -~]+/g;
const NOT_A_TOKEN = /[^\w!#$%&'*+.^`|~-]/;
const FRAMING_HEADER =
  /^(?:content-|grpc-|(?:connection|keep-alive|proxy-connection|te|trailer|transfer-encoding|upgrade|http2-settings)$)/;
const REPLY_PARAMETER = /^(?:a2a-|parley-|www-authenticate$)/;

export function inboundParameters({ headers, query }: HttpExchange): ServiceParameters {
  if (query === "") return headers;
  const parameters = { ...headers };
  for (const [name, value] of new URLSearchParams(query)) {
    parameters[QUERY_MARK + name] = value;
    if (name.toLowerCase() === VERSION_PARAMETER) parameters[VERSION_PARAMETER] ||= value;
  }
  return parameters;
}

/** Adds reply parameters to `headers`. Whatever they hold, the result is a valid header block. */
export function replyHeaders(
  headers: ResponseHeaders,
  parameters: Call["replyParameters"],
  version: ProtocolVersion,
): ResponseHeaders {
  for (const key in parameters) {
    const name = key.toLowerCase();
    if (name === "" || NOT_A_TOKEN.test(name) || FRAMING_HEADER.test(name)) continue;
    const value = String(parameters[key]).toWellFormed().replace(NOT_PRINTABLE, encodeURIComponent);
    headers[name] = value;
    if (name === EXTENSIONS_PARAMETER && version === "0.3") headers[LEGACY_EXTENSIONS_PARAMETER] = value;
  }
  return headers;
}

/** Adds a client's parameters to `headers`, and returns those that belong in the query. */
export function addRequestHeaders(
  headers: Record<string, string>,
  parameters: ServiceParameters,
  version: ProtocolVersion,
): URLSearchParams | undefined {
  let query: URLSearchParams | undefined;
  if (!(VERSION_PARAMETER in parameters)) headers[VERSION_PARAMETER] = version;
  for (const name in parameters) {
    const value = parameters[name];
    if (value === undefined) continue;
    if (name.startsWith(QUERY_MARK)) {
      query ??= new URLSearchParams();
      query.append(name.slice(QUERY_MARK.length), value);
    } else {
      headers[name] ??= value;
      if (name === EXTENSIONS_PARAMETER && version === "0.3") headers[LEGACY_EXTENSIONS_PARAMETER] ??= value;
    }
  }
  return query;
}

/** Takes only what A2A gives a meaning to, so that a gateway can pass the result on without leaking. */
export function takeReplyParameters(call: Call, headers: Readonly<Record<string, unknown>>): void {
  for (const key in headers) {
    const name =
      key === LEGACY_EXTENSIONS_PARAMETER && !headers[EXTENSIONS_PARAMETER] ? EXTENSIONS_PARAMETER : key;
    if (REPLY_PARAMETER.test(name)) call.replyParameters[name] = [headers[key]].flat().join(", ");
  }
}
