// The settings of the Part pipeline, alike in a configuration file and in code.
import { z } from "zod";
import { REQUEST_LIMITS, type WireLimits } from "../protocol/limits.ts";
import { checkSettings } from "../protocol/settings/check.ts";
import { byteSize, duration } from "../protocol/settings/pieces.ts";
import type { Conversion, CustomRule, Scanner } from "./hooks.ts";
import { parseMediaType } from "./media-types.ts";
import { RELAXABLE_RULES, type Rule } from "./rule-codes.ts";

/** Code that walks JSON recurses, so depth keeps a ceiling that the stack can bear. */
const DEEPEST_JSON = 500;

const count = z.int().min(1);

const limitsSchema = z.strictObject({
  requestSize: byteSize.prefault("32MiB").describe("One request. A reply may be four times as large."),
  outputSize: byteSize.prefault("512MiB").describe("All that an agent gives inline in one turn."),
  parts: count.default(1000).describe("Parts in one message."),
  jsonDepth: count.max(DEEPEST_JSON).default(REQUEST_LIMITS.jsonDepth).describe("Nesting of a JSON value."),
  jsonKeys: count.default(REQUEST_LIMITS.jsonKeys).describe("Keys in one JSON object."),
  jsonValues: count.default(REQUEST_LIMITS.jsonValues).describe("JSON values in one message."),
  stringLength: count.default(10_000_000).describe("Characters in one string of data or metadata."),
  downloadSize: byteSize.prefault("1GiB").describe("All that is fetched for one message."),
  downloadTime: duration.prefault("10m").describe("The time to fetch all the URLs of one message."),
  downloadStall: duration.prefault("15s").describe("The time in which a download must advance by 16 KiB."),
  redirects: z.int().min(0).default(5).describe("Redirects followed for one URL."),
  archiveDepth: count.default(4).describe("Archives within archives, the outermost included."),
  archiveEntries: count.default(10_000).describe("Entries in an archive, nested ones included."),
  archiveSize: byteSize.prefault("512MiB").describe("What the archives of one message expand to."),
  archiveRatio: count.default(200).describe("Expanded size to packed size, once past 16 MiB."),
  inspectionTime: duration.prefault("30s").describe("The time to inspect one message, downloads apart."),
});

const clamdSchema = z.strictObject({
  clamd: z
    .string()
    .regex(/^(\/.+|.+:\d{1,5})$/, "must be host:port or the absolute path of a socket")
    .describe("Where clamd listens: host:port, or the path of its socket."),
  maxSize: byteSize
    .prefault("25MiB")
    .describe("The least of clamd's StreamMaxLength, MaxFileSize and MaxScanSize. Larger files are refused."),
});

const jsonSchema = z.union([z.boolean(), z.record(z.string(), z.unknown())]);
const schemaKey = z.string().refine((key) => parseMediaType(key)?.essence.includes("*") === false, {
  error: "must be a media type without wildcards",
});

export const partPolicySchema = z.strictObject({
  urls: z
    .enum(["fetch", "pass", "deny"])
    .default("fetch")
    .describe("Fetch and check a caller's URL Parts, pass them on after checking the address, or deny them."),
  allow: z
    .strictObject({
      hosts: z
        .array(z.string().min(1))
        .optional()
        .describe("Hosts that may be private, such as *.corp.example."),
      ranges: z.array(z.string()).optional().describe("Private ranges to allow, such as 10.0.0.0/8."),
      schemes: z.array(z.string()).optional().describe("Schemes besides https. Only http can be fetched."),
    })
    .prefault({})
    .describe("Exceptions to the rule that URL Parts are public and use https."),
  limits: limitsSchema.prefault({}).describe("Sizes, counts and times."),
  scanner: clamdSchema.optional().describe("Scan every file for malware, and refuse files when that fails."),
  schemas: z
    .record(schemaKey, jsonSchema)
    .optional()
    .describe("A JSON Schema for each media type. They are enforced, and published in the card."),
  duplicates: z
    .enum(["keep", "drop", "refuse"])
    .default("keep")
    .describe("What to do with a Part that repeats an earlier one in the same message."),
  relax: z.array(z.enum(RELAXABLE_RULES)).default([]).describe("Rules that are not enforced."),
  linkLifetime: duration.prefault("24h").describe("How long a signed link to a checked file works."),
});

function callable<T>(): z.ZodType<T, T> {
  return z.custom<T>((value) => typeof value === "function", "must be a function");
}

const scannerObject = z.custom<Scanner>((value) => typeof (value as Scanner)?.scan === "function");

const partOptionsSchema = partPolicySchema.extend({
  scanner: z.union([scannerObject, clamdSchema]).optional(),
  rules: z.record(z.string(), callable<CustomRule>()).optional(),
  convert: z.array(callable<Conversion>()).optional(),
});

export type PartPolicy = z.input<typeof partPolicySchema>;
/** A policy, and what only code can add to it: its own scanner, rules and conversions. */
export type PartOptions = z.input<typeof partOptionsSchema>;
export type ResolvedPolicy = z.output<typeof partOptionsSchema>;
export type Limits = ResolvedPolicy["limits"];

const LIMITS_OF_RULE: Partial<Record<Rule, Partial<Limits>>> = {
  "part.count": { parts: Infinity },
  "part.json_depth": { jsonDepth: DEEPEST_JSON },
  "part.json_keys": { jsonKeys: Infinity },
  "part.json_values": { jsonValues: Infinity },
  "part.string_length": { stringLength: Infinity },
  "part.inspection_time": { inspectionTime: Infinity },
  "part.url_redirects": { redirects: 100 },
  "part.url_size": { downloadSize: Infinity },
  "part.url_time": { downloadTime: Infinity, downloadStall: Infinity },
};

/** Checks the options, fills in defaults, and lifts the limits of relaxed rules. */
export function resolvePolicy(options: PartOptions = {}): ResolvedPolicy {
  const policy = checkSettings(partOptionsSchema, options);
  for (const rule of policy.relax) Object.assign(policy.limits, LIMITS_OF_RULE[rule]);
  return policy;
}

/** The limits that bindings decode requests under. */
export function wireLimitsFor(options?: PartOptions): WireLimits {
  return wireLimitsOf(resolvePolicy(options));
}

export function wireLimitsOf({ limits, relax }: ResolvedPolicy): WireLimits {
  const { requestSize: bytes, jsonDepth, jsonKeys, jsonValues } = limits;
  return { bytes, jsonDepth, jsonKeys, jsonValues, relaxed: new Set(relax) };
}
