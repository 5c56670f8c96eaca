import { hostname } from "node:os";
import { hostIn } from "../access/browser-guard.ts";
import { isWildcard } from "../listener/bind.ts";
import type { HostSettings } from "../settings/host.ts";
import type { Shared } from "../shared.ts";

/**
 * Where to tell a caller that the host is. Without a public URL, that is wherever it asked: the one
 * address known to work for it, be it a container's name or a forwarded port.
 */
export function baseUrlFor(
  { url, configuration: { settings } }: Shared,
  hostHeader: string | undefined,
): string {
  const host = hostIn(hostHeader);
  if (settings.publicUrl || host === undefined || isWildcard(host)) return url;
  return new URL(`${settings.tls ? "https" : "http"}://${hostHeader}`).origin;
}

/** A link to a file outlives the request that made it, so on a wildcard address it takes the machine's name. */
export function linkBaseOf(url: string, { host, publicUrl }: HostSettings): string {
  return publicUrl || !isWildcard(host) ? url : url.replace("127.0.0.1", hostname());
}
