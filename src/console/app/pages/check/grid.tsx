import { Fragment, type VNode } from "preact";
import { useState } from "preact/hooks";
import { ABSENT } from "../../../../check/formats/wording.ts";
import type { CaseReport, Report, Result, Status } from "../../../../check/report.ts";
import { Badge, type Tone } from "../../ui/badges.tsx";
import { Icon, type IconName } from "../../ui/icon.tsx";
import { Facts, Panel, Table } from "../../ui/layout.tsx";
import { Empty } from "../../ui/states.tsx";

const MARKS: Readonly<Record<Status, { icon: IconName; tone: Tone }>> = {
  passed: { icon: "yes", tone: "good" },
  failed: { icon: "no", tone: "bad" },
  warning: { icon: "warning", tone: "warn" },
  untested: { icon: "dash", tone: "plain" },
};

interface Cell {
  readonly test: CaseReport;
  readonly result: Result;
  readonly label: string;
}

function Differences({ cell: { result, label } }: { cell: Cell }): VNode {
  return (
    <>
      {result.differences?.map(({ path, expected = ABSENT, actual = ABSENT }, at) => (
        <div key={at} class="difference">
          <code>{path}</code>
          <div class="good">
            <span class="small">{result.reference ?? "Expected"}</span>
            <pre>{expected}</pre>
          </div>
          <div class="bad">
            <span class="small">{label}</span>
            <pre>{actual}</pre>
          </div>
        </div>
      ))}
    </>
  );
}

function CellDetail({ cell }: { cell: Cell }): VNode {
  const { test, result, label } = cell;
  return (
    <div class="padded stack">
      <strong>{test.title}</strong>
      {result.message && <p class="prose">{result.message}</p>}
      <Differences cell={cell} />
      <Facts
        rows={{
          Interface: label,
          Case: <code>{test.id}</code>,
          Specification: `Section ${test.section}`,
          Hash: result.hash && <code>{result.hash}</code>,
        }}
      />
    </div>
  );
}

/** Cases by interfaces. Until a cell is chosen, the first that needs a look is open. */
export function Grid({ interfaces, cases }: Pick<Report, "interfaces" | "cases">): VNode {
  const [chosen, choose] = useState<string>();
  const labels = interfaces.map(({ label }) => label);
  const rows = cases.map((test) =>
    test.results.map((result, at): Cell => ({ test, result, label: labels[at] ?? "" })),
  );
  const keyOf = ({ test, label }: Cell): string => `${test.id} ${label}`;
  const cells = rows.flat();
  const open =
    cells.find((cell) => keyOf(cell) === chosen) ??
    cells.find(({ result }) => result.status === "failed") ??
    cells.find(({ result }) => result.status === "warning");
  return (
    <div class="split">
      <section class="panel grid" aria-label="Cases">
        <Table heads={["Case", ...labels]}>
          {cases.map(({ id, group, title }, at) => (
            <Fragment key={id}>
              {group !== cases[at - 1]?.group && (
                <tr class="group">
                  <th colSpan={labels.length + 1} scope="colgroup">
                    {group}
                  </th>
                </tr>
              )}
              <tr>
                <td>{title}</td>
                {rows[at]?.map((cell) => (
                  <td key={cell.label}>
                    <button
                      type="button"
                      class={`mark ${MARKS[cell.result.status].tone}`}
                      aria-label={`${title}, ${cell.label}: ${cell.result.status}`}
                      aria-pressed={cell === open}
                      tabIndex={cell === (open ?? cells[0]) ? 0 : -1}
                      onClick={() => choose(keyOf(cell))}
                    >
                      <Icon name={MARKS[cell.result.status].icon} />
                    </button>
                  </td>
                ))}
              </tr>
            </Fragment>
          ))}
        </Table>
      </section>
      <div class="pinned" aria-live="polite">
        <Panel
          title="Result"
          note={open && <Badge tone={MARKS[open.result.status].tone}>{open.result.status}</Badge>}
        >
          {open ? (
            <CellDetail cell={open} />
          ) : (
            <Empty icon="search" title="Choose a cell">
              Its reason and its differences show here.
            </Empty>
          )}
        </Panel>
      </div>
    </div>
  );
}
