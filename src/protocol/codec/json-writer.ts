import { asBuffer, type JsonObject, type JsonValue } from "../values.ts";
import { emptyValue, type Fields, isUnset } from "./presence.ts";
import type { Field, Schema } from "./schema.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that JSON escapes
const NEEDS_ESCAPING = /["\\\x00-\x1f\ud800-\udfff]/;

/**
 * Large content is written for its hash, for the log and for each reply, but serialized only once. That is
 * sound because objects from user code reach the writers only as fresh copies, by `checkedCopy`.
 */
const written = new WeakMap<object, string>();
const WORTH_REMEMBERING = 1024;

/**
 * Writes ProtoJSON: schema fields only, in schema order, on one line. The text is built by hand because
 * JSON.stringify would spend milliseconds per MiB looking for characters to escape in base64.
 */
export function toJsonText<T>(schema: Schema<T>, value: T): string {
  const message = value as Fields;
  let text = "";
  for (const field of schema.fields) {
    let member = message[field.name];
    if (field.presence === "filled") member ??= emptyValue(field);
    else if (member === undefined || isUnset(field, member)) continue;
    text += (text === "" ? field.jsonOpening : field.jsonLabel) + writeField(field, member);
  }
  return text === "" ? "{}" : `${text}}`;
}

/** The same as an object, for code that goes on to reshape it. */
export function toJson<T>(schema: Schema<T>, value: T): JsonObject {
  return JSON.parse(toJsonText(schema, value));
}

function writeField(field: Field, value: unknown): string {
  if (field.shape === "single") return writeElement(field, value);
  let text = "";
  let separator = "";
  if (field.shape === "list") {
    for (const element of value as unknown[]) {
      text += separator + writeElement(field, element);
      separator = ",";
    }
    return `[${text}]`;
  }
  for (const [key, element] of Object.entries(value as Fields)) {
    text += `${separator}${quote(key)}:${writeElement(field, element)}`;
    separator = ",";
  }
  return `{${text}}`;
}

function writeElement(field: Field, value: unknown): string {
  switch (field.kind) {
    case "string":
      return quote(value as string);
    case "message":
      return toJsonText(field.type as Schema, value);
    case "enum":
    case "timestamp":
      return `"${value}"`;
    case "bytes":
      return remembered(value as Uint8Array, writeBytes);
    default:
      return jsonTextOf(value as JsonValue);
  }
}

/** JSON.stringify, for a value that a codec has produced. */
export function jsonTextOf(value: JsonValue): string {
  return typeof value === "object" && value !== null
    ? remembered(value, JSON.stringify)
    : JSON.stringify(value);
}

function writeBytes(bytes: Uint8Array): string {
  return `"${asBuffer(bytes).toString("base64")}"`;
}

function remembered<T extends object>(content: T, write: (content: T) => string): string {
  let text = written.get(content);
  if (text === undefined) {
    text = write(content);
    if (text.length >= WORTH_REMEMBERING) written.set(content, text);
  }
  return text;
}

export function quote(text: string): string {
  return NEEDS_ESCAPING.test(text) ? JSON.stringify(text) : `"${text}"`;
}
