import { isEncrypted } from "../../egress/guard.ts";
import { parseMediaType } from "../../parts/media-types.ts";
import type { AgentCard, AgentSkill } from "../../protocol/model.ts";
import { majorMinor } from "../../protocol/parameters.ts";
import { parseAddress } from "../addresses.ts";
import { quoted } from "../refusal.ts";
import { isInQuery, wantedBy } from "../schemes.ts";
import { isLocal, isWildcard } from "../trust.ts";
import { type Finding, Findings } from "./findings.ts";
import type { CardReading } from "./read.ts";

/** The reader's repairs, and all else that would trip a client. `url` is where the card was served. */
export function lintCard({
  card,
  shape,
  repairs,
  url,
}: CardReading & { readonly url?: string | undefined }): Finding[] {
  const findings = new Findings();
  if (shape === "0.2" || shape === "0.3") {
    findings.warn(
      "shape",
      "supportedInterfaces",
      "is missing, so clients that speak only 1.0 cannot use the card.",
    );
  }
  lintInterfaces(card, url === undefined ? undefined : new URL(url), findings);
  lintSecurity(card, findings);
  lintModes(card.defaultInputModes, "defaultInputModes", findings);
  lintModes(card.defaultOutputModes, "defaultOutputModes", findings);
  lintRequirements(card, card, "", findings);
  for (const [at, skill] of card.skills.entries()) {
    lintModes(skill.inputModes, `skills[${at}].inputModes`, findings);
    lintModes(skill.outputModes, `skills[${at}].outputModes`, findings);
    lintRequirements(skill, card, `skills[${at}].`, findings);
  }
  lintNames(
    card.skills.map(({ id }) => id),
    (at) => `skills[${at}].id`,
    findings,
  );
  const uris = (card.capabilities.extensions ?? []).map(({ uri }) => uri);
  lintNames(uris, (at) => `capabilities.extensions[${at}].uri`, findings);

  const repaired = new Set(repairs.map(({ field }) => field));
  return [
    ...repairs,
    ...findings.list.filter(({ field, rule }) => rule !== "card.missing" || !repaired.has(field)),
  ];
}

function lintInterfaces(
  { supportedInterfaces }: AgentCard,
  served: URL | undefined,
  findings: Findings,
): void {
  if (supportedInterfaces.length === 0)
    findings.error("address", "supportedInterfaces", "lists no way to reach the agent.");
  for (const [at, entry] of supportedInterfaces.entries()) {
    const path = `supportedInterfaces[${at}]`;
    const { protocolBinding, protocolVersion } = entry;
    if (!/^(JSONRPC|GRPC|HTTP\+JSON)$/.test(protocolBinding) && !URL.canParse(protocolBinding)) {
      findings.error(
        "binding",
        `${path}.protocolBinding`,
        `is ${quoted(protocolBinding)}: no standard binding, nor a URI.`,
      );
    }
    if (majorMinor(protocolVersion) !== protocolVersion) {
      findings.warn(
        "version",
        `${path}.protocolVersion`,
        "should be Major.Minor alone: some SDKs compare it as text.",
      );
    }
    const url = parseAddress(entry);
    const field = `${path}.url`;
    if (url === undefined)
      findings.error("address", field, `is ${quoted(entry.url)}, which is not an absolute URL.`);
    else if (isWildcard(url) || (isLocal(url) && served && !isLocal(served))) {
      findings.error(
        "address",
        field,
        `names ${url.hostname}, at which other machines cannot reach the agent.`,
      );
    } else if (!isEncrypted(url) && !isLocal(url)) findings.warn("tls", field, "does not use TLS.");
  }
}

function lintSecurity(card: AgentCard, findings: Findings): void {
  for (const name of Object.keys(card.securitySchemes ?? {})) {
    const path = `securitySchemes.${name}`;
    for (const scheme of wantedBy({ schemes: { [name]: {} } }, card)) {
      if (isInQuery(scheme)) findings.warn("security", path, "puts a key in URLs, which end up in logs.");
      if (scheme.parameter === undefined && scheme.kind === "other") {
        findings.error("security", path, "does not name a usable header, query member or cookie.");
      }
    }
  }
  if (
    card.securitySchemes &&
    !card.securityRequirements &&
    !card.skills.some((skill) => skill.securityRequirements)
  ) {
    findings.warn("security", "securityRequirements", "is missing, so clients take the schemes as optional.");
  }
  if (card.capabilities.extendedAgentCard && !card.securitySchemes) {
    findings.warn("security", "capabilities.extendedAgentCard", "is set, but no scheme says how to sign in.");
  }
}

function lintRequirements(
  owner: AgentCard | AgentSkill,
  card: AgentCard,
  prefix: string,
  findings: Findings,
): void {
  for (const [at, { schemes = {} }] of (owner.securityRequirements ?? []).entries()) {
    for (const name of Object.keys(schemes).filter(
      (name) => !Object.hasOwn(card.securitySchemes ?? {}, name),
    )) {
      findings.error(
        "security",
        `${prefix}securityRequirements[${at}]`,
        `names ${quoted(name)}, which is not defined.`,
      );
    }
  }
}

function lintModes(modes: readonly string[] | undefined, path: string, findings: Findings): void {
  if (modes?.length === 0) findings.warn("missing", path, "is empty, so clients take it to allow anything.");
  for (const [at, mode] of (modes ?? []).entries()) {
    if (!parseMediaType(mode))
      findings.warn("media_type", `${path}[${at}]`, `is ${quoted(mode)}, which is not a media type.`);
  }
}

function lintNames(
  names: readonly (string | undefined)[],
  pathOf: (at: number) => string,
  findings: Findings,
): void {
  const seen = new Set<string>();
  for (const [at, name] of names.entries()) {
    if (!name) findings.warn("missing", pathOf(at), "is empty.");
    else if (seen.has(name)) findings.error("duplicate", pathOf(at), `repeats ${quoted(name)}.`);
    else seen.add(name);
  }
}
