// The rules on which fields are set, shared by the JSON and protobuf readers so that they cannot differ.
import type { Field, Schema } from "./schema.ts";
import { Violation } from "./violation.ts";

export type Fields = Record<string, unknown>;

/** Whether the value means "not set". Readers leave such fields out, so equal meanings give equal objects. */
export function isUnset(field: Field, value: unknown): boolean {
  if (field.shape === "list") return (value as unknown[]).length === 0;
  if (field.shape === "map") return Object.keys(value as object).length === 0;
  if (field.presence === "optional" || field.presence === "oneof") return value === undefined;
  return value === undefined || value === "" || value === false || value === 0;
}

/** Checks the oneof and the required fields of a message that has been read, and fills what may be empty. */
export function complete(schema: Schema, message: Fields, alternativesSet: number): Fields {
  if (schema.alternatives.length > 0 && alternativesSet !== 1) throw notExactlyOne(schema);
  for (const field of schema.required) {
    if (message[field.name] !== undefined) continue;
    if (field.presence === "checked") throw new Violation("required", "is required", [field.name]);
    message[field.name] = emptyValue(field);
  }
  return message;
}

export function notExactlyOne(schema: Schema): Violation {
  return new Violation(
    "oneof",
    `must hold exactly one of ${schema.alternatives.map(({ name }) => name).join(", ")}`,
  );
}

export function emptyValue(field: Field): unknown {
  if (field.shape === "list") return [];
  if (field.shape === "map") return {};
  return emptyElement(field);
}

export function emptyElement(field: Field): unknown {
  switch (field.kind) {
    case "message":
      return complete(field.type as Schema, {}, 0);
    case "bytes":
      return Buffer.alloc(0);
    case "int32":
      return 0;
    case "bool":
      return false;
    default:
      return "";
  }
}
