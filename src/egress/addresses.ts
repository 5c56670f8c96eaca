import { isIPv6 } from "node:net";
import { domainToASCII } from "node:url";
import ipaddr from "ipaddr.js";
import { A2AError } from "../protocol/errors.ts";

export type AddressRange = [ipaddr.IPv4 | ipaddr.IPv6, number];

const GLOBAL_UNICAST = ipaddr.parseCIDR("2000::/3");
/** Azure's platform services, metadata among them, answer at this address in public space. */
const AZURE_PLATFORM = "168.63.129.16";

/** The one spelling of a name or address, or "" for text that is neither. */
function normalHost(host: string): string {
  return domainToASCII(isIPv6(host) ? `[${host}]` : host).replace(/^\[|\]$|\.$/g, "");
}

/** The host as a resolver or a socket takes it. URL itself leaves an mqtt host, such as `0x7f.1`, as written. */
export function hostOf(url: URL): string {
  return normalHost(url.hostname);
}

export function parseHost(text: string): string {
  const host = /[/?#]/.test(text) ? "" : normalHost(text);
  if (host !== "") return host;
  throw new A2AError("INVALID_CONFIGURATION", `${JSON.stringify(text)} is not a host.`, {
    hint: "Write it like files.example.com or *.example.com, with no scheme or port.",
  });
}

export function isPublicAddress(address: string): boolean {
  const parsed = ipaddr.process(address);
  if (parsed.range() !== "unicast") return false;
  return parsed.kind() === "ipv4" ? parsed.toString() !== AZURE_PLATFORM : parsed.match(GLOBAL_UNICAST);
}

export function isLoopback(host: string): boolean {
  if (host === "localhost" || host.endsWith(".localhost")) return true;
  return ipaddr.isValid(host) && ipaddr.process(host).range() === "loopback";
}

/** Names that are never public, whatever they resolve to. One with no dot is looked up in the local domain. */
export function isInternalName(host: string): boolean {
  return /^[^.]*$|(^|\.)(localhost|localdomain|local|internal|home\.arpa)$/.test(host);
}

export function parseRange(range: string): AddressRange {
  if (ipaddr.isValidCIDR(range)) return ipaddr.parseCIDR(range);
  if (!ipaddr.isValid(range)) {
    throw new A2AError("INVALID_CONFIGURATION", `${JSON.stringify(range)} is not an address range.`, {
      hint: "Write it like 10.0.0.0/8 or fd00::/8.",
    });
  }
  const address = ipaddr.parse(range);
  return [address, address.kind() === "ipv4" ? 32 : 128];
}

export function isInRanges(address: string, ranges: readonly AddressRange[]): boolean {
  const parsed = ipaddr.process(address);
  return ranges.some((range) => parsed.kind() === range[0].kind() && parsed.match(range));
}
