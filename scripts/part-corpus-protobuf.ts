// Writes a corpus case as protobuf with its faults intact, which Parley's own writer would not do.
import { randomUUID } from "node:crypto";
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { decodeBase64 } from "../src/protocol/codec/json-reader.ts";
import type { Schema } from "../src/protocol/codec/schema.ts";
import { Message, Part, SendMessageRequest } from "../src/protocol/generated/a2a-schema.ts";
import { isRecord } from "../src/protocol/values.ts";

class Inexpressible extends Error {}

function delimited(number: number, content: Uint8Array): Uint8Array {
  return new BinaryWriter().tag(number, WireType.LengthDelimited).bytes(content).finish();
}

function numberOf(schema: Schema, name: string): number {
  return schema.byName.get(name)?.number as number;
}

function utf8(text: unknown): Uint8Array {
  if (typeof text !== "string" || !text.isWellFormed()) throw new Inexpressible();
  return Buffer.from(text);
}

/** google.protobuf.Struct */
function struct(object: unknown): Uint8Array {
  if (!isRecord(object)) throw new Inexpressible();
  const entries: Uint8Array[] = [];
  for (const key in object) {
    entries.push(delimited(1, Buffer.concat([delimited(1, utf8(key)), delimited(2, value(object[key]))])));
  }
  return Buffer.concat(entries);
}

/** google.protobuf.Value */
function value(json: unknown): Uint8Array {
  if (json === null) return new BinaryWriter().tag(1, WireType.Varint).int32(0).finish();
  if (typeof json === "number") return new BinaryWriter().tag(2, WireType.Bit64).double(json).finish();
  if (typeof json === "string") return delimited(3, utf8(json));
  if (typeof json === "boolean") return new BinaryWriter().tag(4, WireType.Varint).bool(json).finish();
  if (!Array.isArray(json)) return delimited(5, struct(json));
  return delimited(6, Buffer.concat(json.map((element) => delimited(1, value(element)))));
}

function bytes(json: unknown): Uint8Array {
  const decoded = typeof json === "string" ? decodeBase64(json) : undefined;
  if (decoded === undefined) throw new Inexpressible();
  return decoded;
}

const WRITERS: Record<string, (json: unknown) => Uint8Array> = { string: utf8, bytes, struct, value };

function part(json: unknown): Uint8Array {
  if (!isRecord(json)) throw new Inexpressible();
  const fields = Object.entries(json).flatMap(([key, member]) => {
    const field = Part.byName.get(key);
    const write = field && (member !== null || field.kind === "value") ? WRITERS[field.kind] : undefined;
    return write ? delimited(numberOf(Part, key), write(member)) : [];
  });
  return delimited(numberOf(Message, "parts"), Buffer.concat(fields));
}

/** Whether parsing drops something that the case is about: a repeated key, or an integer's last digits. */
function isLostByParsing(text: string): boolean {
  const tokens = (json: string): string[] => json.match(/"(?:[^"\\]+|\\.)*"\s*:?|[\d.eE+-]+/g) ?? [];
  const written = tokens(text);
  if (written.some((token) => /^-?\d{16,}$/.test(token) && BigInt(token) !== BigInt(Number(token))))
    return true;
  let keys = 0;
  for (const pending: unknown[] = [JSON.parse(text)]; pending.length > 0; ) {
    const next = pending.pop();
    if (typeof next !== "object" || next === null) continue;
    if (isRecord(next)) keys += Object.keys(next).length;
    for (const member of Object.values(next)) pending.push(member);
  }
  return keys !== written.filter((token) => token.endsWith(":")).length;
}

/** A SendMessageRequest, or nothing if the case cannot be put in protobuf. */
export function protobufRequest(partsText: string): Uint8Array | undefined {
  try {
    const parts: unknown = JSON.parse(partsText);
    if (!Array.isArray(parts) || isLostByParsing(partsText)) return undefined;
    const id = delimited(numberOf(Message, "messageId"), utf8(randomUUID()));
    const role = new BinaryWriter().tag(numberOf(Message, "role"), WireType.Varint).int32(1).finish();
    return delimited(numberOf(SendMessageRequest, "message"), Buffer.concat([id, role, ...parts.map(part)]));
  } catch (error) {
    // A RangeError is nesting deeper than this writer's own stack.
    if (error instanceof Inexpressible || error instanceof SyntaxError || error instanceof RangeError)
      return undefined;
    throw error;
  }
}
