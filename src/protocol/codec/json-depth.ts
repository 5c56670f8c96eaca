import type { JsonValue } from "../values.ts";
import { type PathStep, published, tooDeep, within } from "./violation.ts";

/** Refuses exactly as the protobuf reader does. The JSON scanner cannot, since it leaves room for an envelope. */
export function checkDepth(value: JsonValue, limit: number, root: readonly PathStep[]): void {
  try {
    descend(value, 0, limit);
  } catch (error) {
    throw published(error, root);
  }
}

function descend(value: JsonValue, depth: number, limit: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth === limit) throw tooDeep(limit);
  for (const [step, member] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    try {
      descend(member, depth + 1, limit);
    } catch (error) {
      throw within(step, error);
    }
  }
}
