// Which addresses a card may send a client to, and which of them may be given its credentials.
import { isIP } from "node:net";
import { hostOf, isInternalName, isLoopback, isPublicAddress } from "../egress/addresses.ts";
import { type Allowance, isEncrypted, portOf } from "../egress/guard.ts";

export function isWildcard(url: URL): boolean {
  return url.hostname === "0.0.0.0" || url.hostname === "[::]";
}

/** Whether the address means "this machine" to whoever dials it. */
export function isLocal(url: URL): boolean {
  return isWildcard(url) || isLoopback(hostOf(url));
}

/** As far as the URL tells. Egress checks what a name resolves to. */
export function isPublic(url: URL): boolean {
  const host = hostOf(url);
  return isIP(host) ? isPublicAddress(host) : !isInternalName(host);
}

const NAMES_OF_LOCALHOST = new Set(["localhost", "127.0.0.1", "::1", "0.0.0.0", "::"]);

function machineOf(url: URL): string {
  const host = hostOf(url);
  return NAMES_OF_LOCALHOST.has(host) ? "localhost" : host;
}

/** The same host, with no less protection on the way to it. */
function isOnHost(url: URL, origin: URL): boolean {
  return machineOf(url) === machineOf(origin) && (isEncrypted(url) || !isEncrypted(origin));
}

/** The same origin, or the HTTPS that a plain origin on port 80 upgrades to. */
function isAtOrigin(url: URL, origin: URL): boolean {
  const isUpgrade = portOf(origin) === 80 && portOf(url) === 443 && isEncrypted(url);
  return isOnHost(url, origin) && (portOf(url) === portOf(origin) || isUpgrade);
}

/** Another port may be another program. gRPC is the exception, since most servers cannot share a port with it. */
export function isSameServer(url: URL, origin: URL, binding?: string): boolean {
  return binding === "GRPC" ? isOnHost(url, origin) : isAtOrigin(url, origin);
}

export function isAtAnyOrigin(url: URL, origins: readonly string[] = []): boolean {
  return origins.some((origin) => isAtOrigin(url, new URL(origin)));
}

/** What lets an Egress dial this origin, private or plain as it may be. */
export function allowanceFor(url: URL): Allowance {
  return { origins: [`${url.protocol}//${url.host}`] };
}

/** The user's word: the URL they typed, or none if they supplied the card itself. */
export class Trust {
  private readonly typed: URL | undefined;

  constructor(typed: string | undefined) {
    this.typed = typed === undefined ? undefined : new URL(typed);
  }

  /** Whether the address is exempt from "public, and over TLS". A supplied card vouches for this machine. */
  covers(url: URL): boolean {
    return this.typed ? isOnHost(url, this.typed) : isLocal(url);
  }

  /** Credentials stay with the server that was typed. Those supplied with a card are for what it names. */
  mayReceiveCredentials(url: URL, givenFor: readonly string[] | undefined, binding?: string): boolean {
    if (this.typed === undefined || isAtAnyOrigin(url, givenFor)) return true;
    return isSameServer(url, this.typed, binding);
  }
}
