import { parseJson } from "../../protocol/codec/json-text.ts";
import type { Fields } from "../../protocol/codec/presence.ts";
import { A2AError } from "../../protocol/errors.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentCard } from "../../protocol/model.ts";
import { isRecord } from "../../protocol/values.ts";
import { DOCUMENT_LIMITS } from "../documents.ts";
import { printable, refusalError } from "../refusal.ts";
import { type Finding, Findings } from "./findings.ts";
import { readInterfaces } from "./interfaces.ts";
import { asText, membersOf, salvage } from "./salvage.ts";
import { SecurityReader } from "./security.ts";

export interface CardReading {
  /** In the model of 1.0, whatever it was written in. */
  readonly card: AgentCard;
  /** `hybrid` has the members of both 1.0 and 0.3. */
  readonly shape: "1.0" | "hybrid" | "0.3" | "0.2";
  readonly repairs: readonly Finding[];
}

export function invalidCard(problem: string): A2AError {
  return refusalError({
    code: "card.invalid",
    message: `The Agent Card cannot be read. ${problem}`,
    hint: "Give the agent's base URL, the URL of its card, or a JSON file in UTF-8.",
  });
}

export function parseCardText(bytes: Uint8Array, syntaxHint?: string): unknown {
  if (bytes.length === 0) throw invalidCard("It is empty.");
  if (bytes.length > DOCUMENT_LIMITS.bytes) throw invalidCard("It is larger than 1 MiB.");
  try {
    return parseJson(bytes, DOCUMENT_LIMITS);
  } catch (error) {
    if (!(error instanceof A2AError)) throw error;
    const invalid = invalidCard(printable(error.message));
    throw syntaxHint && error.reason === "PARSE_ERROR" ? invalid.with({ hint: syntaxHint }) : invalid;
  }
}

/** Reads parsed JSON as a card of any version, and says what had to be repaired. Any object is a card. */
export function readCard(json: unknown): CardReading {
  if (!isRecord(json)) throw invalidCard("It is not a JSON object.");
  const repairs = new Findings();
  const written = membersOf(schemas.AgentCard, json);
  const security = new SecurityReader(written, repairs);
  const respelled = {
    ...written,
    supportedInterfaces: readInterfaces(written, repairs),
    capabilities: respellCapabilities(written, repairs),
    securitySchemes: security.schemes,
    securityRequirements: security.requirements(written, ""),
    skills: mapEntries(written.skills, (skill, at) => {
      if (!isRecord(skill)) return skill;
      const members = membersOf(schemas.AgentSkill, skill);
      return { ...members, securityRequirements: security.requirements(members, `skills[${at}].`) };
    }),
  };
  const card = salvage(schemas.AgentCard, respelled, "", repairs) as AgentCard;
  return { card, shape: shapeOf(written), repairs: repairs.list };
}

function shapeOf({
  supportedInterfaces,
  url,
  protocolVersion,
  preferredTransport,
}: Fields): CardReading["shape"] {
  if (supportedInterfaces !== undefined) return (url ?? protocolVersion) === undefined ? "1.0" : "hybrid";
  const version = asText(protocolVersion) ?? (preferredTransport === undefined ? "0.2" : "0.3");
  return version.startsWith("0.2") ? "0.2" : "0.3";
}

/** Changes each entry, and leaves what is not a list in that shape, for `salvage` to report. */
function mapEntries(json: unknown, change: (entry: unknown, at: number) => unknown): unknown {
  return Array.isArray(json) ? json.map(change) : change(json, 0);
}

function respellCapabilities(card: Fields, repairs: Findings): unknown {
  const extendedAgentCard =
    card.supportsAuthenticatedExtendedCard ?? card.supports_authenticated_extended_card;
  if (!isRecord(card.capabilities)) {
    repairs.error("type", "capabilities", "must be an object, and was read as empty.");
    return { extendedAgentCard };
  }
  const capabilities = membersOf(schemas.AgentCapabilities, card.capabilities);
  const extensions = mapEntries(capabilities.extensions, (extension, at) => {
    if (typeof extension !== "string") return extension;
    repairs.error("type", `capabilities.extensions[${at}]`, "must be an object, and was read as its URI.");
    return { uri: extension };
  });
  return { extendedAgentCard, ...capabilities, extensions };
}
