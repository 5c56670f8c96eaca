// What every rendering of a report says alike.
import type { CaseReport, Report, Result, Status } from "../report.ts";

export const STATUS_WORDS: Readonly<Record<Status, string>> = {
  passed: "pass",
  failed: "FAIL",
  warning: "warn",
  untested: "untested",
};

export const ABSENT = "(absent)";

/** One result of a case, and all the interfaces that had it. */
export interface Remark {
  readonly row: CaseReport;
  readonly labels: string[];
  readonly result: Result;
}

export function remarksOn({ cases, interfaces }: Report, status: Status): Remark[] {
  return cases.flatMap((row) => {
    const remarks = new Map<string, Remark>();
    for (const [at, result] of row.results.entries()) {
      if (result.status !== status) continue;
      const key = JSON.stringify([result.message, result.differences]);
      if (!remarks.has(key)) remarks.set(key, { row, labels: [], result });
      remarks.get(key)?.labels.push(interfaces[at]?.label ?? "");
    }
    return [...remarks.values()];
  });
}

/** Each reason for which something went untested, with the ids of its cases. */
export function reasonsUntested(report: Report): [reason: string, ids: string[]][] {
  const reasons = new Map<string, Set<string>>();
  for (const { row, result } of remarksOn(report, "untested")) {
    const { message = "" } = result;
    reasons.set(message, (reasons.get(message) ?? new Set<string>()).add(row.id));
  }
  return [...reasons].map(([reason, ids]) => [reason, [...ids]]);
}

export function verdictOn({ ok, totals, cardFindings }: Report): string {
  if (ok) return "Passed";
  const hasFaults = totals.failed > 0 || cardFindings.some(({ severity }) => severity === "error");
  return hasFaults ? "Failed" : "Nothing could be tested";
}
