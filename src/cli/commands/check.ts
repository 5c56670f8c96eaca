import { accessSync, constants, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { checkAgent } from "../../check/check.ts";
import { toHtml } from "../../check/formats/html.ts";
import { toJUnit } from "../../check/formats/junit.ts";
import type { Progress, Report } from "../../check/report.ts";
import { plural } from "../../protocol/display.ts";
import { A2AError } from "../../protocol/errors.ts";
import { fileError } from "../../protocol/settings/text-file.ts";
import { type AgentFlags, agentIn, credentialsIn, policyIn } from "../agent-flags.ts";
import { GridPrinter, printFindings } from "../check-printer.ts";
import { debuggerFor } from "../debug.ts";
import { EXIT } from "../failure.ts";
import { printResult, remark } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { timeoutOf } from "../values.ts";

interface CheckFlags extends AgentFlags {
  readonly readOnly?: boolean;
  readonly taskId?: string;
  readonly text?: string;
  readonly slowText?: string;
  readonly json?: string;
  readonly junit?: string;
  readonly html?: string;
}

const WRITERS = {
  json: (report: Report): string => `${JSON.stringify(report, null, 2)}\n`,
  junit: toJUnit,
  html: toHtml,
};

function writing(path: string, write: () => void): void {
  try {
    write();
  } catch (cause) {
    throw fileError("write", path, cause);
  }
}

function announce({ agent, interfaces, mostMessages }: Progress): void {
  remark(
    "Checking",
    `${agent.name} ${agent.version}, ${plural(interfaces.length, "interface")}`.replaceAll("\n", " "),
  );
  const warning = `This sends the agent up to ${mostMessages} messages, which it will act on. --read-only sends none.`;
  if (mostMessages > 0) remark("Note", warning, "yellow");
  else remark("Note", "No message will be sent.");
}

export async function check(reference: string | undefined, flags: CheckFlags): Promise<number> {
  const { readOnly, taskId, text, slowText, extension: extensions } = flags;
  const files = Object.entries(WRITERS).flatMap(([name, render]) => {
    const path = flags[name as keyof typeof WRITERS];
    return path === undefined ? [] : { path, render };
  });
  // A mistyped folder should not cost a whole run.
  for (const { path } of files) writing(path, () => accessSync(dirname(path), constants.W_OK));

  // The first Ctrl-C leaves time to cancel the tasks that are running.
  const interruption = new AbortController();
  process.once("SIGINT", () => interruption.abort());
  const grid = flags.output === "text" ? new GridPrinter() : undefined;
  const options = {
    readOnly,
    taskId,
    text,
    slowText,
    extensions,
    policy: await policyIn(flags),
    credentials: credentialsIn(flags),
    timeout: flags.timeout === undefined ? undefined : timeoutOf(flags.timeout),
    signal: interruption.signal,
    onWire: debuggerFor(flags).onWire,
    onProgress(progress: Progress): void {
      if (progress.cases.length === 0) announce(progress);
      grid?.show(progress);
    },
  };
  const report = await withProgress("Checking", () => checkAgent(agentIn(flags, reference), options)).catch(
    (error: unknown) => {
      if (!interruption.signal.aborted) throw error;
      throw new A2AError("CANCELED", "The check was stopped, and no report was written.", {
        hint: "The agent has been asked to cancel the tasks that the check started.",
      });
    },
  );

  printResult(flags, report, () => printFindings(report));
  for (const { path, render } of files) {
    writing(path, () => writeFileSync(path, render(report)));
    remark("Wrote", path);
  }
  return report.ok ? EXIT.success : EXIT.failure;
}
