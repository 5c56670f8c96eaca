// The pipeline on its own, for Parts that came by some other server or SDK.
import type { Owner } from "../protocol/caller.ts";
import { checkedCopy, decodeBase64 } from "../protocol/codec/json-reader.ts";
import { A2AError } from "../protocol/errors.ts";
import { Part as PartSchema } from "../protocol/generated/a2a-schema.ts";
import type { Part } from "../protocol/model.ts";
import { isRecord } from "../protocol/values.ts";
import type { Content, Pipeline, Verdict } from "./inspection.ts";
import { createPipeline, type PipelineOptions } from "./pipeline.ts";
import { isRule } from "./rule-codes.ts";

export interface CheckOptions extends Pick<PipelineOptions, "policy" | "card" | "logger"> {
  /** One made by `createPipeline`, to save reading the policy and compiling its schemas at every call. */
  readonly pipeline?: Pipeline | undefined;
  readonly owner?: Owner | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface CheckResult {
  readonly accepted: boolean;
  /** Why not, if not. */
  readonly error?: A2AError;
  readonly verdicts: readonly Verdict[];
  /** Cleaned, and with each fetched URL replaced by its checked content. Empty if refused. */
  readonly parts: Part[];
  open(part: Part): Promise<Content>;
}

const ANONYMOUS: Owner = { principal: "", tenant: "" };

function readPart(input: unknown, at: number): Part {
  let part = input;
  // The official JS SDK holds the content as { $case: "text", value }.
  if (isRecord(part) && isRecord(part.content) && typeof part.content.$case === "string") {
    const { $case, value } = part.content;
    part = $case in part ? {} : { ...part, [$case]: value };
  }
  if (isRecord(part) && typeof part.raw === "string") {
    const raw = decodeBase64(part.raw);
    const field = `message.parts[${at}]`;
    if (!raw)
      throw new A2AError("INVALID_PARAMS", `${field} is not valid base64.`, { rule: "part.base64", field });
    part = { ...part, raw };
  }
  return checkedCopy(PartSchema, part, ["message", "parts", at]);
}

/**
 * Runs every stage on the Parts of one message. They may be this library's, ProtoJSON, or the official
 * JS SDK's. A refusal is reported in the result, and not thrown.
 */
export async function checkParts(
  inputs: readonly unknown[],
  options: CheckOptions = {},
): Promise<CheckResult> {
  const { pipeline = createPipeline(options), owner = ANONYMOUS, signal } = options;
  const verdicts: Verdict[] = [];
  const open = (part: Part): Promise<Content> => pipeline.open(part, { owner, signal });
  try {
    const message = { messageId: "", role: "ROLE_USER" as const, parts: Array.from(inputs, readPart) };
    const { forAgent } = await pipeline.inspectMessage(message, { owner, signal, verdicts });
    return { accepted: true, verdicts, parts: forAgent.parts, open };
  } catch (error) {
    if (!(error instanceof A2AError && isRule(error.rule))) throw error;
    const { field: path = "", rule } = error;
    if (verdicts.length === 0) verdicts.push({ path, accepted: false, stage: "structure", rule });
    return { accepted: false, error, verdicts, parts: [], open };
  }
}
