// Weighs each interface of a card, and ranks those that pass.
import { isEncrypted } from "../../egress/guard.ts";
import type { AgentInterface } from "../../protocol/model.ts";
import { majorMinor } from "../../protocol/parameters.ts";
import { locate, parseAddress } from "../addresses.ts";
import { isNamed } from "../card/interfaces.ts";
import type { BindingAbility, MatrixRow, Route } from "../contract.ts";
import { listed, type Obstacle, printable, quoted, type RefusalCode } from "../refusal.ts";
import { strengthOf } from "../schemes.ts";
import type { Situation, Weighed } from "../situation.ts";
import { allowanceFor, isAtAnyOrigin, isPublic } from "../trust.ts";
import { describeFileBytes, fileBytesAt, isLegacyProtobuf } from "./file-bytes.ts";
import { chooseSecurity } from "./security.ts";

type Candidate = { readonly entry: AgentInterface; readonly securityRows?: readonly MatrixRow[] } & (
  | { readonly route: Route; readonly obstacle?: undefined }
  | { readonly route?: undefined; readonly obstacle: Obstacle; readonly failed: (typeof STAGES)[number] }
);

/** In the order they are checked. A refusal speaks of the interface that got furthest. */
const STAGES = ["binding", "support", "policy", "security"] as const;

const NO_INTERFACE: Obstacle = {
  code: "interface.none",
  message: "The card gives no address for the agent.",
  hint: "Its owner must list the agent's URL in supportedInterfaces (url, before 1.0).",
};

/** The first route, followed by those that may be tried after it. */
export function chooseRoutes(situation: Situation): Weighed<Route[]> {
  const candidates = situation.card.supportedInterfaces.map((entry) => weigh(entry, situation));
  const passed = candidates.filter((candidate) => candidate.route !== undefined);
  const ranked = passed.toSorted((one, other) => compareRoutes(other.route, one.route));
  const [best] = ranked;
  if (best === undefined) {
    const [nearest] = candidates
      .filter((candidate) => candidate.obstacle !== undefined)
      .sort((one, other) => STAGES.indexOf(other.failed) - STAGES.indexOf(one.failed));
    const rows = [
      ...candidates.map((candidate) => rowOf(candidate, false, "")),
      ...(nearest?.securityRows ?? []),
    ];
    return { choice: [], rows, obstacle: nearest?.obstacle ?? NO_INTERFACE };
  }

  const barOn = (route: Route): string | undefined => whyNoFallback(route, best.route, situation);
  const rows = candidates.map((candidate) => {
    if (candidate === best) return rowOf(candidate, true, meritOf(best.route));
    const bar = candidate.route && barOn(candidate.route);
    return rowOf(candidate, false, bar ? `Not a fallback: ${bar}.` : "A fallback.");
  });
  const usable = ranked.filter((candidate) => candidate === best || barOn(candidate.route) === undefined);
  return {
    choice: usable.flatMap(({ route, entry }) => withDeclaredVersion(route, entry)),
    rows: [...rows, ...(best.securityRows ?? [])],
  };
}

/**
 * Positive when `one` is the stronger. Card order settles only what this leaves equal. In 0.3 the bindings
 * are not equal: only JSON-RPC carries files, their names and references the same way in every SDK.
 */
function compareRoutes(one: Route, other: Route): number {
  return (
    Number(one.encrypted) - Number(other.encrypted) ||
    Number(one.dialect) - Number(other.dialect) ||
    compareSecurity(one, other) ||
    Number(isLegacyProtobuf(other)) - Number(isLegacyProtobuf(one))
  );
}

function meritOf(route: Route): string {
  if (route.dialect !== "0.3") return "Best by TLS, then version, then card order.";
  const merit = "Best by TLS, then version, then JSON-RPC, then card order.";
  return isLegacyProtobuf(route) ? `${merit} ${describeFileBytes(route)}` : merit;
}

function compareSecurity({ security: one }: Route, { security: other }: Route): number {
  return (
    strengthOf(one.schemes) - strengthOf(other.schemes) ||
    Number(one.sendsCredentials) - Number(other.sendsCredentials)
  );
}

function whyNoFallback(route: Route, best: Route, { policy }: Situation): string | undefined {
  const isOlder = route.dialect < best.dialect;
  const isSameBinding = route.interface.protocolBinding === best.interface.protocolBinding;
  const [tenant, chosenTenant] = [route.interface.tenant, best.interface.tenant];
  if (best.encrypted && !route.encrypted) return "it lacks TLS";
  if (compareSecurity(route, best) < 0) return "its authentication is weaker";
  if (tenant && chosenTenant && tenant !== chosenTenant) return "it is another tenant's";
  if (isOlder && !policy.fallbacks.olderVersion) return "it is older, and fallbacks.olderVersion is off";
  return policy.fallbacks.binding || (isOlder && isSameBinding) ? undefined : "fallbacks.binding is off";
}

/** The JS SDK compares versions as text, so an agent that declares 1.0.1 refuses 1.0. */
function withDeclaredVersion(route: Route, { protocolVersion }: AgentInterface): Route[] {
  const hasPatch = /^\d+\.\d+\.\d+$/.test(protocolVersion);
  return hasPatch ? [route, { ...route, interface: { ...route.interface, protocolVersion } }] : [route];
}

function rowOf(candidate: Candidate, chosen: boolean, merit: string): MatrixRow {
  const { protocolBinding, protocolVersion, url } = candidate.entry;
  const failed = candidate.obstacle && candidate.failed;
  return {
    axis: "interface",
    subject: printable(`${protocolBinding} ${protocolVersion} ${url}`),
    offered: true,
    supported: failed !== "binding" && failed !== "support",
    allowed: failed === undefined,
    chosen,
    reason: candidate.obstacle?.message ?? merit,
  };
}

function weigh(entry: AgentInterface, situation: Situation): Candidate {
  const { abilities, policy, served, movedPorts, trust } = situation;
  const { protocolBinding, protocolVersion, tenant } = entry;
  const unsupported = (code: RefusalCode, message: string, hint: string): Candidate => ({
    entry,
    failed: code === "interface.binding" ? "binding" : "support",
    obstacle: { code, message, hint },
  });

  const binding = abilities.bindings.find(({ name }) => name === protocolBinding);
  if (binding === undefined) {
    const spoken = listed(abilities.bindings.map(({ name }) => name));
    return unsupported(
      "interface.binding",
      `The client does not speak ${quoted(protocolBinding)}.`,
      `The agent must offer one of: ${spoken}.`,
    );
  }
  const dialect = binding.versions.find((version) => version === majorMinor(protocolVersion));
  if (dialect === undefined) {
    return unsupported(
      "interface.version",
      `The client does not speak version ${quoted(protocolVersion)} of ${binding.name}.`,
      `The agent must offer one of: ${listed(binding.versions)}.`,
    );
  }
  const { schemes = ["https", "http"] } = binding;
  const url = locate(entry, served, movedPorts);
  if (url === undefined || !schemes.includes(url.protocol.slice(0, -1))) {
    return unsupported(
      "interface.address",
      `${quoted(entry.url)} is not an address for ${binding.name}.`,
      `The card must give an absolute ${schemes.join(" or ")} URL, with no password in it.`,
    );
  }

  const isTrusted = trust.covers(url) || isAtAnyOrigin(url, policy.origins);
  const breach = breachOf(entry, binding, dialect, situation) ?? breachAt(url, isTrusted, situation);
  if (breach) return { entry, failed: "policy", obstacle: breach };

  const {
    choice: security,
    rows: securityRows,
    obstacle,
  } = chooseSecurity(situation, { url, binding: binding.name });
  if (obstacle) return { entry, securityRows, failed: "security", obstacle };
  const isAsWritten = parseAddress(entry)?.href === url.href;
  const meant = binding.name === "GRPC" ? url.host : url.href;
  const route = {
    interface: {
      url: isAsWritten ? entry.url : meant,
      protocolBinding,
      protocolVersion: dialect,
      ...(tenant && { tenant }),
    },
    url: url.href,
    dialect,
    encrypted: isEncrypted(url),
    allow: isTrusted ? allowanceFor(url) : {},
    security,
  };
  const fileBytes = isLegacyProtobuf(route) && fileBytesAt(route, situation);
  return { entry, securityRows, route: fileBytes ? { ...route, fileBytes } : route };
}

function breachOf(
  { protocolBinding, tenant }: AgentInterface,
  binding: BindingAbility,
  dialect: string,
  { policy }: Situation,
): Obstacle | undefined {
  const isIn = (names: readonly string[]): boolean => names.some((name) => isNamed(binding, name));
  const { allow, forbid } = policy.bindings;
  if (isIn(forbid) || (allow && !isIn(allow))) {
    return {
      code: "interface.binding",
      message: `Policy does not allow the binding ${protocolBinding}.`,
      hint: "Have the agent offer another binding, or change the policy's bindings.",
    };
  }
  if (dialect < policy.minVersion) {
    return {
      code: "interface.version",
      message: `Version ${dialect} is older than the ${policy.minVersion} that policy requires.`,
      hint: `Upgrade the agent, or set the policy's minVersion to "${dialect}".`,
    };
  }
  if (policy.tenant === undefined || policy.tenant === tenant) return undefined;
  return {
    code: "interface.tenant",
    message: `The interface is not for the tenant ${quoted(policy.tenant)}.`,
    hint: "Set the policy's tenant to one that the card lists, or remove it.",
  };
}

function breachAt(url: URL, isTrusted: boolean, { policy }: Situation): Obstacle | undefined {
  const origin = printable(`${url.protocol}//${url.host}`);
  const vouch = `If you trust it, add ${origin} to the policy's origins.`;
  if (!isEncrypted(url) && (policy.requireTls || !isTrusted)) {
    const hint = `Have the agent offer TLS. ${policy.requireTls ? "The policy sets requireTls." : vouch}`;
    return { code: "interface.tls", message: `${origin} does not use TLS.`, hint };
  }
  if (policy.origins && !isAtAnyOrigin(url, policy.origins)) {
    return { code: "interface.origin", message: `${origin} is not among the policy's origins.`, hint: vouch };
  }
  if (isTrusted || isPublic(url)) return undefined;
  return { code: "interface.origin", message: `${origin} is not a public address.`, hint: vouch };
}
