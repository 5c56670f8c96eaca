import type { Fields } from "../../protocol/codec/presence.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentInterface } from "../../protocol/model.ts";
import { majorMinor } from "../../protocol/parameters.ts";
import { isRecord } from "../../protocol/values.ts";
import type { BindingAbility } from "../contract.ts";
import { quoted } from "../refusal.ts";
import type { Findings } from "./findings.ts";
import { asList, asText, membersOf } from "./salvage.ts";

const MOST_INTERFACES = 64;

const STANDARD_NAMES = new Map([
  ...["jsonrpc", "jsonrpc2", "jsonrpc20", "jsonrpchttp"].map((name) => [name, "JSONRPC"] as const),
  ...["httpjson", "rest", "http", "https", "httprest"].map((name) => [name, "HTTP+JSON"] as const),
  ["grpc", "GRPC"],
]);

/** The specification's name for a binding, however it is spelled. A custom binding's URI stays as it is. */
export function bindingName(written: string): string {
  return STANDARD_NAMES.get(written.toLowerCase().replace(/[-+_./ ]/g, "")) ?? written;
}

/** Whether a name that a user wrote means this binding. */
export function isNamed({ name, shortName }: BindingAbility, written: string): boolean {
  return name === bindingName(written) || shortName === written.toLowerCase();
}

/**
 * Where a card has `supportedInterfaces`, the members that 0.3 used are ignored. They are copies made
 * for old clients, and a 1.0 signature does not cover them.
 */
export function readInterfaces(card: Fields, repairs: Findings): AgentInterface[] {
  const declared = card.protocolVersion ?? card.protocol_version;
  const preferred = card.preferredTransport ?? card.preferred_transport;
  const entries = asList(card.supportedInterfaces);
  const found: AgentInterface[] = [];
  const read = (entry: Fields, path: string, protocolVersion: string): void => {
    const url = asText(entry.url);
    const tenant = asText(entry.tenant);
    if (url === undefined) repairs.error("address", path, "has no address, and was left out.");
    else {
      const protocolBinding = readBinding(entry.protocolBinding ?? entry.transport, path, repairs);
      found.push({ url, protocolBinding, protocolVersion, ...(tenant && { tenant }) });
    }
  };

  for (const [at, json] of entries.entries()) {
    const path = `supportedInterfaces[${at}]`;
    if (typeof json === "string" && !/[:/]/.test(json)) {
      repairs.error("address", path, "is a name with no address, and was left out.");
      continue;
    }
    const entry = isRecord(json) ? membersOf(schemas.AgentInterface, json) : { url: json };
    for (const name of ["protocolBinding", "protocolVersion"]) {
      if (!entry[name]) repairs.error("missing", `${path}.${name}`, "is required, and had to be inferred.");
    }
    const version = readVersion(entry.protocolVersion || declared, `${path}.protocolVersion`, repairs);
    read({ transport: preferred, ...entry }, path, version ?? "1.0");
  }
  if (found.length === 0) {
    const additional = asList(card.additionalInterfaces ?? card.additional_interfaces);
    const version = legacyVersion(declared, repairs);
    if (card.url !== undefined) read({ url: card.url, transport: preferred }, "url", version);
    for (const [at, entry] of additional.entries()) {
      read(isRecord(entry) ? entry : {}, `additionalInterfaces[${at}]`, version);
    }
  }

  const distinct = [...new Map(found.map((entry) => [JSON.stringify(entry), entry])).values()];
  // Cutting the list short would let the order of a card decide which interfaces are weighed.
  if (distinct.length <= MOST_INTERFACES) return distinct;
  repairs.error("unreadable", "supportedInterfaces", `has more than ${MOST_INTERFACES} entries.`);
  return [];
}

function readBinding(json: unknown, path: string, repairs: Findings): string {
  const written = asText(json) ?? "JSONRPC";
  const name = bindingName(written);
  if (name !== written)
    repairs.error("binding", path, `names the binding ${quoted(written)}, read as ${name}.`);
  return name;
}

function readVersion(json: unknown, path: string, repairs: Findings): string | undefined {
  const written = asText(json);
  if (written === undefined) return undefined;
  const [, major, minor = ".0"] = /^(?:a2a[/ -]?)?v?(\d+)(\.\d+)?/i.exec(written) ?? [];
  const version = majorMinor(written) || major === undefined ? written : major + minor;
  if (version !== json)
    repairs.error("version", path, `is not Major.Minor text; read as ${quoted(version)}.`);
  if (majorMinor(version) !== "0.2") return version;
  repairs.warn("version", path, "is 0.2, which is spoken to as 0.3.");
  return "0.3";
}

/** An agent that really spoke 1.0 would have a card of that shape: the label is most often wishful. */
function legacyVersion(json: unknown, repairs: Findings): string {
  const version = readVersion(json, "protocolVersion", repairs) ?? "0.3";
  if (/^0\.[013](\.|$)/.test(version)) return version;
  repairs.error("version", "protocolVersion", `is ${quoted(version)} on a card of 0.3's shape; read as 0.3.`);
  return "0.3";
}
