// A message on its way to an agent. One bad Part fails all of it.
import type { Message, Part } from "../protocol/model.ts";
import type { MaybePromise } from "../protocol/values.ts";
import { Batch, Candidate } from "./candidate.ts";
import { Examination, judge, recordRefusal, screen } from "./examination.ts";
import type { InspectedMessage, Inspection } from "./inspection.ts";
import type { Setup } from "./setup.ts";
import { checkCount, checkMetadata } from "./stages/budget.ts";
import { convert, withoutClaimedOrigin } from "./stages/convert.ts";
import { checkAcceptedModes, withoutDuplicates } from "./stages/rules.ts";
import { store } from "./stages/store.ts";

export function inspectMessage(
  setup: Setup,
  message: Message,
  inspection: Inspection,
): MaybePromise<InspectedMessage> {
  const batch = new Batch(setup, inspection, "input", setup.inputModes);
  const candidates: Candidate[] = [];
  try {
    checkCount(batch, message.parts.length, "message.parts");
    const unfinished: Candidate[] = [];
    for (const part of message.parts) {
      const candidate = new Candidate(batch, part, `message.parts[${candidates.length}]`);
      candidates.push(candidate);
      if (screen(candidate)) unfinished.push(candidate);
    }
    checkMetadata(batch, message.metadata, "message");
    checkAcceptedModes(batch);
    if (unfinished.length > 0 || setup.policy.convert) return finish(batch, message, candidates, unfinished);
    const received = accept(batch, message, withoutDuplicates(batch, candidates));
    return { received, forAgent: received };
  } catch (error) {
    throw recordRefusal(batch, candidates, error);
  }
}

async function finish(
  batch: Batch,
  message: Message,
  candidates: readonly Candidate[],
  unfinished: readonly Candidate[],
): Promise<InspectedMessage> {
  const { limits, deliversInline, policy } = batch.setup;
  const examination = new Examination(batch);
  const conversions = new Map<Candidate, Candidate[]>();
  try {
    // As base64, three bytes take the room of four.
    const room = deliversInline ? Math.floor(limits.requestSize * 0.75) - batch.inlineSize : Infinity;
    await examination.fetch(unfinished, Math.min(room, limits.downloadSize));
    const toJudge = new Set(unfinished);
    await examination.inspect(candidates, async (candidate, signal) => {
      if (toJudge.has(candidate)) await judge(candidate, signal);
      if (policy.convert) conversions.set(candidate, await derive(candidate, signal));
    });
    const kept = withoutDuplicates(batch, candidates);
    const parts: Part[] = [];
    for (const candidate of kept) {
      const part = await store(candidate);
      parts.push(policy.convert ? withoutClaimedOrigin(part) : part);
      for (const derived of conversions.get(candidate) ?? []) parts.push(derived.part);
    }
    return { received: accept(batch, message, kept), forAgent: withParts(message, parts) };
  } catch (error) {
    throw recordRefusal(batch, candidates, error);
  } finally {
    await examination.release();
  }
}

/** Conversions are held to the same rules as what they were made from. */
async function derive(original: Candidate, signal: AbortSignal): Promise<Candidate[]> {
  const derived = await convert(original, signal);
  for (const candidate of derived) {
    if (candidate.part.url !== undefined) throw original.refusal("part.conversion", "was converted to a URL");
    if (screen(candidate)) await judge(candidate, signal);
  }
  if (derived.length > 0) {
    original.findings.derived = derived.map(({ sha256, findings }) => ({
      sha256,
      mediaType: findings.mediaType,
    }));
  }
  return derived;
}

function accept({ inspection }: Batch, message: Message, candidates: readonly Candidate[]): Message {
  const parts: Part[] = [];
  for (const candidate of candidates) {
    inspection.verdicts?.push(candidate.verdict());
    parts.push(candidate.part);
  }
  return withParts(message, parts);
}

/** The holder itself, if these are the Parts that it has already. */
export function withParts<Holder extends { parts: Part[] }>(holder: Holder, parts: Part[]): Holder {
  const isSame = parts.length === holder.parts.length && parts.every((part, at) => part === holder.parts[at]);
  return isSame ? holder : { ...holder, parts };
}
