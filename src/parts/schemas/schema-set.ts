import { hash } from "node:crypto";
import type { Egress } from "../../egress/egress.ts";
import { discard, get, readBounded } from "../../egress/get.ts";
import { parseJson } from "../../protocol/codec/json-text.ts";
import { A2AError } from "../../protocol/errors.ts";
import { MiB, REQUEST_LIMITS } from "../../protocol/limits.ts";
import type { AgentCard } from "../../protocol/model.ts";
import { type MediaType, parseMediaType } from "../media-types.ts";
import { type SchemaEntry, schemaEntriesOf } from "../schema-extension.ts";
import { compileSchema, isJsonSchemaDialect, type Validator } from "./validator.ts";

const LARGEST_SCHEMA = MiB;
const FETCH_TIME_MS = 10_000;
/** Callers must not be able to make the server hammer a schema's host. */
const RETRY_AFTER_MS = 5000;
const DIGESTS = ["sha512", "sha384", "sha256"];

/** The schema of one media type. One from a card is compiled, and fetched, only when a Part needs it. */
export class TypeSchema {
  readonly type: MediaType;
  private readonly compile: () => Promise<Validator>;
  private loading: Promise<Validator> | undefined;

  constructor(type: MediaType, compile: () => Promise<Validator>) {
    this.type = type;
    this.compile = compile;
  }

  load(): Promise<Validator> {
    this.loading ??= this.compile().catch((error: unknown) => {
      setTimeout(() => {
        this.loading = undefined;
      }, RETRY_AFTER_MS).unref();
      throw error;
    });
    return this.loading;
  }
}

/** The operator's schemas, and after them the card's. */
export class SchemaSet {
  private readonly schemas: TypeSchema[] = [];

  constructor(configured: Record<string, unknown> | undefined, card: Partial<AgentCard>, egress: Egress) {
    for (const [mediaType, schema] of Object.entries(configured ?? {})) {
      const validator = compileConfigured(mediaType, schema);
      this.schemas.push(new TypeSchema(parseMediaType(mediaType) as MediaType, async () => validator));
    }
    for (const entry of schemaEntriesOf(card)) {
      const type = parseMediaType(entry.mediaType);
      if (type === undefined || (entry.dialect !== undefined && !isJsonSchemaDialect(entry.dialect)))
        continue;
      this.schemas.push(new TypeSchema(type, () => compileEntry(entry, egress)));
    }
  }

  /** A Part matches when it has the schema's type and every parameter that the schema's type has. */
  find({ essence, parameters }: MediaType): TypeSchema | undefined {
    for (const schema of this.schemas) {
      if (schema.type.essence !== essence) continue;
      if ([...schema.type.parameters].every(([name, value]) => parameters.get(name) === value)) return schema;
    }
    return undefined;
  }
}

function compileConfigured(mediaType: string, schema: unknown): Validator {
  try {
    return compileSchema(schema);
  } catch (error) {
    const problem = (error as Error).message;
    throw new A2AError("INVALID_CONFIGURATION", `The schema for ${mediaType} cannot be used: ${problem}.`, {
      rule: "settings.invalid",
      field: "schemas",
    });
  }
}

async function compileEntry(
  { schema, url, dialect, digest }: SchemaEntry,
  template: Egress,
): Promise<Validator> {
  if (url === undefined) {
    if (JSON.stringify(schema ?? null).length > LARGEST_SCHEMA) throw new Error("The schema is too large");
    return compileSchema(schema, dialect);
  }
  const egress = template.derive({});
  try {
    const { statusCode, body } = await get(egress, url, { signal: AbortSignal.timeout(FETCH_TIME_MS) });
    if (statusCode !== 200) {
      discard(body);
      throw new Error(`The schema's URL answers with status ${statusCode}`);
    }
    const bytes = await readBounded(body, LARGEST_SCHEMA);
    if (digest !== undefined && !matchesDigest(bytes, digest)) throw new Error("The schema fails its digest");
    return compileSchema(parseJson(bytes, REQUEST_LIMITS), dialect, new URL(url).hash);
  } finally {
    await egress.close();
  }
}

/** Subresource Integrity: of the digests given, those of the strongest algorithm decide. */
function matchesDigest(bytes: Uint8Array, integrity: string): boolean {
  const given = integrity.split(/\s+/).map((digest) => digest.split("?")[0] ?? "");
  const algorithm = DIGESTS.find((name) => given.some((digest) => digest.startsWith(`${name}-`)));
  return algorithm !== undefined && given.includes(`${algorithm}-${hash(algorithm, bytes, "base64")}`);
}
