import type { VNode } from "preact";
import { plural } from "../../../../protocol/display.ts";
import { linkTo } from "../../route.ts";
import { useSession } from "../../session.ts";
import { StateBadge } from "../../ui/badges.tsx";
import { JudgementView } from "../../ui/judgement.tsx";
import { ArtifactView, Pieces } from "../../ui/pieces.tsx";
import { Busy, ProblemNote } from "../../ui/states.tsx";
import type { Turn } from "./conversation.ts";

function Verdicts({ turn: { judgements, sent }, accepted }: { turn: Turn; accepted: boolean }): VNode {
  const nameAt = (path: string): string | undefined =>
    sent[Number(/^message\.parts\[(\d+)\]$/.exec(path)?.[1])]?.filename;
  return (
    <>
      {judgements
        .filter(({ verdict }) => verdict.accepted === accepted)
        .map((judgement, at) => (
          <JudgementView key={at} judgement={judgement} name={nameAt(judgement.verdict.path)} />
        ))}
    </>
  );
}

export function TurnView({ turn }: { turn: Turn }): VNode {
  const { about, isGateway } = useSession();
  const { agent } = about;
  const { sent, entries, judgements, over, status, problem, reading } = turn;
  const passed = judgements.filter(({ verdict }) => verdict.accepted).length;
  const rule = isGateway && judgements.find(({ verdict }) => !verdict.accepted)?.verdict.rule;
  return (
    <li class="turn">
      <div class="own">
        <Pieces pieces={sent} isOwn />
      </div>
      <div class="answer stack">
        {entries.map((entry, at) => {
          if (entry.type === "artifact") return <ArtifactView key={at} artifact={entry} />;
          return entry.type === "message" && <Pieces key={at} pieces={entry.pieces} />;
        })}
        {problem && <ProblemNote problem={problem} />}
        <Verdicts turn={turn} accepted={false} />
        <div class="row small outcome">
          {status && <StateBadge state={status.state} />}
          {reading && <Busy>{status ? "Streaming" : "Sending"}</Busy>}
          {over && <span class="muted">{over.label}</span>}
          {status && <a href={linkTo("tasks", { agent, task: status.taskId })}>Timeline</a>}
          {rule && <a href={linkTo("tasks", { agent, view: "audit", by: "rule", for: rule })}>Audit trail</a>}
          {passed > 0 && (
            <details class="passed">
              <summary class="muted">{plural(passed, "Part")} passed</summary>
              <Verdicts turn={turn} accepted />
            </details>
          )}
        </div>
      </div>
    </li>
  );
}
