// Turns the addresses in a card into URLs that can be dialled from here.
import { isEncrypted, portOf } from "../egress/guard.ts";
import type { AgentInterface } from "../protocol/model.ts";
import { isLocal, isWildcard } from "./trust.ts";

type Address = Pick<AgentInterface, "url" | "protocolBinding">;

/** For a port that a card gives to this machine: whether the agent is at the card's own port instead. */
export type MovedPorts = Readonly<Record<number, boolean>>;

const REAL_HOST = /^([\w.-]+|\[[\da-f:.]+\])$/i;

/** Not a URL: gRPC's own `host:port`, bare or behind one of the prefixes that its libraries take. */
const GRPC_TARGET = /^(?:(grpcs?):\/\/|dns:\/\/\/)?([^/]+)\/?$/i;

/** Gives `undefined` for a placeholder, a template or an address with a password in it. */
export function parseAddress({ url, protocolBinding }: Address, served?: URL): URL | undefined {
  const target = protocolBinding === "GRPC" ? GRPC_TARGET.exec(url) : null;
  const base = url.startsWith("/") ? served?.href : undefined;
  const parsed = target ? parseGrpcTarget(target, served) : URL.parse(url, base);
  return parsed && REAL_HOST.test(parsed.hostname) && !parsed.username && !parsed.password
    ? parsed
    : undefined;
}

/** A bare target does not say whether it uses TLS. It is taken to, unless it sits beside a plain card. */
function parseGrpcTarget([, scheme, authority]: RegExpExecArray, served: URL | undefined): URL | null {
  const secure = URL.parse(`https://${authority}`);
  if (secure === null) return null;
  const isBesidePlainCard = served
    ? !isEncrypted(served) && (isLocal(secure) || secure.hostname === served.hostname)
    : isLocal(secure);
  const isPlain = scheme?.toLowerCase() !== "grpcs" && isBesidePlainCard && portOf(secure) !== 443;
  return isPlain ? URL.parse(`http://${authority}`) : secure;
}

/**
 * An agent serves HTTP where it serves its card, and a proxy or a port mapping moves the two together.
 * On one machine, though, a card may well be served by another program than the agent it describes.
 */
export function isPresumedMoved(url: URL, served: URL): boolean {
  return !isLocal(served) || isWildcard(url);
}

/** As `parseAddress`, reading `localhost` or `0.0.0.0` as the host that served the card. */
export function locate(entry: Address, served: URL | undefined, moved: MovedPorts = {}): URL | undefined {
  const url = parseAddress(entry, served);
  if (url === undefined || !isLocal(url)) return url;
  if (served === undefined)
    return isWildcard(url) ? new URL(url.href.replace(url.hostname, "localhost")) : url;
  const isWeb =
    entry.protocolBinding !== "GRPC" && [url, served].every(({ protocol }) => /^(http|ws)/.test(protocol));
  const isMoved = isWeb && (moved[portOf(url)] ?? isPresumedMoved(url, served));
  const sharesPort = isMoved || portOf(url) === portOf(served);
  if (!sharesPort && isLocal(served) && !isWildcard(url)) return url;

  const isBesideCard = sharesPort && (isEncrypted(served) || !isEncrypted(url));
  const port = portOf(isBesideCard ? served : url);
  const scheme = isBesideCard && isEncrypted(served) ? url.protocol.replace(/s?:$/, "s:") : url.protocol;
  return URL.parse(`${scheme}//${served.hostname}:${port}${url.pathname}${url.search}`) ?? undefined;
}
