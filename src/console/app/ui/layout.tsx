import { type ComponentChildren, Fragment, type TargetedKeyboardEvent, type VNode } from "preact";
import { Icon } from "./icon.tsx";

interface Titled {
  readonly title: ComponentChildren;
  readonly note?: ComponentChildren;
  readonly children?: ComponentChildren;
}

export function PageHeader({ title, note, children }: Titled): VNode {
  return (
    <header class="page-header">
      <div>
        <h1>{title}</h1>
        <p class="muted">{note}</p>
      </div>
      <div class="row">{children}</div>
    </header>
  );
}

export function Panel({ title, note, children }: Titled & { title: string }): VNode {
  return (
    <section class="panel" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {note && <div class="muted small">{note}</div>}
      </header>
      {children}
    </section>
  );
}

/** Names and values. A row whose value is missing is left out. */
export function Facts({ rows }: { rows: Readonly<Record<string, ComponentChildren>> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(rows).map(
        ([name, value]) =>
          value && (
            <Fragment key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}

const MOVES: Readonly<Record<string, readonly [rows: number, columns: number]>> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

function moveFocus(event: TargetedKeyboardEvent<HTMLTableElement>): void {
  const move = MOVES[event.key];
  if (!move || event.altKey) return;
  const rows = [...event.currentTarget.rows]
    .map((row) => [...row.querySelectorAll<HTMLElement>("a, button")])
    .filter((controls) => controls.length > 0);
  const from = event.target as HTMLElement;
  const row = rows.findIndex((controls) => controls.includes(from));
  rows[row + move[0]]?.[(rows[row]?.indexOf(from) ?? 0) + move[1]]?.focus();
  event.preventDefault();
}

/** The arrow keys move among its links and buttons, so only one of them need be a stop for Tab. */
export function Table({ heads, children }: { heads: readonly string[]; children: ComponentChildren }): VNode {
  return (
    <div class="scroller">
      <table onKeyDown={moveFocus}>
        <thead>
          <tr>
            {heads.map((head) => (
              <th key={head} scope="col">
                {head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Stat({ title, note, children }: Titled): VNode {
  return (
    <div class="stat panel">
      <span class="muted small">{title}</span>
      <strong>{children}</strong>
      {note && <span class="muted small">{note}</span>}
    </div>
  );
}

export function RefreshButton({ onClick }: { onClick(): void }): VNode {
  return (
    <button type="button" onClick={onClick}>
      <Icon name="refresh" />
      Refresh
    </button>
  );
}

interface SegmentsProps<Choice> {
  readonly label: string;
  readonly choices: readonly Choice[];
  readonly chosen: Choice;
  readonly onChoose: (choice: NoInfer<Choice>) => void;
}

export function Segments<Choice extends string>({
  label,
  choices,
  chosen,
  onChoose,
}: SegmentsProps<Choice>): VNode {
  return (
    <fieldset class="segments" aria-label={label}>
      {choices.map((choice) => (
        <button key={choice} type="button" aria-pressed={choice === chosen} onClick={() => onChoose(choice)}>
          {choice}
        </button>
      ))}
    </fieldset>
  );
}
