import type { VNode } from "preact";
import type { Finding } from "../../../negotiation/card/findings.ts";
import { Badge } from "./badges.tsx";

interface FindingsProps {
  readonly repairs?: readonly Finding[];
  readonly faults: readonly Finding[];
}

export function Findings({ repairs = [], faults }: FindingsProps): VNode {
  return (
    <ul class="list">
      {[...repairs, ...faults].map(({ severity, field, message, rule }, at) => (
        <li key={at} class="finding">
          {at < repairs.length ? (
            <Badge tone="info">repaired</Badge>
          ) : (
            <Badge tone={severity === "error" ? "bad" : "warn"}>{severity}</Badge>
          )}
          <p>
            <code>{field}</code> {message} <span class="muted small">{rule}</span>
          </p>
        </li>
      ))}
    </ul>
  );
}
