import type { z } from "zod";
import { invalidSettings, validate } from "./problems.ts";

/** Checks options given in code and fills in their defaults. Throws INVALID_CONFIGURATION. */
export function checkSettings<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = validate(schema, value);
  if ("problems" in result) throw invalidSettings(result.problems, () => "");
  return result.value;
}
