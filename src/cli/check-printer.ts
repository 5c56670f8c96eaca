// A check on the terminal: the grid, a row at a time as it is filled, and then what was found.

import {
  ABSENT,
  type Remark,
  reasonsUntested,
  remarksOn,
  STATUS_WORDS,
  verdictOn,
} from "../check/formats/wording.ts";
import type { Progress, Report, Status } from "../check/report.ts";
import { plural } from "../protocol/display.ts";
import { type Cell, printGap, printLine, printSection } from "./terminal/output.ts";
import type { Tone } from "./terminal/text.ts";

const TONES: Readonly<Record<Status, Tone>> = {
  passed: "green",
  failed: "red",
  warning: "yellow",
  untested: "dim",
};
const UNTESTED_MARK = "-";
const TITLE_WIDTH = 50;
const MOST_IDS_SHOWN = 3;

export class GridPrinter {
  private group: string | undefined;

  /** Prints the headings at first, and then the case that has just finished. */
  show({ interfaces, cases }: Progress): void {
    const headings = interfaces.map(({ label }) => label.split(/ (.*)/));
    const printRow = (title: Cell, cells: readonly (readonly [Tone, string])[]): void => {
      const padded = cells.map(([tone, text], at): Cell => {
        const [name = "", version = ""] = headings[at] ?? [];
        return [
          tone,
          at === cells.length - 1 ? text : text.padEnd(Math.max(name.length, version.length, 4) + 2),
        ];
      });
      printLine(title, ...padded);
    };
    const row = cases.at(-1);
    if (row === undefined) {
      printLine();
      for (const line of [0, 1])
        printRow(
          "".padEnd(TITLE_WIDTH),
          headings.map((words) => ["dim", words[line] ?? ""]),
        );
      return;
    }
    if (row.group !== this.group) printLine(["bold", row.group]);
    this.group = row.group;
    printRow(
      `  ${row.title}`.padEnd(TITLE_WIDTH),
      row.results.map(({ status }) => [
        TONES[status],
        status === "untested" ? UNTESTED_MARK : STATUS_WORDS[status],
      ]),
    );
  }
}

function printRemark({ row, labels, result }: Remark): void {
  const { status, message = "", reference = "", differences = [] } = result;
  printGap();
  printLine(
    [TONES[status], STATUS_WORDS[status]],
    " ",
    ["bold", row.title],
    ["dim", ` (${row.id}, section ${row.section})`],
  );
  printLine("  ", ["cyan", `${labels.join(", ")}: `], message);
  for (const { path, expected = ABSENT, actual = ABSENT } of differences) {
    printLine(`    ${path}`);
    printLine("      ", ["green", `- ${expected}`], ["dim", `  in ${reference}`]);
    printLine("      ", ["red", `+ ${actual}`]);
  }
}

export function printFindings(report: Report): void {
  const { cardFindings, leftRunning, totals, messagesSent, durationMs } = report;
  printSection(
    `Untested (${UNTESTED_MARK})`,
    reasonsUntested(report).map(([reason, ids]) => [
      `${reason} (${ids.length > MOST_IDS_SHOWN ? plural(ids.length, "case") : ids.join(", ")})`,
    ]),
  );
  printSection(
    "Agent Card",
    cardFindings.map(({ severity, field, message, rule }) => [
      [severity === "error" ? "red" : "yellow", severity],
      `${field} ${message} (${rule})`,
    ]),
  );
  for (const remark of [...remarksOn(report, "warning"), ...remarksOn(report, "failed")]) printRemark(remark);
  printSection(
    "Tasks left running",
    leftRunning.map((id) => [id]),
  );
  printGap();
  const counts = `${totals.passed} passed, ${totals.failed} failed, ${plural(totals.warning, "warning")}, ${totals.untested} untested.`;
  const cost = ` ${plural(messagesSent, "message")} sent in ${(durationMs / 1000).toFixed(1)} s.`;
  printLine([report.ok ? "green" : "red", `${verdictOn(report)}: `], counts, ["dim", cost]);
}
