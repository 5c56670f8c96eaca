import type { Report, Result, Status } from "../../src/check/report.ts";
import { keysFor } from "../server/support.ts";

export const API_KEY = "a-key-for-the-check";
export const AUTH = { apiKeys: keysFor(API_KEY) };

/** The results of one case, by the label of their interface. */
export function rowOf({ cases, interfaces }: Report, id: string): Record<string, Result> {
  const { results } = cases.find((row) => row.id === id) as Report["cases"][number];
  return Object.fromEntries(interfaces.map(({ label }, at) => [label, results[at] as Result]));
}

/** The distinct statuses of one case. */
export function statusesOf(report: Report, id: string): Status[] {
  return [...new Set(Object.values(rowOf(report, id)).map(({ status }) => status))];
}

/** Each failure and warning, as `<status> <case> on <interface>`. */
export function findingsIn({ cases, interfaces }: Report): string[] {
  return cases.flatMap(({ id, results }) =>
    results.flatMap(({ status }, at) =>
      status === "failed" || status === "warning" ? `${status} ${id} on ${interfaces[at]?.label}` : [],
    ),
  );
}
