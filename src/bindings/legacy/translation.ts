// 0.3 is translated message by message, along the 1.0 schema. What is lifted then goes through the
// ordinary 1.0 reader, so it meets the same checks and its faults have the same rules and paths.
import { fromJson } from "../../protocol/codec/json-reader.ts";
import type { Fields } from "../../protocol/codec/presence.ts";
import type { Schema } from "../../protocol/codec/schema.ts";
import { published, within } from "../../protocol/codec/violation.ts";
import { isRecord } from "../../protocol/values.ts";
import type { Peer } from "../dialect.ts";

/** How one message differs in 0.3. Neither function changes its argument or touches nested messages. */
export interface Difference {
  /** From 0.3, where any member may be of any type, to the 1.0 spelling. */
  lift?(legacy: Fields, peer: Peer): Fields;
  /** From the 1.0 model, with its nested messages already lowered. */
  lower?(current: Fields, peer: Peer): unknown;
}

export type Differences = ReadonlyMap<Schema, Difference>;

export function lift<T>(differences: Differences, schema: Schema<T>, legacy: unknown, peer: Peer): T {
  const respell = (inner: Schema, value: unknown): unknown => {
    if (!isRecord(value)) return value;
    return mapNested(inner, differences.get(inner)?.lift?.(value, peer) ?? value, respell);
  };
  try {
    return fromJson(schema, respell(schema, legacy));
  } catch (error) {
    throw published(error);
  }
}

export function lower<T>(differences: Differences, schema: Schema<T>, current: T, peer: Peer): unknown {
  const respell = (inner: Schema, value: unknown): unknown => {
    const fields = mapNested(inner, value as Fields, respell);
    const difference = differences.get(inner);
    return difference?.lower ? difference.lower(fields, peer) : fields;
  };
  return respell(schema, current);
}

function mapNested(
  schema: Schema,
  message: Fields,
  change: (schema: Schema, value: unknown) => unknown,
): Fields {
  const changed = { ...message };
  for (const { name, kind, type, shape } of schema.fields) {
    const value = message[name];
    if (kind !== "message" || value === undefined) continue;
    const changeAt = (step: string | number, element: unknown): unknown => {
      try {
        return change(type as Schema, element);
      } catch (error) {
        throw within(name, step === name ? error : within(step, error));
      }
    };
    if (shape === "single") changed[name] = changeAt(name, value);
    else if (Array.isArray(value)) changed[name] = value.map((element, index) => changeAt(index, element));
  }
  return changed;
}
