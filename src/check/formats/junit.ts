import type { Report, Result } from "../report.ts";
import { type Markup, markup } from "./markup.ts";
import { ABSENT, verdictOn } from "./wording.ts";

interface Test {
  readonly name: string;
  readonly result: Result;
}

function bodyOf({ status, message = "", reference, differences = [] }: Result): Markup | undefined {
  const lines = differences.map(
    ({ path, expected = ABSENT, actual = ABSENT }) =>
      `\n${path}\n  ${reference}: ${expected}\n  here: ${actual}`,
  );
  if (status === "failed") return markup`<failure message="${message}">${message}${lines}</failure>`;
  if (status === "untested") return markup`<skipped message="${message}"/>`;
  return status === "warning" ? markup`<system-out>Warning: ${message}${lines}</system-out>` : undefined;
}

function suite(name: string, tests: readonly Test[]): Markup {
  const count = (status: string): number => tests.filter(({ result }) => result.status === status).length;
  const cases = tests.map(
    (test) =>
      markup`    <testcase classname="${name}" name="${test.name}">${bodyOf(test.result)}</testcase>\n`,
  );
  return markup`  <testsuite name="${name}" tests="${tests.length}" failures="${count("failed")}" skipped="${count("untested")}">
${cases}  </testsuite>\n`;
}

/** One suite for the card and one for each interface. What is untested is skipped. */
export function toJUnit(report: Report): string {
  const { agent, cardFindings, interfaces, cases, durationMs } = report;
  const card = cardFindings.map(
    ({ severity, rule, field, message }): Test => ({
      name: `${rule}: ${field}`,
      result: { status: severity === "error" ? "failed" : "warning", message: `${field} ${message}` },
    }),
  );
  // Without this, a check that reached nothing would look green to a CI server.
  const overall: Test = {
    name: "The check as a whole",
    result: { status: report.ok ? "passed" : "failed", message: verdictOn(report) },
  };
  const suites = interfaces.map(({ label }, at) =>
    suite(
      label,
      cases.map(({ id, title, results }) => ({ name: `${id}: ${title}`, result: results[at] as Result })),
    ),
  );
  return markup`<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="parley check: ${agent.name}" time="${durationMs / 1000}">
${suite("Agent", [overall, ...card])}${suites}</testsuites>
`.text;
}
