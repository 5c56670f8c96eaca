// Tags of protobuf's well-known types, which the codecs read and write without tables.
import { WireType } from "@bufbuild/protobuf/wire";
import type { Field } from "./schema.ts";

export function tagOf(fieldNumber: number, wireType: WireType): number {
  return (fieldNumber << 3) | wireType;
}

export function wireTypeOf({ kind, shape }: Field): WireType {
  const isVarint = shape === "single" && (kind === "enum" || kind === "bool" || kind === "int32");
  return isVarint ? WireType.Varint : WireType.LengthDelimited;
}

/** A member of a Struct or a ListValue. */
export const MEMBER = tagOf(1, WireType.LengthDelimited);
export const ENTRY_KEY = tagOf(1, WireType.LengthDelimited);
export const ENTRY_VALUE = tagOf(2, WireType.LengthDelimited);

export const TIMESTAMP_TAGS = {
  seconds: tagOf(1, WireType.Varint),
  nanos: tagOf(2, WireType.Varint),
} as const;

export const VALUE_TAGS = {
  null: tagOf(1, WireType.Varint),
  number: tagOf(2, WireType.Bit64),
  string: tagOf(3, WireType.LengthDelimited),
  bool: tagOf(4, WireType.Varint),
  struct: tagOf(5, WireType.LengthDelimited),
  list: tagOf(6, WireType.LengthDelimited),
} as const;
