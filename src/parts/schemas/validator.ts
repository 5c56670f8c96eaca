// JSON Schema validation that a hostile schema or value cannot make slow.
import { createRequire } from "node:module";
import { createContext, Script } from "node:vm";
import type { AnySchema, Options } from "ajv";
import type { Ajv2020 } from "ajv/dist/2020.js";
import type * as Re2 from "re2js";
import { isRecord } from "../../protocol/values.ts";

export interface SchemaFault {
  /** The JSON Pointer of the value that does not fit. */
  readonly pointer: string;
  readonly problem: string;
}

export type Validator = (value: unknown) => SchemaFault | undefined;

const TIME_LIMIT_MS = 1000;
const LONGEST_POINTER = 200;
const DIALECTS: readonly (readonly [RegExp, string])[] = [
  [/json-schema\.org\/draft\/2020-12\//, "ajv/dist/2020.js"],
  [/json-schema\.org\/draft\/2019-09\//, "ajv/dist/2019.js"],
  [/json-schema\.org\/draft-0[67]\//, "ajv"],
];

// Loads on first use like import(), and lets a bad schema be reported when the pipeline is made.
const load = createRequire(import.meta.url);

let timed: { readonly script: Script; readonly context: { work?: () => unknown } } | undefined;

/** Only a script's timeout can stop code that never yields, such as `uniqueItems` on a long array. */
function withinTimeLimit<T>(work: () => T): T {
  timed ??= { script: new Script("work()"), context: createContext({}) };
  timed.context.work = work;
  try {
    return timed.script.runInContext(timed.context, { timeout: TIME_LIMIT_MS });
  } finally {
    timed.context.work = undefined;
  }
}

/** Matches in linear time. A pattern that cannot, for its lookaround, is left to the time limit. */
function linearPattern(pattern: string, flags: string): { test(text: string): boolean; toString(): string } {
  const { RE2JS }: typeof Re2 = load("re2js");
  try {
    const compiled = RE2JS.compile(RE2JS.translateRegExp(pattern));
    // ajv tells patterns apart by this text.
    return { test: (text) => compiled.matcher(text).find(), toString: () => `re2:${pattern}` };
  } catch {
    return new RegExp(pattern, flags);
  }
}

export function isJsonSchemaDialect(dialect: string): boolean {
  return dialect.includes("json-schema.org/");
}

/** `fragment` selects a subschema, as in `#/$defs/order`. Throws for a schema that cannot be used. */
export function compileSchema(document: unknown, dialect?: string, fragment = ""): Validator {
  const { $schema = dialect ?? "json-schema.org/draft/2020-12/", ...keywords } = isRecord(document)
    ? document
    : {};
  const module = DIALECTS.find(([uri]) => uri.test(String($schema)))?.[1];
  if (module === undefined) throw new Error("its dialect is not draft-07, 2019-09 or 2020-12");
  const Ajv: new (options: Options) => Ajv2020 = load(module).default;
  const regExp = Object.assign(linearPattern, { code: "linearPattern" });
  const ajv = new Ajv({
    strict: false,
    logger: false,
    ownProperties: true,
    inlineRefs: false,
    code: { regExp },
  });
  load("ajv-formats").default(ajv);
  ajv.addSchema((isRecord(document) ? keywords : document) as AnySchema, "document");
  const validate = ajv.getSchema(`document${fragment}`);
  if (validate === undefined) throw new Error(`it has nothing at ${fragment}`);
  if ("$async" in validate) throw new Error("$async is not JSON Schema");
  return (value) => {
    try {
      if (withinTimeLimit(() => validate(value))) return undefined;
    } catch {
      return { pointer: "", problem: "takes too long to check" };
    }
    const { instancePath = "", message = "is not valid", params = {} } = validate.errors?.[0] ?? {};
    const extra: string | undefined = params.additionalProperty ?? params.unevaluatedProperty;
    const step = extra === undefined ? "" : `/${extra.replaceAll("~", "~0").replaceAll("/", "~1")}`;
    const pointer = (instancePath + step)
      .slice(0, LONGEST_POINTER)
      .toWellFormed()
      .replace(/\p{Cc}/gu, "\ufffd");
    return { pointer, problem: extra === undefined ? message : "is not an allowed property" };
  };
}
