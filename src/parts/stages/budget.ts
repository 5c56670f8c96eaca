// Stage 2. The codecs have bounded the cost of decoding; this applies the exact limits.
import { REQUEST_LIMITS, replyLimitsFor } from "../../protocol/limits.ts";
import type { JsonObject, JsonValue } from "../../protocol/values.ts";
import type { Batch, Candidate } from "../candidate.ts";
import type { Rule } from "../rule-codes.ts";

/** The smallest real image takes about this many characters of base64. */
const SHORTEST_ENCODED_FILE = 32;

const REPLY_SCALE = replyLimitsFor(REQUEST_LIMITS).bytes / REQUEST_LIMITS.bytes;

type Excess = readonly [Rule, string];

export function checkCount(batch: Batch, count: number, field: string): void {
  const { parts } = batch.setup.limits;
  if (count > parts) throw batch.refusal(field, "part.count", `has more than ${parts} Parts`);
  if (count === 0 && batch.direction === "input" && !batch.relaxes("part.count")) {
    throw batch.refusal(field, "part.count", "needs at least one Part");
  }
}

export function checkBudget(candidate: Candidate): void {
  const { part, batch } = candidate;
  if (part.data !== undefined) {
    candidate.longStrings = [];
    const excess = measure(part.data, 0, batch, candidate.longStrings);
    if (excess) throw candidate.refusal(excess[0], `has data that ${excess[1]}`);
  } else {
    batch.inlineSize += Buffer.byteLength(part.text ?? part.raw ?? part.url);
  }
  checkMetadata(batch, part.metadata, candidate.path);
  checkSize(candidate, batch.inlineSize);
}

export function checkMetadata(batch: Batch, metadata: JsonObject | undefined, field: string): void {
  const excess = metadata && measure(metadata, 0, batch, undefined);
  if (excess) throw batch.refusal(field, excess[0], `has metadata that ${excess[1]}`);
}

export function checkSize(candidate: Candidate, size: number): void {
  const limit = candidate.batch.setup.limits.requestSize * scaleOf(candidate.batch);
  if (size <= limit) return;
  candidate.breach("part.size", `takes the inline content past ${limit} bytes`, {
    hint: "Send a large file as a URL Part.",
  });
}

function scaleOf(batch: Batch): number {
  return batch.direction === "output" ? REPLY_SCALE : 1;
}

function measure(
  value: JsonValue,
  depth: number,
  batch: Batch,
  long: string[] | undefined,
): Excess | undefined {
  const { limits } = batch.setup;
  if (++batch.jsonValues > limits.jsonValues && batch.jsonValues > limits.jsonValues * scaleOf(batch)) {
    return ["part.json_values", `takes the total past ${limits.jsonValues * scaleOf(batch)} values`];
  }
  if (typeof value === "string") return measureString(value, batch, long);
  if (typeof value !== "object" || value === null) return undefined;
  if (depth === limits.jsonDepth) return ["part.json_depth", `is nested more than ${depth} levels deep`];
  if (Array.isArray(value)) {
    for (const element of value) {
      const excess = measure(element, depth + 1, batch, long);
      if (excess) return excess;
    }
    return undefined;
  }
  let keys = 0;
  for (const key in value) {
    if (++keys > limits.jsonKeys)
      return ["part.json_keys", `has more than ${limits.jsonKeys} keys in an object`];
    const excess =
      measureString(key, batch, long) ?? measure(value[key] as JsonValue, depth + 1, batch, long);
    if (excess) return excess;
  }
  return undefined;
}

function measureString(text: string, batch: Batch, long: string[] | undefined): Excess | undefined {
  const { stringLength } = batch.setup.limits;
  batch.inlineSize += text.length;
  if (text.length >= SHORTEST_ENCODED_FILE) long?.push(text);
  if (text.length <= stringLength) return undefined;
  return ["part.string_length", `holds a string of more than ${stringLength} characters`];
}
