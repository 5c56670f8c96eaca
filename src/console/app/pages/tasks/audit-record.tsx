import type { VNode } from "preact";
import type { AuditRow } from "../../../answers.ts";
import { Badge, type Tone } from "../../ui/badges.tsx";
import { JudgementView } from "../../ui/judgement.tsx";

export const OUTCOME_TONES: Readonly<Record<AuditRow["outcome"], Tone>> = {
  accepted: "good",
  repeated: "plain",
  refused: "bad",
  failed: "warn",
  output_refused: "bad",
};

export function outcomeName(outcome: string): string {
  return outcome.replace("_", " ");
}

export function OutcomeBadge({ outcome }: Pick<AuditRow, "outcome">): VNode {
  return <Badge tone={OUTCOME_TONES[outcome]}>{outcomeName(outcome)}</Badge>;
}

export function Judgements({ row }: { row: AuditRow }): VNode {
  return (
    <>
      {row.judgements.map((judgement, at) => (
        <JudgementView key={at} judgement={judgement} />
      ))}
    </>
  );
}
