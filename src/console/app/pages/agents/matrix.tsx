import type { VNode } from "preact";
import type { MatrixRow } from "../../../../negotiation/contract.ts";
import { Icon } from "../../ui/icon.tsx";
import { Panel, Table } from "../../ui/layout.tsx";

const HEADS = ["Axis", "Candidate", "Offered", "Supported", "Allowed", "Chosen", "Reason"];

export function Matrix({ rows }: { rows: readonly MatrixRow[] }): VNode {
  return (
    <Panel title="Negotiation" note="What the agent offers, Parley supports and policy allows">
      <div class="matrix">
        <Table heads={HEADS}>
          {rows.map(({ axis, subject, offered, supported, allowed, chosen, reason }, at) => (
            <tr key={at}>
              <td class="muted">{axis !== rows[at - 1]?.axis && axis}</td>
              <td class={chosen ? "strong" : "muted"}>{subject}</td>
              {[offered, supported, allowed].map((holds, column) => (
                <td key={column} class={holds || !offered ? "muted" : "bad text"}>
                  <Icon name={holds ? "yes" : "no"} label={holds ? "yes" : "no"} />
                </td>
              ))}
              <td>
                <span class={chosen ? "mark good" : "muted"}>
                  <Icon name={chosen ? "yes" : "dash"} label={chosen ? "yes" : "no"} />
                </span>
              </td>
              <td>{reason}</td>
            </tr>
          ))}
        </Table>
      </div>
    </Panel>
  );
}
