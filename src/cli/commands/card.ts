import { cardFetcher } from "../../bindings/experimental.ts";
import { type DiscoveredCard, discover } from "../../negotiation/card/discover.ts";
import type { Finding } from "../../negotiation/card/findings.ts";
import { lintCard } from "../../negotiation/card/lint.ts";
import { signCard, verifyCard } from "../../negotiation/card/signature.ts";
import { describeSchemes, wantedBy } from "../../negotiation/schemes.ts";
import { toJson } from "../../protocol/codec/json-writer.ts";
import { plural } from "../../protocol/display.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentCard } from "../../protocol/model.ts";
import { readText } from "../../protocol/settings/text-file.ts";
import { type AgentFlags, agentIn, credentialsIn, policyIn } from "../agent-flags.ts";
import { EXIT, usageError } from "../failure.ts";
import {
  type Cell,
  printField,
  printJson,
  printLine,
  printResult,
  printSection,
  remark,
} from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { commandLine } from "../terminal/text.ts";
import { within } from "../values.ts";

function find(reference: string | undefined, flags: AgentFlags): Promise<DiscoveredCard> {
  const source = agentIn(flags, reference);
  return withProgress("Fetching the card", () =>
    within(flags.timeout, () =>
      discover(source, { credentials: credentialsIn(flags), fetchCard: cardFetcher() }),
    ),
  );
}

function printCard(card: AgentCard, signature: string): void {
  const { extensions = [], ...features } = card.capabilities;
  const offered = Object.entries(features).flatMap(([feature, isOffered]) => (isOffered ? [feature] : []));
  const ways = card.securityRequirements?.map((requirement) => describeSchemes(wantedBy(requirement, card)));
  printField("Name", ["bold", card.name]);
  printField("Description", card.description);
  printField("Version", card.version);
  printField("Provider", card.provider?.organization);
  printField("Documentation", card.documentationUrl);
  printField("Features", offered.join(", ") || "none");
  printField("Takes", card.defaultInputModes.join(", "));
  printField("Gives", card.defaultOutputModes.join(", "));
  printField("Authentication", ways?.join(", or ") || "none required");
  printField("Signature", signature);
  printSection(
    "Interfaces",
    card.supportedInterfaces.map(({ protocolBinding, protocolVersion, url, tenant }) => [
      protocolBinding,
      protocolVersion,
      url,
      tenant ? `tenant ${tenant}` : "",
    ]),
  );
  printSection(
    "Extensions",
    extensions.map(({ uri = "", required }) => [uri, required ? "required" : ""]),
  );
  printSection(
    "Skills",
    card.skills.map(({ id, name, description }) => [["cyan", id], description || name]),
  );
}

function severityCell({ severity }: Finding): Cell {
  return [severity === "error" ? "red" : "yellow", severity.padEnd("warning ".length)];
}

export async function get(
  reference: string | undefined,
  flags: AgentFlags & { extended?: boolean; validate?: boolean },
): Promise<number> {
  const agentCard = agentIn(flags, reference);
  const found = await find(agentCard, flags);
  const trusted = (await policyIn(flags))?.signature;
  const signer = trusted && (await verifyCard(found.json, trusted));
  let { card } = found;
  if (flags.extended) {
    const { withSession } = await import("../session.ts");
    card = await withSession({ ...flags, agentCard }, ({ agent, call }) =>
      agent.getExtendedAgentCard({}, call),
    );
  }
  const unverified = card.signatures ? "present, not verified" : "none";
  // The card as it was served, so that its signature still holds.
  printResult(flags, flags.extended ? toJson(schemas.AgentCard, card) : found.json, () =>
    printCard(card, signer && !flags.extended ? `verified (${signer.algorithm})` : unverified),
  );

  const findings = flags.validate ? lintCard(found) : [];
  for (const { severity, field, message } of findings) remark(severity, `${field} ${message}`, "yellow");
  if (!flags.validate && found.repairs.length > 0) {
    const lint = commandLine("card", "lint", agentCard);
    remark(
      "Note",
      `Reading this card took ${plural(found.repairs.length, "repair")}. See them with: ${lint}`,
    );
  }
  return findings.some(({ severity }) => severity === "error") ? EXIT.failure : EXIT.success;
}

export async function lint(
  reference: string | undefined,
  flags: AgentFlags & { strict?: boolean },
): Promise<number> {
  const found = await find(reference, flags);
  const findings = lintCard(found);
  const errors = findings.filter(({ severity }) => severity === "error").length;
  printResult(flags, { shape: found.shape, findings }, () => {
    if (findings.length === 0) return printLine(["green", "No faults found."]);
    for (const finding of findings) {
      printLine(severityCell(finding), ["bold", finding.field], ` ${finding.message} `, [
        "dim",
        `(${finding.rule})`,
      ]);
    }
    printLine();
    printLine(`${plural(errors, "error")}, ${plural(findings.length - errors, "warning")}.`);
  });
  return (flags.strict ? findings.length : errors) > 0 ? EXIT.failure : EXIT.success;
}

export async function sign(
  reference: string | undefined,
  flags: AgentFlags & { key: string; kid?: string; jku?: string },
): Promise<void> {
  const key = readText(flags.key);
  const { card, shape, repairs } = await find(reference, flags);
  printJson(
    toJson(schemas.AgentCard, await signCard(card, { key, kid: flags.kid, jku: flags.jku })),
    flags.output,
  );
  if (shape !== "1.0" || repairs.length > 0) {
    remark(
      "Note",
      "The card was rewritten as plain A2A 1.0 in order to be signed. Publish this copy.",
      "yellow",
    );
  }
}

export async function verify(
  reference: string | undefined,
  flags: AgentFlags & { key?: string[]; keySet?: string[] },
): Promise<void> {
  const { key, keySet: keySets } = flags;
  const trusted = key || keySets ? { keys: key?.map(readText), keySets } : (await policyIn(flags))?.signature;
  if (!trusted) {
    throw usageError(
      "No key was given, and a key that only the card vouches for would prove nothing.",
      "Add --key <file>, --key-set <url>, or a --policy that has a signature section.",
    );
  }
  const signer = await verifyCard((await find(reference, flags)).json, trusted);
  printResult(flags, { verified: true, ...signer }, () => {
    printField("Signature", ["green", "verified"]);
    printField("Key", signer.kid);
    printField("Algorithm", signer.algorithm);
  });
}
