import { isIP } from "node:net";
import type { HttpExchange } from "../../bindings/http/exchange.ts";
import { hostOf, isLoopback } from "../../egress/addresses.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { HostSettings } from "../settings/host.ts";

const PREFLIGHT_MAX_AGE_S = 600;
const EXPOSED_HEADERS = "a2a-extensions, x-a2a-extensions, etag, retry-after, www-authenticate";
const AUTHORITY = /^([\w.-]+|\[[\da-f:.]+\])(:\d+)?$/i;

/** The bare host in a Host header, or undefined if the header is not a host and a port. */
export function hostIn(header = ""): string | undefined {
  const url = AUTHORITY.test(header) ? URL.parse(`http://${header}`) : null;
  return url ? hostOf(url) : undefined;
}

/** Whether a page could not have made this name lead here by changing a DNS record of its own. */
export function cannotBeRebound(host: string | undefined): boolean {
  return host !== undefined && (isIP(host) !== 0 || isLoopback(host));
}

/** The origins whose web pages may call. */
export function originsOf({ cors, publicUrl }: Pick<HostSettings, "cors" | "publicUrl">): Set<string> {
  return new Set([...cors, ...(publicUrl ? [publicUrl] : [])].map((url) => new URL(url).origin));
}

/** An Origin equal to the Host proves nothing: that is just what a rebound page sends. */
export function checkOrigin(origin: string | undefined, allowed: ReadonlySet<string>): void {
  if (origin === undefined || allowed.has(origin)) return;
  throw new A2AError("PERMISSION_DENIED", "Web pages on this origin may not call this server.", {
    rule: "http.origin",
    hint: "Its operator can add the origin to the cors setting.",
  });
}

export interface BrowserGuardOptions {
  /** Whether any name may lead here. Otherwise only addresses, localhost and the public URL's host do. */
  readonly acceptsAnyHost: boolean;
  readonly publicUrl: string | undefined;
  readonly origins: ReadonlySet<string>;
}

/** Keeps web pages from using a visitor's browser to reach the server, except those on the CORS list. */
export class BrowserGuard {
  private readonly acceptsAnyHost: boolean;
  private readonly publicHost: string | undefined;
  private readonly origins: ReadonlySet<string>;
  /** Nearly every request has the Host of the one before, which spares parsing it. */
  private lastGoodHost: string | undefined | null = null;

  constructor({ acceptsAnyHost, publicUrl, origins }: BrowserGuardOptions) {
    this.acceptsAnyHost = acceptsAnyHost;
    this.publicHost = publicUrl && hostOf(new URL(publicUrl));
    this.origins = origins;
  }

  /** Throws a refusal, or returns false once it has answered a preflight request. */
  admit(exchange: HttpExchange): boolean {
    const { host, origin } = exchange.headers;
    if (host !== this.lastGoodHost) this.checkHost(host);
    if (origin === undefined) return true;

    checkOrigin(origin, this.origins);
    exchange.commonHeaders = {
      "access-control-allow-origin": origin,
      "access-control-expose-headers": EXPOSED_HEADERS,
      vary: "origin",
    };
    if (exchange.method !== "OPTIONS") return true;
    exchange.respond(204, {
      "access-control-allow-methods": "GET, POST, DELETE",
      "access-control-allow-headers": exchange.headers["access-control-request-headers"] ?? "",
      "access-control-max-age": PREFLIGHT_MAX_AGE_S,
    });
    return false;
  }

  private checkHost(header: string | undefined): void {
    if (!this.acceptsAnyHost) {
      const host = hostIn(header);
      if (host === undefined || !(cannotBeRebound(host) || host === this.publicHost)) {
        throw new A2AError("PERMISSION_DENIED", "This server does not answer to that host name.", {
          rule: "http.host",
          hint: "Its operator can name it in the publicUrl setting.",
        });
      }
    }
    this.lastGoodHost = header;
  }
}
