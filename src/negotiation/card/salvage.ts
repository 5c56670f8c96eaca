// Lenient reading by the schema. A card is a description, so one bad member should not cost the rest.
import { fromJson } from "../../protocol/codec/json-reader.ts";
import type { Fields } from "../../protocol/codec/presence.ts";
import type { Field, Schema } from "../../protocol/codec/schema.ts";
import { hasReason } from "../../protocol/errors.ts";
import { isRecord, setMember } from "../../protocol/values.ts";
import type { Findings } from "./findings.ts";

/** The object with snake_case names of the schema's fields put in camelCase, and nulls left out. */
export function membersOf(schema: Schema, json: Fields): Fields {
  const members: Fields = {};
  for (const [key, value] of Object.entries(json)) {
    const name = schema.byName.get(key)?.name ?? key;
    if (value != null && (name === key || json[name] == null)) setMember<unknown>(members, name, value);
  }
  return members;
}

export function asList(value: unknown): unknown[] {
  if (value == null) return [];
  return Array.isArray(value) ? value : [value];
}

/** Text, or a number that stands for text, without the space around it. Blank text is no text. */
export function asText(value: unknown): string | undefined {
  if (typeof value !== "string" && typeof value !== "number") return undefined;
  return String(value).trim().toWellFormed() || undefined;
}

/** Reads strictly, giving `undefined` for JSON that does not fit the schema. */
export function fromJsonIfValid<T>(schema: Schema<T>, json: unknown): T | undefined {
  try {
    return fromJson(schema, json);
  } catch (error) {
    if (hasReason(error, "INVALID_PARAMS")) return undefined;
    throw error;
  }
}

/** Keeps what fits the schema or plainly can be made to, and reports the rest. */
export function salvage<T>(schema: Schema<T>, json: unknown, path: string, repairs: Findings): T | undefined {
  if (!isRecord(json)) return dropped(path, repairs);
  const members = membersOf(schema, json);
  const kept: Fields = {};
  for (const field of schema.fields) {
    const at = path ? `${path}.${field.name}` : field.name;
    const member = members[field.name];
    if (member !== undefined) kept[field.name] = salvageField(field, member, at, repairs);
    else if (field.presence === "filled") repairs.warn("missing", at, "is required, and was read as empty.");
  }
  return fromJsonIfValid(schema, kept) ?? dropped(path, repairs);
}

function salvageField(field: Field, json: unknown, path: string, repairs: Findings): unknown {
  if (field.shape === "single") return salvageElement(field, json, path, repairs);
  if (field.shape === "list") {
    if (!Array.isArray(json)) repairs.error("type", path, "must be a list, and was read as a list of one.");
    return asList(json).flatMap((item, at) => salvageElement(field, item, `${path}[${at}]`, repairs) ?? []);
  }
  if (!isRecord(json)) return dropped(path, repairs);
  const entries = Object.entries(json).map(([key, item]) => [
    key.toWellFormed(),
    salvageElement(field, item, `${path}.${key}`, repairs),
  ]);
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

function salvageElement(field: Field, json: unknown, path: string, repairs: Findings): unknown {
  if (field.kind === "message") return salvage(field.type as Schema, json, path, repairs);
  if (field.kind === "struct") return isRecord(json) ? json : dropped(path, repairs);
  if (field.kind === "string" && typeof json === "string") return json.toWellFormed();
  if (field.kind === "bool" && typeof json === "boolean") return json;
  const meant = field.kind === "string" ? asText(json) : TRUTHS.get(asText(json)?.toLowerCase());
  if (meant === undefined) return dropped(path, repairs);
  repairs.error("type", path, `has the wrong type, and was read as ${JSON.stringify(meant)}.`);
  return meant;
}

const TRUTHS = new Map<string | undefined, boolean>([
  ["true", true],
  ["false", false],
]);

function dropped(path: string, repairs: Findings): undefined {
  repairs.error("unreadable", path, "cannot be read, and was left out.");
  return undefined;
}
