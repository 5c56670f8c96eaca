import { isDeepStrictEqual } from "node:util";
import { A2AError } from "../../protocol/errors.ts";

export function misconfigured(field: string, problem: string, hint?: string, cause?: unknown): A2AError {
  return new A2AError("INVALID_CONFIGURATION", `${field} ${problem}.`, {
    rule: "settings.invalid",
    field,
    hint,
    cause,
  });
}

export function checkSame(field: string, before: unknown, after: unknown): void {
  if (!isDeepStrictEqual(before, after)) {
    throw misconfigured(
      field,
      "cannot change while the server runs",
      "Restart it, or put the old value back.",
    );
  }
}
