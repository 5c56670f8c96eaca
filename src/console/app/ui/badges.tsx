import type { ComponentChildren, VNode } from "preact";
import { stateName } from "../../../protocol/display.ts";
import { isInterrupted, isTerminal, type TaskState } from "../../../protocol/model.ts";

export type Tone = "good" | "bad" | "warn" | "info" | "plain";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function toneOf(state: TaskState): Tone {
  if (state === "TASK_STATE_COMPLETED") return "good";
  if (state === "TASK_STATE_CANCELED") return "plain";
  if (isTerminal(state)) return "bad";
  return isInterrupted(state) ? "warn" : "info";
}

export function StateBadge({ state }: { state: TaskState }): VNode {
  return <Badge tone={toneOf(state)}>{stateName(state)}</Badge>;
}

export function Tags({ values }: { values: readonly string[] }): VNode {
  return (
    <span class="tags">
      {values.length === 0 && <span class="muted">none</span>}
      {values.map((value, at) => (
        <code key={at}>{value}</code>
      ))}
    </span>
  );
}
