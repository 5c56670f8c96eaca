import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { AuditRow } from "../../../answers.ts";
import { callerName, formatMoment } from "../../format.ts";
import { linkTo, type Query } from "../../route.ts";
import { useSession } from "../../session.ts";
import { Facts, Panel } from "../../ui/layout.tsx";
import { Judgements, OUTCOME_TONES, OutcomeBadge, outcomeName } from "./audit-record.tsx";
import { Listing } from "./listing.tsx";
import type { SearchKind } from "./search-bar.tsx";
import { taskQuery } from "./task-detail.tsx";

export const AUDIT_SEARCH: SearchKind = {
  fields: { taskId: "Task id", rule: "Rule", sha256: "SHA-256", caller: "Caller" },
  facet: "outcome",
  values: Object.fromEntries(Object.keys(OUTCOME_TONES).map((outcome) => [outcome, outcomeName(outcome)])),
};

function RecordDetail({ row }: { row: AuditRow }): VNode {
  const { agent } = useSession().about;
  const { at, owner, operation, binding, version, taskId, messageId, traceId, contract, rule, reason } = row;
  return (
    <Panel title="Record" note={<OutcomeBadge outcome={row.outcome} />}>
      <div class="padded stack">
        <Facts
          rows={{
            Time: new Date(at).toISOString(),
            Caller: callerName(owner),
            Call: `${operation} over ${binding} ${version}`,
            Error: reason && <code>{[reason, rule].filter(Boolean).join(" · ")}</code>,
            Task: taskId && (
              <a class="mono" href={linkTo("tasks", { agent, ...taskQuery(taskId, owner) })}>
                {taskId}
              </a>
            ),
            Message: messageId && <code>{messageId}</code>,
            Trace: traceId && <code>{traceId}</code>,
            Upstream: contract,
          }}
        />
        <Judgements row={row} />
      </div>
    </Panel>
  );
}

export function AuditList({ search }: { search: Query }): VNode {
  const [chosen, choose] = useState<AuditRow>();
  const rowOf = (row: AuditRow, at: number): VNode => (
    <tr key={at}>
      <td>
        <button
          type="button"
          class="cover"
          aria-current={row === chosen || (!chosen && at === 0)}
          tabIndex={at === 0 || row === chosen ? 0 : -1}
          onClick={() => choose(row)}
        >
          {formatMoment(row.at)}
        </button>
      </td>
      <td>
        <OutcomeBadge outcome={row.outcome} />
      </td>
      <td class="fill">
        <code class="clipped" title={row.rule}>
          {row.rule ?? row.reason}
        </code>
      </td>
      <td class="clipped caller">{callerName(row.owner)}</td>
    </tr>
  );
  return (
    <Listing
      name="audit"
      search={search}
      heads={["Time", "Outcome", "Rule", "Caller"]}
      nothing="Each message and each refused call is recorded here, with the verdict on every Part."
      rowOf={rowOf}
    >
      {([first]) => first && <RecordDetail key={JSON.stringify(chosen ?? first)} row={chosen ?? first} />}
    </Listing>
  );
}
