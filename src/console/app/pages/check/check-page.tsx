import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Progress, Report } from "../../../../check/report.ts";
import { plural } from "../../../../protocol/display.ts";
import type { Answers } from "../../../answers.ts";
import { formatDuration } from "../../format.ts";
import { useAction } from "../../hooks.ts";
import { follow } from "../../server.ts";
import { useSession } from "../../session.ts";
import { CredentialsButton } from "../../ui/credentials.tsx";
import { Findings } from "../../ui/findings.tsx";
import { PageHeader, Panel } from "../../ui/layout.tsx";
import { Busy, Empty, ProblemNote } from "../../ui/states.tsx";
import { Grid } from "./grid.tsx";

function Verdict({ report }: { report: Report }): VNode {
  const { ok, totals, durationMs, messagesSent, leftRunning, cardFindings } = report;
  const counts = `${totals.passed} passed, ${totals.failed} failed, ${plural(totals.warning, "warning")}, ${totals.untested} untested.`;
  return (
    <>
      <div class={ok ? "note good" : "note bad"} role="status">
        <div>
          <strong>{ok ? "The agent passed." : "The agent did not pass."}</strong>
          <p>
            {counts} It took {formatDuration(durationMs)} and {plural(messagesSent, "message")}.
          </p>
          {leftRunning.length > 0 && <p>These tasks could not be canceled: {leftRunning.join(", ")}</p>}
        </div>
      </div>
      {cardFindings.length > 0 && (
        <Panel title="The card">
          <Findings faults={cardFindings} />
        </Panel>
      )}
    </>
  );
}

function Running({ progress }: { progress: Progress | undefined }): VNode {
  return (
    <div class="panel padded stack tight">
      <Busy>{progress?.running ?? "Reading the card"}</Busy>
      <progress aria-label="Cases done" value={progress?.cases.length ?? 0} max={progress?.total ?? 1} />
    </div>
  );
}

export function CheckPage(): VNode {
  const { about, isGateway } = useSession();
  const [readOnly, setReadOnly] = useState(false);
  const [latest, setLatest] = useState<Answers["check"]>();
  const { run, stop, isBusy, problem } = useAction();
  const start = (): void => {
    setLatest(undefined);
    run((signal) => follow("check", { ...about, readOnly }, signal, setLatest));
  };
  const { report, progress } = latest ?? {};
  const known = report ?? progress;
  return (
    <>
      <PageHeader
        title="Check"
        note={`Does ${isGateway ? "the gateway's endpoint" : "the agent"} follow the protocol, and the same way on every binding?`}
      >
        <label class="row toggle">
          <input
            type="checkbox"
            checked={readOnly}
            onChange={(event) => setReadOnly(event.currentTarget.checked)}
          />
          Send no messages
        </label>
        <CredentialsButton />
        <button type="button" class={isBusy ? undefined : "primary"} onClick={isBusy ? stop : start}>
          {isBusy ? "Stop" : "Run check"}
        </button>
      </PageHeader>
      {problem && <ProblemNote problem={problem} />}
      {isBusy && !report && <Running progress={progress} />}
      {!isBusy && progress && !problem && <p class="note warn">The check was stopped before its end.</p>}
      {report && <Verdict report={report} />}
      {known && known.cases.length > 0 && <Grid interfaces={known.interfaces} cases={known.cases} />}
      {!known && !isBusy && !problem && (
        <div class="panel">
          <Empty icon="check" title="No check has run yet">
            It tries each case on each interface of the card, and compares the answers. Its messages are real,
            and the agent will act on them.
          </Empty>
        </div>
      )}
    </>
  );
}
