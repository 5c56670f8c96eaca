import { isRecord, type JsonValue, setMember } from "../values.ts";
import { complete, type Fields, isUnset } from "./presence.ts";
import type { EnumSchema, Field, Schema } from "./schema.ts";
import { formatTimestamp, parseTimestamp } from "./timestamp.ts";
import {
  duplicateKey,
  notFinite,
  notUnicode,
  type PathStep,
  published,
  tooDeep,
  Violation,
  within,
} from "./violation.ts";

/** Past any configurable depth limit, and short of the stack's. A cycle ends here. */
const DEEPEST_COPY = 1000;

/**
 * Reads parsed JSON by the ProtoJSON rules. `data` and `metadata` are adopted as they are, so the input
 * must come from `parseJson` or another source that is known to hold only JSON.
 */
export function fromJson<T>(schema: Schema<T>, json: unknown, root?: readonly PathStep[]): T {
  try {
    return readMessage(schema, json, false) as T;
  } catch (error) {
    throw published(error, root);
  }
}

/**
 * Holds an object built by user code to the rules that wire input meets. The result shares nothing with
 * the input and has schema fields only, so later changes on either side cannot reach the other.
 */
export function checkedCopy<T>(schema: Schema<T>, value: unknown, root?: readonly PathStep[]): T {
  try {
    return readMessage(schema, value, true) as T;
  } catch (error) {
    throw published(error, root);
  }
}

function readMessage(schema: Schema, json: unknown, copy: boolean): Fields {
  if (!isRecord(json)) throw wrongType("an object");
  const message: Fields = {};
  let alternativesSet = 0;
  for (const key in json) {
    const field = schema.byName.get(key);
    if (field === undefined) continue;
    const input = json[key];
    if (input === undefined || (input === null && field.kind !== "value")) continue;
    if (key !== field.name && json[field.name] != null) throw duplicateKey(field.name);
    try {
      const value = readField(field, input, copy);
      if (!isUnset(field, value)) message[field.name] = value;
    } catch (error) {
      throw within(field.name, error);
    }
    if (field.presence === "oneof") alternativesSet++;
  }
  return complete(schema, message, alternativesSet);
}

function readField(field: Field, json: unknown, copy: boolean): unknown {
  if (field.shape === "single") return readElement(field, json, copy);
  let step: PathStep = 0;
  if (field.shape === "list" ? !Array.isArray(json) : !isRecord(json)) {
    throw wrongType(field.shape === "list" ? "an array" : "an object");
  }
  try {
    if (Array.isArray(json)) {
      const list = [];
      for (; step < json.length; step++) list.push(readElement(field, json[step], copy));
      return list;
    }
    const map: Fields = {};
    for (step of Object.keys(json as Fields)) {
      setMember(map, readString(step), readElement(field, (json as Fields)[step], copy));
    }
    return map;
  } catch (error) {
    throw within(step, error);
  }
}

function readElement(field: Field, json: unknown, copy: boolean): unknown {
  switch (field.kind) {
    case "string":
      return readString(json);
    case "message":
      return readMessage(field.type as Schema, json, copy);
    case "enum":
      return readEnum(field.type as EnumSchema, json);
    case "bool":
      if (typeof json !== "boolean") throw wrongType("true or false");
      return json;
    case "int32":
      return readInt32(json);
    case "bytes":
      return readBytes(json, copy);
    case "timestamp":
      return formatTimestamp(parseTimestamp(readString(json)));
    case "struct":
      if (!isRecord(json)) throw wrongType("an object");
      return copy ? copyJson(json, 0) : json;
    case "value":
      return copy ? copyJson(json, 0) : json;
  }
}

function readString(json: unknown): string {
  if (typeof json !== "string") throw wrongType("a string");
  if (!json.isWellFormed()) throw notUnicode();
  return json;
}

function readEnum({ names, numbers }: EnumSchema, json: unknown): string | undefined {
  const number = typeof json === "string" ? numbers.get(json) : json;
  const name = typeof number === "number" ? names.get(number) : undefined;
  if (name === undefined) throw wrongType(`one of ${[...numbers.keys()].slice(1).join(", ")}`);
  return number === 0 ? undefined : name;
}

function readInt32(json: unknown): number {
  const number =
    typeof json === "string" && /^-?\d+(\.\d+)?([eE][+-]?\d+)?$/.test(json) ? Number(json) : json;
  if (typeof number !== "number" || (number | 0) !== number) throw wrongType("a 32-bit integer");
  return number | 0;
}

function readBytes(json: unknown, copy: boolean): Uint8Array {
  if (json instanceof Uint8Array) return copy ? Buffer.from(json) : json;
  // In code a string is far more likely to be the content than its base64.
  if (copy) throw wrongType("a Uint8Array");
  if (typeof json !== "string") throw wrongType("a base64 string");
  const bytes = decodeBase64(json);
  if (bytes === undefined) throw new Violation("base64", "is not valid base64");
  return bytes;
}

/** Takes both alphabets, padded or not. Anything else gives `undefined`. */
export function decodeBase64(text: string): Buffer | undefined {
  const padding = text.endsWith("==") ? 2 : text.endsWith("=") ? 1 : 0;
  const digits = text.length - padding;
  if (digits % 4 === 1 || (padding > 0 && text.length % 4 !== 0)) return undefined;
  // Buffer skips what is not a digit, so a short result gives it away without a slow scan of our own.
  // It also reads only the low byte of each character, hence the test for ASCII.
  const bytes = Buffer.from(text, "base64");
  const isExact = bytes.length === Math.floor((digits * 3) / 4) && Buffer.byteLength(text) === text.length;
  return isExact ? bytes : undefined;
}

/** Follows JSON.stringify, but refuses what that would silently change. */
function copyJson(value: unknown, depth: number): JsonValue {
  if (typeof value === "string") return readString(value);
  if (typeof value === "boolean" || value === null) return value;
  if (typeof value === "number") {
    if (!Number.isFinite(value)) throw notFinite();
    return value;
  }
  if (typeof value === "bigint") throw new Violation("number_range", "is a bigint; send it as a string");
  if (typeof value !== "object" || ArrayBuffer.isView(value)) throw wrongType("a JSON value");
  if (depth === DEEPEST_COPY) throw tooDeep(DEEPEST_COPY);
  const source = value as Fields;
  if (typeof source.toJSON === "function") return copyJson(source.toJSON(), depth + 1);
  if (!Array.isArray(value) && Symbol.toStringTag in value) throw wrongType("a JSON value");
  let step: PathStep = 0;
  try {
    if (Array.isArray(value)) {
      const list: JsonValue[] = [];
      for (; step < value.length; step++) list.push(copyJson(value[step], depth + 1));
      return list;
    }
    const object: Record<string, JsonValue> = {};
    for (step of Object.keys(source)) {
      const member = source[step];
      if (member !== undefined) setMember(object, readString(step), copyJson(member, depth + 1));
    }
    return object;
  } catch (error) {
    throw within(step, error);
  }
}

function wrongType(expected: string): Violation {
  return new Violation("type", `must be ${expected}`);
}
