// What a card's security schemes ask for, and how strong they are.
import type { AgentCard, SecurityRequirement, SecurityScheme } from "../protocol/model.ts";
import type { ChosenScheme, SchemeKind } from "./contract.ts";
import { HEADER_NAME } from "./credentials/settings.ts";

/** A scheme as a requirement names it. */
export interface WantedScheme extends Omit<ChosenScheme, "using" | "issuer"> {
  /** The card's word on where tokens come from. */
  readonly issuer?: { readonly url: string; readonly discovery: boolean };
}

const RANKS: Record<SchemeKind, number> = {
  none: 0,
  other: 1,
  basic: 3,
  apiKey: 3,
  bearer: 4,
  oauth2: 5,
  openIdConnect: 5,
  mutualTls: 6,
};
/** URLs end up in logs. */
const RANK_OF_KEY_IN_QUERY = 2;

/** Headers that frame or route a request. A card may not have a secret put in one, or read from one. */
const RESERVED_HEADER =
  /^(host|connection|keep-alive|upgrade|te|expect|accept|last-event-id|__proto__|transfer-encoding|(content|grpc|proxy)-.*|(x-)?a2a-(version|extensions))$/;

export function isInQuery({ parameter }: Pick<ChosenScheme, "parameter">): boolean {
  return parameter?.startsWith("?") === true;
}

/** A requirement is as strong as its strongest scheme. Asking for more than one breaks a tie. */
export function strengthOf(schemes: readonly Pick<ChosenScheme, "kind" | "parameter">[]): number {
  const ranks = schemes.map((scheme) => (isInQuery(scheme) ? RANK_OF_KEY_IN_QUERY : RANKS[scheme.kind]));
  return ranks.reduce((most, rank) => Math.max(most, rank), 0) + (ranks.length > 1 ? 0.5 : 0);
}

export function describeSchemes(schemes: readonly Pick<ChosenScheme, "kind" | "name">[]): string {
  return (
    schemes.map(({ name, kind }) => (name === kind ? name : `${name} (${kind})`)).join(" and ") || "none"
  );
}

export function wantedBy(
  requirement: SecurityRequirement,
  card: Pick<AgentCard, "securitySchemes">,
): WantedScheme[] {
  const { securitySchemes = {} } = card;
  return Object.entries(requirement.schemes ?? {}).map(([name, { list }]) => ({
    name,
    ...interpret(Object.hasOwn(securitySchemes, name) ? securitySchemes[name] : undefined),
    ...(list && { scopes: [...list] }),
  }));
}

/** The strength of the weakest way in. */
export function weakestOf(requirements: readonly SecurityRequirement[] | undefined, card: AgentCard): number {
  const strengths = (requirements ?? []).map((requirement) => strengthOf(wantedBy(requirement, card)));
  return strengths.length === 0 ? 0 : strengths.reduce((least, strength) => Math.min(least, strength));
}

function interpret(scheme: SecurityScheme | undefined): Omit<WantedScheme, "name"> {
  const parameter = "authorization";
  if (scheme?.mtlsSecurityScheme) return { kind: "mutualTls" };
  if (scheme?.openIdConnectSecurityScheme) {
    const url = scheme.openIdConnectSecurityScheme.openIdConnectUrl;
    return { kind: "openIdConnect", parameter, issuer: { url, discovery: true } };
  }
  if (scheme?.oauth2SecurityScheme) {
    const { flows, oauth2MetadataUrl } = scheme.oauth2SecurityScheme;
    const tokenUrl = flows.clientCredentials?.tokenUrl;
    const url = tokenUrl || oauth2MetadataUrl;
    return { kind: "oauth2", parameter, ...(url && { issuer: { url, discovery: !tokenUrl } }) };
  }
  if (scheme?.apiKeySecurityScheme) {
    const name = scheme.apiKeySecurityScheme.name.trim();
    const place = scheme.apiKeySecurityScheme.location.trim().toLowerCase() || "header";
    const header = name.toLowerCase();
    if (place === "query" && name !== "") return { kind: "apiKey", parameter: `?${name}` };
    if (place === "cookie" && HEADER_NAME.test(name))
      return { kind: "apiKey", parameter: "cookie", cookie: name };
    const isUsable = place === "header" && HEADER_NAME.test(name) && !RESERVED_HEADER.test(header);
    return isUsable ? { kind: "apiKey", parameter: header } : { kind: "other" };
  }
  const name = scheme?.httpAuthSecurityScheme?.scheme.trim().toLowerCase();
  return { kind: name === "bearer" || name === "basic" ? name : "other", parameter };
}
