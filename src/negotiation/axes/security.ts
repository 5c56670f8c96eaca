// Chooses the strongest of a card's security requirements that can be met at one interface.
import { isEncrypted } from "../../egress/guard.ts";
import { locate } from "../addresses.ts";
import { MOST_SCHEMES } from "../card/security.ts";
import type { ChosenScheme, HeldCredentials, MatrixRow, Security } from "../contract.ts";
import { listed, type Obstacle, printable } from "../refusal.ts";
import { describeSchemes, isInQuery, strengthOf, type WantedScheme, wantedBy } from "../schemes.ts";
import type { Situation, Weighed } from "../situation.ts";
import { allowanceFor, isAtAnyOrigin, isPublic } from "../trust.ts";

export interface Destination {
  readonly url: URL;
  readonly binding: string;
}

interface Option {
  readonly wanted: readonly WantedScheme[];
  /** False for a credential that is sent though the card does not mention it. */
  readonly offered: boolean;
}

interface WeighedOption extends Option, Pick<MatrixRow, "supported" | "allowed"> {
  readonly schemes: readonly ChosenScheme[];
  readonly obstacle: Obstacle | undefined;
}

const SETTING_FOR: Record<string, string> = {
  apiKey: "credentials.apiKey",
  basic: "credentials.basic",
  bearer: "credentials.bearer",
  oauth2: "credentials.oauth2 or credentials.bearer",
  openIdConnect: "credentials.oauth2 or credentials.bearer",
  mutualTls: "credentials.tls",
};

export function chooseSecurity(situation: Situation, destination: Destination): Weighed<Security> {
  const held = situation.abilities.credentials ?? {};
  const holdsAny = Object.entries(held).some(([name, has]) => has && name !== "origins");
  const sendsCredentials =
    holdsAny && situation.trust.mayReceiveCredentials(destination.url, held.origins, destination.binding);
  const withheld = holdsAny && !sendsCredentials ? notGivenFor(destination.url) : undefined;
  const weigh = (option: Option): WeighedOption => weighOption(option, situation, destination, withheld);

  const { required, options } = optionsOf(situation, holdsAny);
  const weighed = options.map(weigh);
  // Many agents check an Authorization header that their card is silent about.
  if (strongestOf(weighed)?.wanted.length === 0) weighed.push(...undeclared(held).map(weigh));
  const best = strongestOf(weighed);

  const usable = weighed.filter(({ obstacle }) => obstacle === undefined);
  const carriers = usable.flatMap(({ wanted }) => wanted.flatMap(({ parameter }) => parameter ?? []));
  const forwarded = held.forwarded ? [...new Set(carriers)] : [];
  const nearest = weighed.find(({ allowed }) => allowed) ?? weighed[0];
  return {
    choice: { required, sendsCredentials, schemes: best?.schemes ?? [], forwarded },
    rows: weighed.map((option) => rowOf(option, option === best)),
    obstacle: best ? undefined : nearest?.obstacle,
  };
}

/** A skill's own requirements replace the card's, as an operation's do in OpenAPI. */
function optionsOf({ card, skill }: Situation, holdsAny: boolean): { required: boolean; options: Option[] } {
  const optional = holdsAny ? Object.keys(card.securitySchemes ?? {}).slice(0, MOST_SCHEMES) : [];
  const implied = [...optional.map((name) => ({ schemes: { [name]: {} } })), {}];
  const requirements =
    [skill?.securityRequirements, card.securityRequirements].find((list) => list?.length) ?? implied;
  const options = requirements.map((requirement) => ({ wanted: wantedBy(requirement, card), offered: true }));
  return { required: options.every(({ wanted }) => wanted.length > 0), options };
}

function undeclared(held: HeldCredentials): Option[] {
  return (["oauth2", "bearer", "basic"] as const)
    .filter((kind) => held[kind])
    .map((kind) => ({ wanted: [{ name: kind, kind, parameter: "authorization" }], offered: false }));
}

function weighOption(
  option: Option,
  situation: Situation,
  destination: Destination,
  withheld: Obstacle | undefined,
): WeighedOption {
  const { wanted } = option;
  const kinds = wanted.length === 0 ? (["none"] as const) : wanted.map(({ kind }) => kind);
  const allowed = kinds.every((kind) => situation.policy.authSchemes?.includes(kind) ?? true);
  const met = wanted.map((scheme) => meet(scheme, situation, destination));
  const lack = met.find((result) => "code" in result) ?? (wanted.length > 0 ? withheld : undefined);
  const schemes = met.filter((result) => "kind" in result);
  return { ...option, schemes, allowed, supported: !lack, obstacle: allowed ? lack : forbidden(wanted) };
}

function strongestOf(options: readonly WeighedOption[]): WeighedOption | undefined {
  const usable = options.filter(({ obstacle }) => obstacle === undefined);
  return usable.sort((one, other) => strengthOf(other.wanted) - strengthOf(one.wanted))[0];
}

function rowOf({ wanted, offered, supported, allowed, obstacle }: WeighedOption, chosen: boolean): MatrixRow {
  const subject = printable(describeSchemes(wanted));
  const merit = chosen ? "The strongest that can be met." : "No stronger than the one chosen.";
  return {
    axis: "security",
    subject,
    offered,
    supported,
    allowed,
    chosen,
    reason: obstacle?.message ?? merit,
  };
}

function meet(
  wanted: WantedScheme,
  situation: Situation,
  { url, binding }: Destination,
): ChosenScheme | Obstacle {
  const { issuer: _, ...scheme } = wanted;
  const held = situation.abilities.credentials;
  if (isInQuery(scheme) && binding !== "JSONRPC" && binding !== "HTTP+JSON") {
    return unusable(`${printable(binding)} cannot carry a key in the query.`);
  }
  if (scheme.kind === "mutualTls" && !isEncrypted(url))
    return unusable("Mutual TLS needs an address with TLS.");
  if (scheme.kind === "mutualTls" && url.protocol === "mqtts:")
    return unusable("A client certificate reaches only the broker, not the agent.");
  if (held === undefined) return scheme;

  const issuer =
    held.oauth2 && /^(oauth2|openIdConnect)$/.test(scheme.kind)
      ? issuerFor(wanted, held, situation)
      : undefined;
  if (issuer && "url" in issuer) return { ...scheme, using: "oauth2", issuer };
  const using = credentialFor(scheme, held);
  if (using) return { ...scheme, using };
  if (held.forwarded && scheme.parameter !== undefined) return scheme;
  return (
    issuer ?? {
      code: "credentials.missing",
      message: `There are no credentials for ${printable(describeSchemes([scheme]))}.`,
      hint: `Set ${SETTING_FOR[scheme.kind] ?? "credentials.headers"}.`,
    }
  );
}

function credentialFor(
  { name, kind, parameter }: ChosenScheme,
  held: HeldCredentials,
): ChosenScheme["using"] {
  const { apiKey, headers = [] } = held;
  if (kind === "mutualTls") return held.tls ? "tls" : undefined;
  if (kind === "apiKey" && (apiKey === true || apiKey?.includes(name))) return "apiKey";
  if (kind === "basic" && held.basic) return "basic";
  if (kind !== "apiKey" && kind !== "basic" && held.bearer) return "bearer";
  const hasHeader = kind === "other" ? headers.length > 0 : headers.includes(parameter ?? "");
  return hasHeader ? "headers" : undefined;
}

/** Whoever names the token endpoint is sent the client secret, so a card cannot name just any. */
function issuerFor(
  { issuer }: WantedScheme,
  held: HeldCredentials,
  { served, movedPorts, trust }: Situation,
): ChosenScheme["issuer"] | Obstacle {
  const pinned = held.oauth2?.tokenUrl;
  if (pinned !== undefined) return { url: pinned, discovery: false, allow: allowanceFor(new URL(pinned)) };
  const url = issuer && locate({ url: issuer.url, protocolBinding: "" }, served, movedPorts);
  if (!issuer || !url?.protocol.startsWith("http")) {
    return {
      code: "credentials.missing",
      message: "The card names no token endpoint for client credentials.",
      hint: "Set credentials.oauth2.tokenUrl.",
    };
  }
  const isTrusted = trust.covers(url) || isAtAnyOrigin(url, held.origins);
  const isReachable = isTrusted || (isEncrypted(url) && isPublic(url));
  if (!isReachable || !trust.mayReceiveCredentials(url, held.origins)) return notGivenFor(url);
  return { url: url.href, discovery: issuer.discovery, allow: isTrusted ? allowanceFor(url) : {} };
}

export function notGivenFor(url: URL): Obstacle {
  const origin = printable(`${url.protocol}//${url.host}`);
  return {
    code: "credentials.origin",
    message: `The credentials were not given for ${origin}.`,
    hint: `If it may have them, add ${origin} to credentials.origins.`,
  };
}

function forbidden(wanted: readonly WantedScheme[]): Obstacle {
  const kinds = listed(wanted.map(({ kind }) => kind)) || "none";
  return {
    code: "security.scheme",
    message: `Policy does not allow signing in by: ${kinds}.`,
    hint: `Have the agent offer a scheme that policy allows, or add ${kinds} to the policy's authSchemes.`,
  };
}

function unusable(message: string): Obstacle {
  return { code: "security.scheme", message, hint: "Have the agent offer another interface or scheme." };
}
