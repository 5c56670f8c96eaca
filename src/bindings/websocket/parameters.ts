// Service parameters travel in the handshake, for the whole connection, or in one request's `serviceParams`.
import { validateHeaderName, validateHeaderValue } from "node:http";
import { HEADER_NAME } from "../../negotiation/credentials/settings.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { ServiceParameters } from "../../protocol/operations.ts";
import { majorMinor, type ProtocolVersion, VERSION_PARAMETER } from "../../protocol/parameters.ts";
import { isRecord } from "../../protocol/values.ts";
import type { HttpExchange } from "../http/exchange.ts";
import { addRequestHeaders, inboundParameters } from "../http/parameters.ts";
import { invalidRequest } from "./errors.ts";

export const VERSION: ProtocolVersion = "1.0";

/** These say who is calling and how the call got here, so a proxy must be able to trust what it set. */
const HANDSHAKE_ONLY = /^(?:authorization|cookie|host|origin|forwarded)$|^(?:x-forwarded|proxy|parley)-/;
/** Any other parameter may be a credential under a name of the agent's choosing. */
const PER_REQUEST = /^(?:a2a-(?!version$)|(?:last-event-id|traceparent|tracestate|baggage)$)/;
const CONTROL_CHARACTER = /(?!\t)\p{Cc}/u;

/** A browser cannot set headers, so it puts A2A's own parameters in the query. */
export function handshakeParameters(exchange: HttpExchange): ServiceParameters {
  const parameters = { ...inboundParameters(exchange) };
  for (const [member, value] of new URLSearchParams(exchange.query)) {
    const name = member.toLowerCase();
    if (name.startsWith("a2a-")) parameters[name] ??= value;
  }
  return parameters;
}

export function isSpoken(version = ""): boolean {
  return majorMinor(version) === VERSION;
}

export function versionNotSpoken(): A2AError {
  return new A2AError("VERSION_NOT_SUPPORTED", `This binding carries only A2A ${VERSION}.`, {
    rule: "version.unsupported",
    hint: `Send A2A-Version: ${VERSION} in the handshake, as a header or in the query.`,
    metadata: { supportedVersions: VERSION },
  });
}

/** The connection's parameters with a request's own on top. One that cannot be taken refuses the request. */
export function withRequestParameters(
  connection: ServiceParameters,
  serviceParams: unknown,
  credentialNames: ReadonlySet<string | undefined>,
): ServiceParameters {
  if (serviceParams === undefined || serviceParams === null) return connection;
  if (!isRecord(serviceParams)) throw malformed("must be an object");
  const own = new Map<string, string>();
  for (const [key, value] of Object.entries(serviceParams)) {
    const name = key.toLowerCase();
    if (!HEADER_NAME.test(key)) throw malformed("must have keys that a header could have");
    if (typeof value !== "string" || CONTROL_CHARACTER.test(value))
      throw malformed("must have values that are one line of text");
    if (own.has(name)) throw malformed("must not have keys that differ only in case");
    if (name === VERSION_PARAMETER && !isSpoken(value)) throw versionNotSpoken();
    if (HANDSHAKE_ONLY.test(name) || credentialNames.has(name)) {
      throw invalidRequest(
        "serviceParams must not say who is calling.",
        "parameters.credentials",
        "Send credentials in the handshake, or with ws/Authenticate.",
      );
    }
    own.set(name, value);
  }
  return { ...connection, ...Object.fromEntries(own) };
}

function malformed(problem: string): A2AError {
  return invalidRequest(`serviceParams ${problem}.`, "parameters.form");
}

export interface Handshake {
  readonly headers: Readonly<Record<string, string>>;
  readonly query: string;
}

/** Divides a client call's parameters. Calls may share a connection only if their handshakes are equal. */
export function divideParameters(parameters: ServiceParameters): {
  handshake: Handshake;
  serviceParams: Record<string, string> | undefined;
} {
  const all: Record<string, string> = {};
  const query = addRequestHeaders(all, parameters, VERSION)?.toString() ?? "";
  const headers: Record<string, string> = {};
  let serviceParams: Record<string, string> | undefined;
  for (const [name, value] of Object.entries(all)) {
    validateHeaderName(name);
    validateHeaderValue(name, value);
    if (PER_REQUEST.test(name)) serviceParams = { ...serviceParams, [name]: value };
    else headers[name] = value;
  }
  return { handshake: { headers, query }, serviceParams };
}
