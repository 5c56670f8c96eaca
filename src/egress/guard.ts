import { isIP } from "node:net";
import { A2AError } from "../protocol/errors.ts";
import {
  type AddressRange,
  hostOf,
  isInRanges,
  isInternalName,
  isPublicAddress,
  parseHost,
  parseRange,
} from "./addresses.ts";

/** An operator's exceptions to "public addresses, over TLS". */
export interface Allowance {
  /** Names or addresses that may be private. `*.example.com` covers subdomains. */
  readonly hosts?: readonly string[] | undefined;
  /** Such as `10.0.0.0/8`. */
  readonly ranges?: readonly string[] | undefined;
  /** Unencrypted schemes to permit, such as `http`. */
  readonly schemes?: readonly string[] | undefined;
  /** Origins that the operator typed, which are trusted as typed. */
  readonly origins?: readonly string[] | undefined;
}

const DEFAULT_PORTS: Record<string, number> = {
  "http:": 80,
  "https:": 443,
  "ws:": 80,
  "wss:": 443,
  "mqtt:": 1883,
  "mqtts:": 8883,
};

export function isEncrypted(url: URL): boolean {
  return url.protocol === "https:" || url.protocol === "wss:" || url.protocol === "mqtts:";
}

export function portOf(url: URL): number {
  return Number(url.port || DEFAULT_PORTS[url.protocol]);
}

/** `URL.origin`, which is "null" for a scheme that browsers do not know. */
export function originOf(url: URL): string {
  return `${url.protocol}//${url.host}`;
}

/** Like `URL.origin`, but the same for every protocol spoken at one socket address with one security. */
export function socketOrigin(url: URL): string {
  return `${isEncrypted(url) ? "tls" : "tcp"}://${hostOf(url)}:${portOf(url)}`;
}

/** Decides where connections may go. It never touches the network. */
export class AddressGuard {
  private readonly hosts: readonly string[];
  private readonly ranges: readonly AddressRange[];
  private readonly schemes: ReadonlySet<string>;
  private readonly origins: ReadonlySet<string>;

  constructor({ hosts = [], ranges = [], schemes = [], origins = [] }: Allowance = {}) {
    this.hosts = hosts.map(parseHost);
    this.ranges = ranges.map(parseRange);
    this.schemes = new Set(schemes.map((scheme) => scheme.toLowerCase().replace(/:?$/, ":")));
    this.origins = new Set(origins.map(parseOrigin));
  }

  /** Checks all that can be known from the URL alone. `protocols` are the ones the caller can speak. */
  checkUrl(address: string | URL, protocols: readonly string[] = ["https:", "http:"]): URL {
    const url = URL.canParse(String(address)) ? new URL(address) : undefined;
    if (!url || !protocols.includes(url.protocol) || hostOf(url) === "")
      throw refusal("scheme", "must be an absolute https URL");
    if (!isEncrypted(url) && !this.schemes.has(url.protocol) && !this.origins.has(socketOrigin(url))) {
      throw refusal("scheme", "must use TLS");
    }
    if (url.username !== "" || url.password !== "") throw refusal("credentials", "must not hold credentials");
    const host = hostOf(url);
    if (isIP(host)) this.checkAddress(url, host);
    else if (isInternalName(host) && this.ranges.length === 0 && !this.isNamed(url)) throw notPublic();
    return url;
  }

  /** Checks an address that the URL's host resolved to, or that a socket is connected to. */
  checkAddress(url: URL, address: string): void {
    if (!isPublicAddress(address) && !isInRanges(address, this.ranges) && !this.isNamed(url))
      throw notPublic();
  }

  private isNamed(url: URL): boolean {
    const host = hostOf(url);
    const matches = (name: string): boolean =>
      name.startsWith("*.") ? host.endsWith(name.slice(1)) : host === name;
    return this.origins.has(socketOrigin(url)) || this.hosts.some(matches);
  }
}

function parseOrigin(origin: string): string {
  const url = URL.parse(origin);
  if (url?.hostname) return socketOrigin(url);
  throw new A2AError("INVALID_CONFIGURATION", `${JSON.stringify(origin)} is not an origin.`, {
    hint: "Write it like https://agent.example.com:8443.",
  });
}

function notPublic(): A2AError {
  return refusal("address", "must be a public address");
}

// The message names no address: what a name resolves to is not the caller's business.
function refusal(rule: "scheme" | "credentials" | "address", problem: string): A2AError {
  return new A2AError("INVALID_PARAMS", `The URL ${problem}.`, { rule: `egress.${rule}`, unsent: true });
}
