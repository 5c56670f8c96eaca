import { isUtf8 } from "node:buffer";
import { BinaryReader } from "@bufbuild/protobuf/wire";
import { A2AError } from "../errors.ts";
import type { WireLimits } from "../limits.ts";
import { asBuffer, type JsonObject, type JsonValue, setMember } from "../values.ts";
import { ENVELOPE_VALUES } from "./json-scanner.ts";
import { complete, emptyElement, type Fields, isUnset } from "./presence.ts";
import { ENTRY_KEY, ENTRY_VALUE, MEMBER, TIMESTAMP_TAGS, VALUE_TAGS, wireTypeOf } from "./protobuf-tags.ts";
import type { EnumSchema, Field, Schema } from "./schema.ts";
import { formatTimestamp } from "./timestamp.ts";
import {
  duplicateKey,
  notFinite,
  notUnicode,
  published,
  tooDeep,
  tooManyKeys,
  tooManyValues,
  Violation,
  within,
} from "./violation.ts";

/**
 * Reads binary protobuf into the objects that the JSON reader gives. Where protobuf lets the last of two
 * values win, this refuses: a checker and an agent must never see different content in the same bytes.
 * `raw` values are views of the input.
 */
export function fromProtobuf<T>(schema: Schema<T>, bytes: Uint8Array, limits: WireLimits): T {
  try {
    return new Decoder(asBuffer(bytes), limits).message(schema, bytes.length) as T;
  } catch (error) {
    if (error instanceof Violation) throw published(error);
    throw new A2AError("PARSE_ERROR", `The bytes are not a protobuf ${schema.name}.`);
  }
}

class Decoder {
  private readonly bytes: Buffer;
  private readonly reader: BinaryReader;
  private readonly limits: WireLimits;
  private values = 0;

  constructor(bytes: Buffer, limits: WireLimits) {
    this.bytes = bytes;
    this.reader = new BinaryReader(bytes);
    this.limits = limits;
  }

  message(schema: Schema, end: number): Fields {
    const message: Fields = {};
    let alternativesSet = 0;
    while (this.hasMore(end)) {
      const tag = this.reader.uint32();
      const field = schema.byNumber[tag >>> 3];
      if (field === undefined) {
        this.skip(tag);
        continue;
      }
      if (field.presence === "oneof") alternativesSet++;
      else if (field.shape === "single" && message[field.name] !== undefined) throw duplicateKey(field.name);
      try {
        if ((tag & 7) !== wireTypeOf(field)) throw new Violation("type", "has the wrong wire type");
        this.field(field, message);
      } catch (error) {
        throw within(field.name, error);
      }
    }
    return complete(schema, message, alternativesSet);
  }

  private field(field: Field, message: Fields): void {
    this.countValue();
    if (field.shape === "single") {
      const value = this.element(field);
      if (!isUnset(field, value)) message[field.name] = value;
    } else if (field.shape === "list") {
      message[field.name] ??= [];
      const list = message[field.name] as unknown[];
      try {
        list.push(this.element(field));
      } catch (error) {
        throw within(list.length, error);
      }
    } else {
      message[field.name] ??= {};
      this.entry(message[field.name] as Fields, field, 0);
    }
  }

  private element(field: Field): unknown {
    switch (field.kind) {
      case "string":
        return this.string();
      case "message":
        return this.message(field.type as Schema, this.endOfValue());
      case "enum":
        return this.enumeration(field.type as EnumSchema);
      case "bool":
        return this.reader.bool();
      case "int32":
        return this.reader.int32();
      case "bytes":
        return this.reader.bytes();
      case "timestamp":
        return this.timestamp();
      case "struct":
        return this.struct(0);
      case "value":
        return this.value(0);
    }
  }

  private string(): string {
    const end = this.endOfValue();
    const start = this.reader.pos;
    this.reader.pos = end;
    const text = this.bytes.toString("utf8", start, end);
    if (text.includes("\ufffd") && !isUtf8(this.bytes.subarray(start, end))) throw notUnicode();
    return text;
  }

  private enumeration({ names }: EnumSchema): string | undefined {
    const number = this.reader.int32();
    if (!names.has(number)) throw new Violation("type", `has the unknown value ${number}`);
    return number === 0 ? undefined : names.get(number);
  }

  private timestamp(): string {
    let seconds = 0;
    let nanos = 0;
    for (const end = this.endOfValue(); this.hasMore(end); ) {
      const tag = this.reader.uint32();
      if (tag === TIMESTAMP_TAGS.seconds) seconds = Number(this.reader.int64());
      else if (tag === TIMESTAMP_TAGS.nanos) nanos = this.reader.int32();
      else this.skip(tag);
    }
    return formatTimestamp({ seconds, nanos });
  }

  /** One entry of a map field or, with no field, of a Struct. */
  private entry(target: Fields, field: Field | undefined, depth: number): void {
    let key = "";
    let value: unknown;
    for (const end = this.endOfValue(); this.hasMore(end); ) {
      const tag = this.reader.uint32();
      try {
        if (tag === ENTRY_KEY) key = this.string();
        else if (tag === ENTRY_VALUE) value = field ? this.element(field) : this.value(depth);
        else this.skip(tag);
      } catch (error) {
        throw within(key, error);
      }
    }
    if (Object.hasOwn(target, key) && !this.limits.relaxed?.has("part.duplicate_key"))
      throw duplicateKey(key);
    setMember(target, key, value ?? (field ? emptyElement(field) : null));
  }

  private struct(depth: number): JsonObject {
    const object: JsonObject = {};
    let keys = 0;
    for (const end = this.endOfContainer(depth); this.atMember(end); ) {
      if (++keys > this.limits.jsonKeys) throw tooManyKeys(this.limits.jsonKeys);
      this.entry(object, undefined, depth + 1);
    }
    return object;
  }

  private list(depth: number): JsonValue[] {
    const list: JsonValue[] = [];
    for (const end = this.endOfContainer(depth); this.atMember(end); ) {
      try {
        list.push(this.value(depth + 1));
      } catch (error) {
        throw within(list.length, error);
      }
    }
    return list;
  }

  private value(depth: number): JsonValue {
    let value: JsonValue | undefined;
    for (const end = this.endOfValue(); this.hasMore(end); ) {
      const kind = this.valueKind(this.reader.uint32(), depth);
      if (kind === undefined) continue;
      if (value !== undefined) throw new Violation("type", "holds two JSON values");
      value = kind;
    }
    return value ?? null;
  }

  private valueKind(tag: number, depth: number): JsonValue | undefined {
    switch (tag) {
      case VALUE_TAGS.string:
        return this.string();
      case VALUE_TAGS.number: {
        const number = this.reader.double();
        if (!Number.isFinite(number)) throw notFinite();
        return number;
      }
      case VALUE_TAGS.bool:
        return this.reader.bool();
      case VALUE_TAGS.struct:
        return this.struct(depth);
      case VALUE_TAGS.list:
        return this.list(depth);
      default:
        this.skip(tag);
        return tag === VALUE_TAGS.null ? null : undefined;
    }
  }

  /** Moves to the next member of a Struct or ListValue, if there is one. */
  private atMember(end: number): boolean {
    while (this.hasMore(end)) {
      const tag = this.reader.uint32();
      if (tag === MEMBER) {
        this.countValue();
        return true;
      }
      this.skip(tag);
    }
    return false;
  }

  private countValue(): void {
    if (++this.values > this.limits.jsonValues + ENVELOPE_VALUES) throw tooManyValues(this.limits.jsonValues);
  }

  private endOfContainer(depth: number): number {
    if (depth === this.limits.jsonDepth) throw tooDeep(this.limits.jsonDepth);
    return this.endOfValue();
  }

  private endOfValue(): number {
    const end = this.reader.uint32() + this.reader.pos;
    if (end > this.bytes.length) throw new RangeError("A length points past the input");
    return end;
  }

  private hasMore(end: number): boolean {
    if (this.reader.pos > end) throw new RangeError("A field runs past its message");
    return this.reader.pos < end;
  }

  private skip(tag: number): void {
    if (tag >>> 3 === 0) throw new RangeError("There is no field 0");
    this.countValue();
    this.reader.skip(tag & 7, tag >>> 3);
  }
}
