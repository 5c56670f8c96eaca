// The bytes that a card's signature is made over (specification 8.4.1).
import { isDeepStrictEqual } from "node:util";
import canonicalize from "canonicalize";
import { toJson } from "../../protocol/codec/json-writer.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentCard } from "../../protocol/model.ts";
import { isRecord, type JsonObject } from "../../protocol/values.ts";
import { readCard } from "./read.ts";
import { fromJsonIfValid } from "./salvage.ts";

/** RFC 8785, over the card as it is given, less its signatures. */
export function canonicalForm({ signatures: _, ...content }: Record<string, unknown>): string {
  return canonicalize(content) as string;
}

/** The official SDKs leave out every empty string, list and object, even where the field is required. */
export function prunedForm(json: Record<string, unknown>): string {
  return canonicalForm((pruned(json) ?? {}) as JsonObject);
}

function pruned(json: unknown): unknown {
  if (json === null || json === "") return undefined;
  if (Array.isArray(json)) {
    const items = json.map(pruned).filter((item) => item !== undefined);
    return items.length === 0 ? undefined : items;
  }
  if (!isRecord(json)) return json;
  const entries = Object.entries(json).map(([key, value]) => [key, pruned(value)]);
  const kept = entries.filter(([, value]) => value !== undefined);
  return kept.length === 0 ? undefined : Object.fromEntries(kept);
}

/** Earlier releases of the Python SDK also escape all that is not ASCII. */
export function escaped(form: string): string {
  return form.replace(/[\u007f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** The card with only the fields that the specification's rules keep, if it is valid as it stands. */
export function byTheRules(json: Record<string, unknown>): JsonObject | undefined {
  const card = fromJsonIfValid(schemas.AgentCard, json);
  if (card === undefined) return undefined;
  // The specification's own example is a fragment, in which required fields that were never set stay out.
  const isSet = ([name]: [string, unknown]): boolean =>
    Object.keys(json).some((key) => schemas.AgentCard.byName.get(key)?.name === name);
  return Object.fromEntries(Object.entries(toJson(schemas.AgentCard, card)).filter(isSet));
}

/**
 * What a signer may have had before it. A version counts only if it reads the same as the whole card:
 * otherwise members that no signature covers, such as 0.3's `url`, would steer the client.
 */
export function signableVersions(json: Record<string, unknown>): Record<string, unknown>[] {
  const meaningOf = (version: unknown): AgentCard => ({ ...readCard(version).card, signatures: [] });
  const meaning = meaningOf(json);
  const reduced = [byTheRules(json) ?? [], toJson(schemas.AgentCard, meaning)].flat();
  return [json, ...reduced.filter((version) => isDeepStrictEqual(meaningOf(version), meaning))];
}
