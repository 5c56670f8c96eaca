// Writes Agent Cards for 0.3 readers. Reading a card of any version is negotiation's job.
import { toJson } from "../../protocol/codec/json-writer.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentCard, AgentInterface, SecurityRequirement, SecurityScheme } from "../../protocol/model.ts";
import { majorMinor } from "../../protocol/parameters.ts";
import type { JsonObject } from "../../protocol/values.ts";
import { cannotCarry } from "../dialect.ts";

/** 0.3 has no way to send a tenant, so an interface that needs one is not for its callers. */
function legacyInterfaces({ supportedInterfaces }: AgentCard): AgentInterface[] {
  return supportedInterfaces.filter(
    ({ protocolVersion, tenant }) => majorMinor(protocolVersion) === "0.3" && !tenant,
  );
}

/** The members that tell a 0.3 caller where to connect, and whether there is an extended card. */
export function legacyMembers(card: AgentCard): JsonObject {
  const interfaces = legacyInterfaces(card).map(({ url, protocolBinding }) => ({
    url,
    transport: protocolBinding,
  }));
  const [preferred] = interfaces;
  if (preferred === undefined) throw cannotCarry("a card that has no 0.3 interface");
  return {
    protocolVersion: "0.3.0",
    url: preferred.url,
    preferredTransport: preferred.transport,
    additionalInterfaces: interfaces,
    ...(card.capabilities.extendedAgentCard && { supportsAuthenticatedExtendedCard: true }),
  };
}

/** A card with 0.3's members only. The signatures were made over another form, and are left out. */
export function toLegacyCard(card: AgentCard): JsonObject {
  const { extendedAgentCard: _, ...capabilities } = card.capabilities;
  const skills = card.skills.map((skill) => ({ ...skill, securityRequirements: undefined }));
  const bare = { ...card, capabilities, skills, securityRequirements: undefined, signatures: undefined };
  const { supportedInterfaces: __, ...json } = toJson(schemas.AgentCard, bare);
  return withLegacyMembers(json, card, () => ({}));
}

/** The 1.0 card with 0.3's members beside its own, if it has a 0.3 interface, so that both can read it. */
export function toHybridCard(card: AgentCard): JsonObject {
  const json = toJson(schemas.AgentCard, card);
  if (legacyInterfaces(card).length === 0) return json;
  return withLegacyMembers(json, card, (scheme) => toJson(schemas.SecurityScheme, scheme));
}

function withLegacyMembers(
  json: JsonObject,
  card: AgentCard,
  keptOf: (scheme: SecurityScheme) => JsonObject,
): JsonObject {
  const schemes = Object.entries(card.securitySchemes ?? {}).map(([name, scheme]) => [
    name,
    { ...keptOf(scheme), ...openApiScheme(scheme) },
  ]);
  return {
    ...json,
    ...legacyMembers(card),
    ...(schemes.length > 0 && { securitySchemes: Object.fromEntries(schemes) }),
    ...security(card.securityRequirements),
    skills: (json.skills as JsonObject[]).map((skill, index) => ({
      ...skill,
      ...security(card.skills[index]?.securityRequirements),
    })),
  };
}

function security(requirements: readonly SecurityRequirement[] | undefined): JsonObject {
  if (!requirements?.length) return {};
  return {
    security: requirements.map(({ schemes = {} }) =>
      Object.fromEntries(Object.entries(schemes).map(([name, { list = [] }]) => [name, list])),
    ),
  };
}

const OPENAPI_TYPES: Readonly<Record<string, string>> = {
  apiKeySecurityScheme: "apiKey",
  httpAuthSecurityScheme: "http",
  oauth2SecurityScheme: "oauth2",
  openIdConnectSecurityScheme: "openIdConnect",
  mtlsSecurityScheme: "mutualTLS",
};

function openApiScheme(scheme: SecurityScheme): JsonObject {
  const [kind, members] = Object.entries(toJson(schemas.SecurityScheme, scheme))[0] as [string, JsonObject];
  const { location, ...rest } = members;
  return { type: OPENAPI_TYPES[kind] as string, ...(location !== undefined && { in: location }), ...rest };
}
