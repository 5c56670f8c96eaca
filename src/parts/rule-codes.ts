import type { Stage } from "./inspection.ts";

/** Every rule that a Part can break, and the stage that applies it. The codes are stable. */
export const RULES = {
  "part.oneof": "structure",
  "part.type": "structure",
  "part.base64": "structure",
  "part.duplicate_key": "structure",
  "part.media_type_missing": "structure",
  "part.media_type_invalid": "structure",
  "part.count": "budget",
  "part.size": "budget",
  "part.json_depth": "budget",
  "part.json_keys": "budget",
  "part.json_values": "budget",
  "part.string_length": "budget",
  "part.number_range": "budget",
  "part.inspection_time": "budget",
  "part.url_denied": "acquire",
  "part.url_scheme": "acquire",
  "part.url_credentials": "acquire",
  "part.url_address": "acquire",
  "part.url_redirects": "acquire",
  "part.url_fetch": "acquire",
  "part.url_size": "acquire",
  "part.url_time": "acquire",
  "part.encoding": "detect",
  "part.media_type_mismatch": "detect",
  "part.executable": "detect",
  "part.binary_in_data": "detect",
  "part.archive_limit": "detect",
  "part.archive_unreadable": "detect",
  "part.malware": "scan",
  "part.scan_limit": "scan",
  "part.scan_unavailable": "scan",
  "part.input_mode": "rules",
  "part.output_mode": "rules",
  "part.schema": "rules",
  "part.schema_unavailable": "rules",
  "part.duplicate": "rules",
  "part.custom": "rules",
  "part.conversion": "rules",
  "part.store": "store",
} as const satisfies Record<string, Stage>;

export type Rule = keyof typeof RULES;

/** Whoever breaks one of these leaves no content to pass on. */
const ESSENTIAL: readonly Rule[] = ["part.oneof", "part.type", "part.base64", "part.url_fetch", "part.store"];

export const RELAXABLE_RULES = (Object.keys(RULES) as Rule[]).filter((rule) => !ESSENTIAL.includes(rule));

export function isRule(code: string | undefined): code is Rule {
  return code !== undefined && Object.hasOwn(RULES, code);
}
