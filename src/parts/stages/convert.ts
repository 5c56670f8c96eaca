// The end of stage 6. A conversion adds a Part that names its original, and never takes its place.
import { checkedCopy } from "../../protocol/codec/json-reader.ts";
import { Part as PartSchema } from "../../protocol/generated/a2a-schema.ts";
import type { Part } from "../../protocol/model.ts";
import { Candidate } from "../candidate.ts";
import { contextOf } from "./rules.ts";

/** The metadata key that holds the SHA-256 of a converted Part's original. */
export const DERIVED_FROM = "parley/derivedFrom";

/** What the user's conversions make of a Part. They have been through no stage yet. */
export async function convert(original: Candidate, signal: AbortSignal): Promise<Candidate[]> {
  const derived: Candidate[] = [];
  for (const conversion of original.batch.setup.policy.convert ?? []) {
    try {
      const result = await conversion(original.part, contextOf(original, signal));
      if (result === undefined) continue;
      const part = checkedCopy(PartSchema, result);
      part.metadata = { ...part.metadata, [DERIVED_FROM]: original.sha256 };
      derived.push(new Candidate(original.batch, part, `${original.path}.derived[${derived.length}]`));
    } catch (cause) {
      original.breach("part.conversion", "could not be converted", { cause });
    }
  }
  return derived;
}

/** Keeps a caller from passing off its own Part as the pipeline's conversion of another. */
export function withoutClaimedOrigin(part: Part): Part {
  if (part.metadata?.[DERIVED_FROM] === undefined) return part;
  const { [DERIVED_FROM]: _claimed, ...metadata } = part.metadata;
  return { ...part, metadata };
}
