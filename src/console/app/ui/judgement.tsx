import type { VNode } from "preact";
import { formatBytes } from "../../../protocol/display.ts";
import type { Judgement } from "../../answers.ts";
import { Badge } from "./badges.tsx";
import { Icon } from "./icon.tsx";
import { Facts } from "./layout.tsx";

const MARKS = {
  passed: { icon: "yes", tone: "good" },
  refused: { icon: "no", tone: "bad" },
  skipped: { icon: "dash", tone: "plain" },
} as const;

/** One Part's path through the seven stages. A refused Part is open from the start. */
export function JudgementView({
  judgement,
  name,
}: {
  judgement: Judgement;
  name?: string | undefined;
}): VNode {
  const { path, accepted, stage, rule, mediaType, detectedType, size, sha256 } = judgement.verdict;
  const labels = [mediaType, size === undefined ? undefined : formatBytes(size)].filter(Boolean);
  return (
    <details class="judgement" open={!accepted}>
      <summary>
        <code>{name ?? path}</code>
        <span class="muted small grow">{labels.join(" · ")}</span>
        <Badge tone={accepted ? "good" : "bad"}>{accepted ? "accepted" : `refused at ${stage}`}</Badge>
      </summary>
      <ol class="stages" aria-label="Stages">
        {judgement.stages.map(({ stage: step, outcome, detail }) => (
          <li key={step} class={MARKS[outcome].tone}>
            <span class="mark">
              <Icon name={MARKS[outcome].icon} label={outcome} />
            </span>
            <strong>{step}</strong>
            <span class="muted">{outcome === "refused" ? "refused" : detail}</span>
          </li>
        ))}
      </ol>
      <Facts
        rows={{
          Rule: rule && <code class="bad text">{rule}</code>,
          "Looks like": detectedType && <code>{detectedType}</code>,
          "SHA-256": sha256 && <code class="hash">{sha256}</code>,
        }}
      />
    </details>
  );
}
