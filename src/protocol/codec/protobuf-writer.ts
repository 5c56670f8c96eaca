import { BinaryWriter } from "@bufbuild/protobuf/wire";
import { KiB } from "../limits.ts";
import type { JsonObject, JsonValue } from "../values.ts";
import { type Fields, isUnset } from "./presence.ts";
import { ENTRY_KEY, ENTRY_VALUE, MEMBER, TIMESTAMP_TAGS, VALUE_TAGS, wireTypeOf } from "./protobuf-tags.ts";
import type { EnumSchema, Field, Schema } from "./schema.ts";
import { parseTimestamp } from "./timestamp.ts";

/** A writer that has grown past this is dropped, so one large message does not pin its memory. */
const LARGEST_KEPT_WRITER = 256 * KiB;

// Growing a fresh buffer costs more than encoding a small message, so one writer serves every call.
let spare: BinaryWriter | undefined;

export function toProtobuf<T>(schema: Schema<T>, value: T): Uint8Array {
  const writer = spare ?? new BinaryWriter();
  spare = undefined;
  writeMessage(writer, schema, value as Fields);
  const bytes = writer.finish();
  if (bytes.length <= LARGEST_KEPT_WRITER) spare = writer;
  return bytes;
}

function writeMessage(writer: BinaryWriter, schema: Schema, message: Fields): void {
  for (const field of schema.fields) {
    const value = message[field.name];
    if (value === undefined || isUnset(field, value)) continue;
    if (field.shape === "single") {
      writeElement(writer.tag(field.number, wireTypeOf(field)), field, value);
    } else if (field.shape === "list") {
      for (const element of value as unknown[]) {
        writeElement(writer.tag(field.number, wireTypeOf(field)), field, element);
      }
    } else {
      for (const [key, element] of Object.entries(value as Fields)) {
        writer.tag(field.number, wireTypeOf(field)).fork().uint32(ENTRY_KEY).string(key);
        writeElement(writer.uint32(ENTRY_VALUE), field, element).join();
      }
    }
  }
}

function writeElement(writer: BinaryWriter, field: Field, value: unknown): BinaryWriter {
  switch (field.kind) {
    case "string":
      return writer.string(value as string);
    case "message":
      writeMessage(writer.fork(), field.type as Schema, value as Fields);
      return writer.join();
    case "enum":
      return writer.int32((field.type as EnumSchema).numbers.get(value as string) as number);
    case "bool":
      return writer.bool(value as boolean);
    case "int32":
      return writer.int32(value as number);
    case "bytes":
      return writer.bytes(value as Uint8Array);
    case "timestamp":
      return writeTimestamp(writer, value as string);
    case "struct":
      return writeStruct(writer, value as JsonObject);
    case "value":
      return writeValue(writer, value as JsonValue);
  }
}

function writeTimestamp(writer: BinaryWriter, timestamp: string): BinaryWriter {
  const { seconds, nanos } = parseTimestamp(timestamp);
  writer.fork().uint32(TIMESTAMP_TAGS.seconds).int64(seconds);
  return writer.uint32(TIMESTAMP_TAGS.nanos).int32(nanos).join();
}

function writeStruct(writer: BinaryWriter, object: JsonObject): BinaryWriter {
  writer.fork();
  for (const key of Object.keys(object)) {
    writer.uint32(MEMBER).fork().uint32(ENTRY_KEY).string(key);
    writeValue(writer.uint32(ENTRY_VALUE), object[key] as JsonValue).join();
  }
  return writer.join();
}

function writeValue(writer: BinaryWriter, value: JsonValue): BinaryWriter {
  writer.fork();
  if (typeof value === "string") writer.uint32(VALUE_TAGS.string).string(value);
  else if (typeof value === "number") writer.uint32(VALUE_TAGS.number).double(value);
  else if (typeof value === "boolean") writer.uint32(VALUE_TAGS.bool).bool(value);
  else if (value === null) writer.uint32(VALUE_TAGS.null).uint32(0);
  else if (!Array.isArray(value)) writeStruct(writer.uint32(VALUE_TAGS.struct), value);
  else {
    writer.uint32(VALUE_TAGS.list).fork();
    for (const element of value) writeValue(writer.uint32(MEMBER), element);
    writer.join();
  }
  return writer.join();
}
