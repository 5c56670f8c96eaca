// Derives TypeScript types and codec tables from the files in proto/.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, relative } from "node:path";
import protobuf from "protobufjs";

const TARGETS: Record<string, string> = {
  "proto/a2a.proto": "src/protocol/generated/a2a",
  "proto/rpc.proto": "src/protocol/generated/rpc",
};

const BUILT_IN: Record<string, { kind: string; type: string }> = {
  string: { kind: "string", type: "string" },
  bytes: { kind: "bytes", type: "Uint8Array" },
  bool: { kind: "bool", type: "boolean" },
  int32: { kind: "int32", type: "number" },
  "google.protobuf.Timestamp": { kind: "timestamp", type: "string" },
  "google.protobuf.Struct": { kind: "struct", type: "JsonObject" },
  "google.protobuf.Value": { kind: "value", type: "JsonValue" },
};

function docComment({ comment }: protobuf.ReflectionObject): string {
  return comment ? `/** ${comment.replaceAll("\n", " ")} */\n` : "";
}

function requirementOf(field: protobuf.Field): string | undefined {
  return field.options?.["(required)"]?.toLowerCase();
}

function isAlternative(field: protobuf.Field): boolean {
  return Boolean(field.partOf) && !field.options?.proto3_optional;
}

function typeOf(field: protobuf.Field): string {
  const element = BUILT_IN[field.type]?.type ?? field.type;
  if (field.map) return `Record<string, ${element}>`;
  return field.repeated ? `${element}[]` : element;
}

function declareMessage(message: protobuf.Type): string {
  const alternatives = message.fieldsArray.filter(isAlternative);
  const members = message.fieldsArray
    .filter((field) => !isAlternative(field))
    .map((field) => `${docComment(field)}${field.name}${requirementOf(field) ? "" : "?"}: ${typeOf(field)};`)
    .join("\n");
  if (alternatives.length === 0) return `export interface ${message.name} {\n${members}\n}`;
  const choice = `OneOf<{\n${alternatives.map((field) => `${field.name}: ${typeOf(field)};`).join("\n")}\n}>`;
  return `export type ${message.name} = ${choice}${members && ` & {\n${members}\n}`};`;
}

function declareEnum({ name, values }: protobuf.Enum): string {
  const named = Object.keys(values).filter((value) => values[value] !== 0);
  return `export type ${name} = ${named.map((value) => `"${value}"`).join(" | ")};`;
}

function describeField(field: protobuf.Field): string {
  const builtIn = BUILT_IN[field.type];
  const requirement = requirementOf(field);
  return `{ ${[
    `name: "${field.name}"`,
    `number: ${field.id}`,
    `type: ${builtIn ? `"${builtIn.kind}"` : field.type}`,
    field.repeated && `shape: "list"`,
    field.map && `shape: "map"`,
    field.partOf && `presence: "${isAlternative(field) ? "oneof" : "optional"}"`,
    requirement && `presence: "${requirement}"`,
    field.options?.json_name && `jsonName: "${field.options.json_name}"`,
  ]
    .filter(Boolean)
    .join(", ")} }`;
}

/** Declares each table after the tables it refers to. */
function describeAll(declarations: (protobuf.Type | protobuf.Enum)[]): string[] {
  const tables = new Map<string, string>();
  const visit = (name: string): void => {
    const declaration = declarations.find((candidate) => candidate.name === name);
    if (!declaration || tables.has(name)) return;
    if (declaration instanceof protobuf.Enum) {
      tables.set(
        name,
        `export const ${name}: EnumSchema = defineEnum(${JSON.stringify(declaration.values)});`,
      );
      return;
    }
    for (const field of declaration.fieldsArray) visit(field.type);
    const fields = declaration.fieldsArray.map(describeField).join(",\n");
    tables.set(name, `export const ${name}: Schema<model.${name}> = defineSchema("${name}", [\n${fields}]);`);
  };
  for (const { name } of declarations) visit(name);
  return [...tables.values()];
}

function importUsed(names: string[], from: string, body: string): string {
  const used = names.filter((name) => new RegExp(`\\b${name.replace("type ", "")}\\b`).test(body));
  return used.length > 0 ? `import { ${used.join(", ")} } from "${from}";\n` : "";
}

function generate(source: string, target: string): string[] {
  const parsed = protobuf.parse(readFileSync(source, "utf8"), { alternateCommentMode: true });
  const declarations = (parsed.root.lookup(parsed.package ?? "") as protobuf.Namespace).nestedArray.filter(
    (nested) => nested instanceof protobuf.Type || nested instanceof protobuf.Enum,
  );
  const banner = `// Generated from ${source} by \`npm run generate\`.\n`;
  const protocol = relative(dirname(target), "src/protocol");
  const model = declarations
    .map(
      (each) => docComment(each) + (each instanceof protobuf.Enum ? declareEnum(each) : declareMessage(each)),
    )
    .join("\n\n");
  const tables = describeAll(declarations).join("\n\n");
  const files = {
    [`${target}-model.ts`]: [
      importUsed(["type JsonObject", "type JsonValue", "type OneOf"], `${protocol}/values.ts`, model),
      `\n${model}`,
    ],
    [`${target}-schema.ts`]: [
      importUsed(
        ["defineEnum", "defineSchema", "type EnumSchema", "type Schema"],
        `${protocol}/codec/schema.ts`,
        tables,
      ),
      `import type * as model from "./${relative(dirname(target), target)}-model.ts";\n\n${tables}`,
    ],
  };
  mkdirSync(dirname(target), { recursive: true });
  for (const [path, pieces] of Object.entries(files)) writeFileSync(path, banner + pieces.join(""));
  return Object.keys(files);
}

const written = Object.entries(TARGETS).flatMap(([source, target]) => generate(source, target));
execFileSync("biome", ["check", "--write", ...written], { stdio: "inherit" });
