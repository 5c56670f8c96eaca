// Brings the spellings of security schemes and requirements that are in use to the one of 1.0.
import type { Fields } from "../../protocol/codec/presence.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { SecurityRequirement } from "../../protocol/model.ts";
import { isRecord } from "../../protocol/values.ts";
import type { Findings } from "./findings.ts";
import { asList, asText, membersOf } from "./salvage.ts";

const MEMBER_FOR_TYPE = new Map([
  ["apikey", "apiKeySecurityScheme"],
  ["http", "httpAuthSecurityScheme"],
  ["httpauth", "httpAuthSecurityScheme"],
  ["bearer", "httpAuthSecurityScheme"],
  ["basic", "httpAuthSecurityScheme"],
  ["oauth2", "oauth2SecurityScheme"],
  ["openidconnect", "openIdConnectSecurityScheme"],
  ["mutualtls", "mtlsSecurityScheme"],
]);

/** OpenAPI lists several flows where 1.0 holds one. Only the first of these needs no person. */
const FLOWS = ["clientCredentials", "authorizationCode", "deviceCode", "implicit", "password"];

/** Stands for a requirement that cannot be read. Dropping it would make the agent look open to all. */
const UNREADABLE: SecurityRequirement = { schemes: { unreadable: {} } };

/** Each requirement is weighed at each interface, so their number and size need a bound. */
export const MOST_SCHEMES = 32;

function typeOf(scheme: unknown): string {
  return (isRecord(scheme) && asText(scheme.type)?.toLowerCase().replace(/[-_]/g, "")) || "";
}

/** The JS SDK serves a oneof as it holds it in memory: `{ scheme: { $case, value } }`. */
function withoutCase(json: Fields, oneof: string): Fields {
  const held = json[oneof];
  return isRecord(held) && typeof held.$case === "string" ? { [held.$case]: held.value } : json;
}

function respellFlows(json: unknown): Fields | undefined {
  if (!isRecord(json)) return undefined;
  const flows = membersOf(schemas.OAuthFlows, withoutCase(json, "flow"));
  const name = FLOWS.find((flow) => isRecord(flows[flow]));
  return name === undefined ? undefined : { [name]: flows[name] };
}

function respellScheme(json: unknown, path: string, repairs: Findings): unknown {
  if (!isRecord(json)) return json;
  const unwrapped = withoutCase(json, "scheme");
  if (unwrapped !== json) repairs.error("security_form", path, "is in the JS SDK's in-memory form.");
  const members = membersOf(schemas.SecurityScheme, unwrapped);
  const wrapper = schemas.SecurityScheme.fields.find(({ name }) => isRecord(members[name]))?.name;
  const member = wrapper ?? MEMBER_FOR_TYPE.get(typeOf(json));
  if (member === undefined) return {};
  const body = wrapper ? (members[wrapper] as Fields) : json;
  const implied = /^(bearer|basic)$/.exec(typeOf(json))?.[0];
  const location = body.location ?? body.in;
  return { [member]: { ...body, scheme: body.scheme ?? implied, location, flows: respellFlows(body.flows) } };
}

/** Where schemes are a list, or come in the `authentication` of early cards, they need names. */
function namedSchemes(card: Fields, repairs: Findings): [string, unknown][] {
  if (isRecord(card.securitySchemes)) return Object.entries(card.securitySchemes);
  if (card.securitySchemes !== undefined) {
    repairs.error("security_form", "securitySchemes", "must be an object; its entries were given names.");
    return asList(card.securitySchemes).map((scheme, at) => {
      const name = isRecord(scheme) ? asText(scheme.id ?? scheme.name ?? scheme.scheme) : undefined;
      return [name ?? `scheme${at}`, scheme];
    });
  }
  if (!isRecord(card.authentication)) return [];
  repairs.warn(
    "security_form",
    "authentication",
    "is obsolete; only bearer and basic were read, as optional.",
  );
  return asList(card.authentication.schemes ?? card.authentication)
    .map((scheme) => typeOf(isRecord(scheme) ? scheme : { type: scheme }))
    .filter((type) => type === "bearer" || type === "basic")
    .map((type) => [type, { type }]);
}

export class SecurityReader {
  /** In the spelling of 1.0, but not yet checked. */
  readonly schemes: Fields;
  /** Names under which a card says, with a made-up type, that nothing is needed. */
  private readonly anonymous = new Set<string>();
  private readonly repairs: Findings;

  constructor(card: Fields, repairs: Findings) {
    this.repairs = repairs;
    const respelled = namedSchemes(card, repairs).flatMap(([name, scheme]) => {
      const path = `securitySchemes.${name}`;
      if (typeOf(scheme) !== "none") return [[name, respellScheme(scheme, path, repairs)]];
      repairs.error("security_form", path, 'has the type "none", read as no credentials.');
      this.anonymous.add(name);
      return [];
    });
    this.schemes = Object.fromEntries(respelled);
  }

  /** The requirements of a card or a skill. `prefix` is its path. */
  requirements(owner: Fields, prefix: string): SecurityRequirement[] {
    const isCurrent = asList(owner.securityRequirements).length > 0;
    const name = isCurrent ? "securityRequirements" : "security";
    const written = asList(owner[name]);
    if (written.length > MOST_SCHEMES) return [this.unreadable(prefix + name)];
    return written.map((json, at) => {
      const path = `${prefix}${name}[${at}]`;
      const isWrapped = isRecord(json) && (json.schemes === null || isRecord(json.schemes));
      const named = isWrapped ? (json.schemes ?? {}) : typeof json === "string" ? { [json]: [] } : json;
      if (!isRecord(named) || Object.keys(named).length > MOST_SCHEMES) return this.unreadable(path);
      const entries = Object.entries(named);
      if (isCurrent && entries.some(([, scopes]) => !isWrapped || !isRecord(scopes))) {
        this.repairs.error("security_form", path, 'must be { "schemes": { name: { "list": [scopes] } } }.');
      }
      const schemes = entries
        .filter(([scheme]) => !this.anonymous.has(scheme))
        .map(([scheme, scopes]) => {
          const list = asList(isRecord(scopes) ? scopes.list : scopes).flatMap(
            (scope) => asText(scope) ?? [],
          );
          return [scheme, { list }];
        });
      return { schemes: Object.fromEntries(schemes) };
    });
  }

  private unreadable(path: string): SecurityRequirement {
    this.repairs.error("unreadable", path, "is malformed or too long, and was taken to ask for credentials.");
    return UNREADABLE;
  }
}
