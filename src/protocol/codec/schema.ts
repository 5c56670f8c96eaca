import { flattened } from "../values.ts";

export type ScalarType = "string" | "bytes" | "bool" | "int32" | "timestamp" | "struct" | "value";

export interface EnumSchema {
  readonly numbers: ReadonlyMap<string, number>;
  readonly names: ReadonlyMap<number, string>;
}

export interface FieldDeclaration {
  readonly name: string;
  readonly number: number;
  readonly type: ScalarType | EnumSchema | Schema;
  readonly shape?: "list" | "map";
  /** Unset means proto3's implicit presence: the empty value and absence are the same thing. */
  readonly presence?: "optional" | "oneof" | "checked" | "filled";
  readonly jsonName?: string;
}

/** A declaration made uniform, so that the codecs' loops see a single object shape. */
export interface Field {
  readonly name: string;
  readonly number: number;
  readonly kind: ScalarType | "enum" | "message";
  readonly type: FieldDeclaration["type"];
  readonly shape: "single" | "list" | "map";
  readonly presence: NonNullable<FieldDeclaration["presence"]> | "implicit";
  /** `{"name":` for an object's first member and `,"name":` for a later one, ready to write. */
  readonly jsonOpening: string;
  readonly jsonLabel: string;
}

/** Describes one message to the codecs. */
export interface Schema<T = unknown> {
  readonly name: string;
  readonly fields: readonly Field[];
  /** Under both the camelCase and the snake_case spelling. */
  readonly byName: ReadonlyMap<string, Field>;
  readonly byNumber: readonly (Field | undefined)[];
  readonly required: readonly Field[];
  /** The members of the message's oneof. */
  readonly alternatives: readonly Field[];
  /** Never set. It ties the schema to its type. */
  readonly described?: T;
}

export function defineEnum(values: Record<string, number>): EnumSchema {
  const entries = Object.entries(values);
  return { numbers: new Map(entries), names: new Map(entries.map(([name, number]) => [number, name])) };
}

export function defineSchema<T>(name: string, declarations: readonly FieldDeclaration[]): Schema<T> {
  const byName = new Map<string, Field>();
  const byNumber: Field[] = [];
  const fields = declarations.map((declaration) => {
    const field = defineField(declaration);
    const snakeCase = field.name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    for (const spelling of [field.name, snakeCase, declaration.jsonName ?? field.name])
      byName.set(spelling, field);
    byNumber[field.number] = field;
    return field;
  });
  return {
    name,
    fields,
    byName,
    byNumber,
    required: fields.filter(({ presence }) => presence === "checked" || presence === "filled"),
    alternatives: fields.filter(({ presence }) => presence === "oneof"),
  };
}

function defineField({ name, number, type, shape, presence, jsonName }: FieldDeclaration): Field {
  return {
    name,
    number,
    kind: typeof type === "string" ? type : "fields" in type ? "message" : "enum",
    type,
    shape: shape ?? "single",
    presence: presence ?? "implicit",
    jsonOpening: flattened(`{"${jsonName ?? name}":`),
    jsonLabel: flattened(`,"${jsonName ?? name}":`),
  };
}
