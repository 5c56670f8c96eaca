// A card served at port 9000 that says localhost:8080 has two readings. A container or a proxy may have
// moved the agent's port along with its card, or the card may be served by another program than the agent.
import { randomUUID } from "node:crypto";
import { Egress } from "../../egress/egress.ts";
import { readBounded } from "../../egress/get.ts";
import { originOf, portOf } from "../../egress/guard.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { AgentCard, AgentInterface } from "../../protocol/model.ts";
import { VERSION_PARAMETER } from "../../protocol/parameters.ts";
import { isPresumedMoved, locate, type MovedPorts, parseAddress } from "../addresses.ts";
import { briefly, DOCUMENT_LIMITS, getObject } from "../documents.ts";
import type { CheckedPolicy } from "../policy.ts";
import { allowanceFor, isAtAnyOrigin, isLocal, Trust } from "../trust.ts";
import type { DiscoveryOptions } from "./discover.ts";

export interface PortOptions extends DiscoveryOptions {
  /** A gateway's own port. An agent on this machine cannot be there, whatever its card says. */
  readonly ownPort?: number | undefined;
}

interface Inquiry extends PortOptions {
  readonly card: AgentCard;
  readonly typed: string;
  readonly served: URL;
  readonly policy: CheckedPolicy;
}

const MOST_PORTS = 4;
const NOT_SERVED = [404, 405, 501];

/** Finds out which reading holds for each such port. One that cannot be settled just now is left out. */
export async function findMovedPorts(inquiry: Inquiry): Promise<MovedPorts> {
  const { card, served } = inquiry;
  if (!served.protocol.startsWith("http")) return {};
  const addresses = card.supportedInterfaces.flatMap((entry) => {
    if (entry.protocolBinding !== "JSONRPC" && entry.protocolBinding !== "HTTP+JSON") return [];
    const url = parseAddress(entry, served);
    return url?.protocol.startsWith("http") && isLocal(url) ? { entry, url } : [];
  });
  const others = new Map(addresses.reverse().map((address) => [portOf(address.url), address]));
  // A card that names the port it is served at knows how it is reached.
  const knowsItsPort = others.delete(portOf(served));
  const findings = [...others]
    .slice(0, MOST_PORTS)
    .map(async ([port, { entry, url }]) => [port, !knowsItsPort && (await isMoved(entry, url, inquiry))]);
  return Object.fromEntries((await Promise.all(findings)).filter(([, moved]) => moved !== undefined));
}

async function isMoved(entry: AgentInterface, url: URL, inquiry: Inquiry): Promise<boolean | undefined> {
  const { served, policy, ownPort } = inquiry;
  const port = portOf(url);
  const asWritten = locate(entry, served, { [port]: false }) as URL;
  if (policy.origins) return !isAtAnyOrigin(asWritten, policy.origins);
  if (isLocal(served) && port === ownPort) return true;
  const answers = await answersBesideCard(entry, url.pathname, inquiry).catch(() => undefined);
  return answers && (isPresumedMoved(url, served) || isSomeoneElses(asWritten, inquiry));
}

/** Asks the card's server for a task that cannot exist, or sends it no message, so that nothing runs. */
function answersBesideCard(
  { protocolBinding, protocolVersion }: AgentInterface,
  pathname: string,
  { typed, served, egress, credentials }: Inquiry,
): Promise<boolean | undefined> {
  const isLegacy = protocolVersion.startsWith("0.");
  const method = isLegacy ? "tasks/get" : "GetTask";
  const [path, body] =
    protocolBinding === "JSONRPC"
      ? [pathname, { jsonrpc: "2.0", id: 1, method, params: { id: randomUUID() } }]
      : [`${pathname.replace(/\/$/, "")}${isLegacy ? "/v1" : ""}/message:send`, {}];
  const isTyped = new Trust(typed).mayReceiveCredentials(served, undefined);
  const vouched = isTyped ? { allow: allowanceFor(served), tls: credentials?.tls } : {};
  return briefly(new Egress(egress).derive(vouched), async ({ dispatcher }, signal) => {
    const response = await dispatcher.request({
      method: "POST",
      origin: served.origin,
      path,
      headers: { "content-type": "application/json", [VERSION_PARAMETER]: protocolVersion },
      body: JSON.stringify(body),
      signal,
    });
    const status = response.statusCode;
    if (/"jsonrpc"\s*:/.test(String(await readBounded(response.body, DOCUMENT_LIMITS.bytes)))) return true;
    return status > 501 ? undefined : status >= 400 && !NOT_SERVED.includes(status);
  });
}

/** Whether nothing listens there, or an agent of another name does. */
function isSomeoneElses(url: URL, { card, egress }: Inquiry): Promise<boolean> {
  return briefly(new Egress(egress).derive({ allow: allowanceFor(url) }), (wayOut, signal) =>
    getObject(wayOut, `${originOf(url)}/.well-known/agent-card.json`, signal),
  ).then(
    ({ name }) => typeof name === "string" && name !== card.name,
    (error: unknown) => error instanceof A2AError && error.rule === "egress.unreachable",
  );
}
