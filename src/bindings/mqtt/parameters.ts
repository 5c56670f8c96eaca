// Service parameters travel as User Properties of a call's first message.
import { hostOf, isLoopback } from "../../egress/addresses.ts";
import { isEncrypted } from "../../egress/guard.ts";
import { HEADER_NAME } from "../../negotiation/credentials/settings.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { ServiceParameters } from "../../protocol/operations.ts";
import { type ProtocolVersion, VERSION_PARAMETER } from "../../protocol/parameters.ts";
import { OWN_PREFIX, type UserProperties } from "./frames.ts";

export const VERSION: ProtocolVersion = "1.0";

/** The member of a request that says how many bytes of parameters were sent with it. */
export const PARAMETER_BYTES = "parameterBytes";

const AUTHORIZATION = "a2a-authorization";
/** MQTT gives each string a length of 16 bits. */
const LONGEST_STRING = 0xffff;
/** A broker closes the connection over a control character, even a tab. */
const PRINTABLE = /^[ -~]*$/;
/** Over HTTP a proxy vouches for these. Here the caller could make them up. */
const SET_BY_PROXIES = /^(?:host|origin|forwarded)$|^(?:x-forwarded|proxy)-/;

/** Whether nobody on the network can read what goes to this broker. */
export function isPrivate(broker: URL): boolean {
  return isEncrypted(broker) || isLoopback(hostOf(broker));
}

export function checkPrivacy({ authorization }: ServiceParameters, isLinkPrivate: boolean): void {
  if (authorization === undefined || isLinkPrivate) return;
  throw new A2AError("PERMISSION_DENIED", "A token may go through a broker only over TLS or on loopback.", {
    rule: "mqtt.plain_token",
    hint: "Reach the broker by mqtts.",
  });
}

export function writeParameters(parameters: ServiceParameters): Record<string, string> {
  const entries = Object.entries({
    ...parameters,
    [VERSION_PARAMETER]: parameters[VERSION_PARAMETER] ?? VERSION,
  });
  return Object.fromEntries(
    entries.flatMap(([name, value]) => {
      if (value === undefined) return [];
      if (!HEADER_NAME.test(name) || name.startsWith(OWN_PREFIX) || !PRINTABLE.test(value))
        throw new TypeError("A service parameter is not fit to be a User Property");
      if (name.length + value.length > LONGEST_STRING) {
        throw new A2AError("REQUEST_TOO_LARGE", `A service parameter passes ${LONGEST_STRING} bytes.`, {
          rule: "parameters.size",
        });
      }
      return [[name === "authorization" ? AUTHORIZATION : name, value]];
    }),
  );
}

function pairsIn(properties: UserProperties): [string, string][] {
  return Object.entries(properties).flatMap(([name, values]) =>
    name.startsWith(OWN_PREFIX) ? [] : [values].flat().map((value): [string, string] => [name, value]),
  );
}

export function sizeOfParameters(properties: UserProperties): number {
  return pairsIn(properties).reduce((size, [name, value]) => size + Buffer.byteLength(name + value), 0);
}

/** As in HTTP, names have no case, and the values of a repeated name make a list. */
export function readParameters(properties: UserProperties): ServiceParameters {
  const parameters = new Map<string, string>();
  for (const [written, value] of pairsIn(properties)) {
    const lower = written.toLowerCase();
    const name = lower === AUTHORIZATION ? "authorization" : lower;
    if (!HEADER_NAME.test(written) || !PRINTABLE.test(value)) throw malformed("must be fit to be headers");
    if (SET_BY_PROXIES.test(name)) throw malformed("must not say how the call got here");
    const earlier = parameters.get(name);
    parameters.set(name, earlier === undefined ? value : `${earlier}, ${value}`);
  }
  return Object.fromEntries(parameters);
}

/** The count is in the payload, where it outlasts a bridge that strips properties. */
export function checkWhole(stated: unknown, received: number): void {
  if (!Number.isSafeInteger(stated)) {
    throw new A2AError("INVALID_REQUEST", `The request must have a whole number in ${PARAMETER_BYTES}.`, {
      rule: "parameters.form",
    });
  }
  if (received >= (stated as number)) return;
  throw new A2AError(
    "INVALID_REQUEST",
    `Only ${received} of ${stated} bytes of service parameters arrived.`,
    {
      rule: "parameters.truncated",
      hint: "A broker or a bridge on the way may limit User Properties.",
    },
  );
}

function malformed(problem: string): A2AError {
  return new A2AError("INVALID_REQUEST", `User Properties ${problem}.`, { rule: "parameters.form" });
}
