// prom-client builds and hashes a string of the labels at every count. These count with a few look-ups of
// strings that exist already, and meet prom-client only when they are scraped.
import type { Metric } from "prom-client";

interface Sample {
  readonly metricName?: string;
  readonly labels: Readonly<Record<string, string | number>>;
  readonly value: number;
}

interface Branch<Cell> {
  readonly next: Map<string, Branch<Cell>>;
  cell?: Cell;
}

/** One metric: a cell for each combination of its labels' values. */
abstract class Series<Label extends string, Cell> {
  readonly cells: { readonly labels: Readonly<Record<Label, string>>; readonly cell: Cell }[] = [];
  readonly name: string;
  private readonly help: string;
  private readonly labelNames: readonly Label[];
  private readonly root: Branch<Cell> = { next: new Map() };
  protected abstract readonly type: "counter" | "histogram";

  constructor(name: string, help: string, labelNames: readonly Label[]) {
    this.name = name;
    this.help = help;
    this.labelNames = labelNames;
  }

  /** A registry asks nothing of a metric but its name and `get`, though its types name four classes. */
  asMetric(): Metric {
    const { name, help, type } = this;
    const get = async (): Promise<object> => ({
      name,
      help,
      type,
      values: this.samples(),
      aggregator: "sum",
    });
    return { name, get } as unknown as Metric;
  }

  /** `values` are in the order of the labels' names. */
  protected cellFor(values: readonly string[]): Cell {
    let branch = this.root;
    for (const value of values) {
      let next = branch.next.get(value);
      if (next === undefined) {
        next = { next: new Map() };
        branch.next.set(value, next);
      }
      branch = next;
    }
    if (branch.cell === undefined) {
      branch.cell = this.emptyCell();
      const labels = Object.fromEntries(this.labelNames.map((name, at) => [name, values[at]]));
      this.cells.push({ labels: labels as Record<Label, string>, cell: branch.cell });
    }
    return branch.cell;
  }

  protected abstract emptyCell(): Cell;
  protected abstract samples(): Sample[];
}

export class Counter<Label extends string> extends Series<Label, { count: number }> {
  protected readonly type = "counter";

  add(...values: readonly string[]): void {
    this.cellFor(values).count++;
  }

  protected emptyCell(): { count: number } {
    return { count: 0 };
  }

  protected samples(): Sample[] {
    return this.cells.map(({ labels, cell }) => ({ labels, value: cell.count }));
  }
}

/** The buckets' upper bounds. One more bucket takes whatever is slower. */
export const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

interface Spread {
  /** Each duration is counted in one bucket only. */
  readonly buckets: number[];
  sum: number;
}

export class Durations<Label extends string> extends Series<Label, Spread> {
  protected readonly type = "histogram";

  add(seconds: number, ...values: readonly string[]): void {
    const cell = this.cellFor(values);
    let at = 0;
    while (at < SECONDS.length && seconds > (SECONDS[at] as number)) at++;
    (cell.buckets[at] as number)++;
    cell.sum += seconds;
  }

  protected emptyCell(): Spread {
    return { buckets: Array<number>(SECONDS.length + 1).fill(0), sum: 0 };
  }

  protected samples(): Sample[] {
    return this.cells.flatMap(({ labels, cell }) => {
      let count = 0;
      const buckets = cell.buckets.map((held, at) => {
        count += held;
        return {
          metricName: `${this.name}_bucket`,
          labels: { le: SECONDS[at] ?? "+Inf", ...labels },
          value: count,
        };
      });
      return [
        ...buckets,
        { metricName: `${this.name}_sum`, labels, value: cell.sum },
        { metricName: `${this.name}_count`, labels, value: count },
      ];
    });
  }
}
