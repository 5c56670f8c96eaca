import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { Owner } from "../../../../protocol/caller.ts";
import type { Requests } from "../../../requests.ts";
import { formatMoment } from "../../format.ts";
import { useAction, useAnswer, useRevision } from "../../hooks.ts";
import type { Query } from "../../route.ts";
import { follow } from "../../server.ts";
import { useSession } from "../../session.ts";
import { type Entry, Transcript } from "../../transcript.ts";
import { StateBadge, toneOf } from "../../ui/badges.tsx";
import { Facts, Panel } from "../../ui/layout.tsx";
import { ArtifactView, Pieces } from "../../ui/pieces.tsx";
import { Await, Busy, ProblemNote } from "../../ui/states.tsx";
import { Judgements, OutcomeBadge } from "./audit-record.tsx";

type Which = Pick<Requests["timeline"], "taskId" | "caller" | "tenant">;

/** The members of the address that open a task. Two callers' tasks may share an id. */
export function taskQuery(task: string, owner: Owner | undefined): Query {
  return { task, caller: owner && (owner.principal || "anonymous"), tenant: owner?.tenant };
}

/** A status that says nothing new. */
function isRepeat(last: Entry | undefined, next: Entry): boolean {
  return last?.type === "status" && next.type === "status" && last.status.state === next.status.state;
}

function Happening({ entry }: { entry: Entry }): VNode {
  if (entry.type === "artifact") {
    return (
      <li>
        <ArtifactView artifact={entry} />
      </li>
    );
  }
  if (entry.type === "message") {
    return (
      <li>
        <span class="eyebrow">{entry.role === "ROLE_USER" ? "Caller" : "Agent"}</span>
        <Pieces pieces={entry.pieces} />
      </li>
    );
  }
  const { state, timestamp } = entry.status;
  return (
    <li class={`row state ${toneOf(state)}`}>
      <StateBadge state={state} />
      {timestamp && (
        <time class="muted small" dateTime={timestamp} title={timestamp}>
          {formatMoment(Date.parse(timestamp))}
        </time>
      )}
    </li>
  );
}

function Timeline({ which }: { which: Which }): VNode {
  const { about } = useSession();
  const [, revise] = useRevision();
  const { run, isBusy, problem } = useAction();
  const read = useMemo(() => ({ entries: [] as Entry[], cutAfter: 0 }), [about.credentials]);
  useEffect(() => {
    const transcript = new Transcript();
    run((signal) =>
      follow("timeline", { ...about, ...which }, signal, ({ step, cutAfter = 0 }) => {
        const entry = step && transcript.add(step);
        if (entry && !isRepeat(read.entries.at(-1), entry)) read.entries.push(entry);
        read.cutAfter = cutAfter;
        revise();
      }),
    );
  }, [read]);

  const status = read.entries.findLast((entry) => entry.type === "status")?.status;
  return (
    <Panel title="Timeline" note={status && <StateBadge state={status.state} />}>
      <div class="padded stack">
        <Facts
          rows={{
            Task: <code>{which.taskId}</code>,
            Context: status?.contextId && <code>{status.contextId}</code>,
          }}
        />
        <ol class="timeline">
          {read.entries.map((entry, at) => (
            <Happening key={at} entry={entry} />
          ))}
        </ol>
        {read.cutAfter > 0 && (
          <p class="note warn">
            Only the first {read.cutAfter} events fit here, so the last artifact may be incomplete.
          </p>
        )}
        {isBusy && <Busy>Loading…</Busy>}
        {problem && <ProblemNote problem={problem} />}
      </div>
    </Panel>
  );
}

function Verdicts({ which }: { which: Which }): VNode {
  const audit = useAnswer("audit", { ...useSession().about, ...which });
  return (
    <Panel
      title="Verdicts"
      note={audit.value?.next ? "On the latest messages" : "On each message of the task"}
    >
      <Await loaded={audit}>
        {({ rows }) => (
          <ul class="list">
            {rows.length === 0 && <li class="muted">The audit trail has nothing on this task.</li>}
            {rows.toReversed().map((row, at) => (
              <li key={at} class="stack tight">
                <div class="row small">
                  <span class="muted grow">
                    {formatMoment(row.at)} · {row.operation} over {row.binding} {row.version}
                  </span>
                  {row.outcome !== "accepted" && <OutcomeBadge outcome={row.outcome} />}
                </div>
                <Judgements row={row} />
              </li>
            ))}
          </ul>
        )}
      </Await>
    </Panel>
  );
}

export function TaskDetail({ which }: { which: Which }): VNode {
  return (
    <div class="stack">
      <Timeline which={which} />
      {useSession().isGateway && <Verdicts which={which} />}
    </div>
  );
}
