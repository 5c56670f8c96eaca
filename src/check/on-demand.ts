import type { Report } from "./report.ts";
import type { CheckAgentOptions } from "./settings.ts";

/**
 * Tests an agent on every interface of its card, and compares them. Unless `readOnly` is set, it sends the
 * agent messages. Faults are in the report; it rejects only if there is no card, or `signal` stops it.
 */
export async function checkAgent(
  source: string | URL | object,
  options?: CheckAgentOptions,
): Promise<Report> {
  return (await import("./check.ts")).checkAgent(source, options);
}
