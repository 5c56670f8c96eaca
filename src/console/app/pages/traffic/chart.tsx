import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { formatClock } from "../../format.ts";

const HEIGHT = 190;
const SHORTEST_SPAN_S = 60;
/** A canvas cannot follow the theme, so these are chosen to read on both. */
const INK = "#80879a";
const GRID = "#80879a26";
const FONT = "11px Inter, system-ui, sans-serif";

export interface Line {
  readonly label: string;
  readonly colour: string;
  readonly values: readonly (number | null)[];
}

interface ChartProps {
  readonly title: string;
  /** Epoch milliseconds. */
  readonly times: readonly number[];
  readonly lines: readonly Line[];
  /** For counts so small that a slope between them would mislead. */
  readonly isStepped?: boolean;
  format(value: number | null): string;
}

function optionsFor({ lines, format, isStepped }: ChartProps, width: number): uPlot.Options {
  const axis = { stroke: INK, font: FONT, ticks: { show: false }, grid: { stroke: GRID, width: 1 } };
  return {
    width,
    height: HEIGHT,
    padding: [12, 28, 0, 0],
    cursor: { y: false, drag: { x: false } },
    scales: {
      x: { range: (_, first, last) => [Math.min(first, last - SHORTEST_SPAN_S), last] },
      y: { range: (_, __, most) => [0, most > 0 ? most * 1.15 : 1] },
    },
    axes: [
      {
        ...axis,
        size: 28,
        space: 90,
        grid: { show: false },
        values: (_, at) => at.map((s) => formatClock(s * 1000)),
      },
      { ...axis, size: 64, space: 36, values: (_, ticks) => ticks.map(format) },
    ],
    series: [
      {},
      ...lines.map(
        ({ label, colour }): uPlot.Series => ({
          label,
          stroke: colour,
          fill: `${colour}1a`,
          width: 1.75,
          ...(isStepped && { paths: uPlot.paths.stepped?.({ align: -1 }) }),
          // A value with no neighbour has no line to show it.
          points: { show: false, size: 4, fill: colour, filter: lonePoints },
          value: (plot, value, series, at) =>
            format(at === null ? (plot.data[series]?.at(-1) ?? null) : value),
        }),
      ),
    ],
  };
}

function lonePoints({ data }: uPlot, series: number): number[] {
  const values = Array.from<number | null | undefined>(data[series] ?? []);
  return [...values.keys()].filter(
    (at) => values[at] != null && values[at - 1] == null && values[at + 1] == null,
  );
}

export function Chart(props: ChartProps): VNode {
  const { title, times, lines } = props;
  const frame = useRef<HTMLElement>(null);
  const plot = useRef<uPlot | undefined>(undefined);
  const data = [times.map((at) => at / 1000), ...lines.map(({ values }) => values)] as uPlot.AlignedData;

  useLayoutEffect(() => {
    const element = frame.current as HTMLElement;
    const made = new uPlot(optionsFor(props, element.clientWidth), data, element);
    const resizing = new ResizeObserver(() => made.setSize({ width: element.clientWidth, height: HEIGHT }));
    resizing.observe(element);
    plot.current = made;
    return () => {
      resizing.disconnect();
      made.destroy();
    };
  }, [lines.map(({ label }) => label).join()]);
  useLayoutEffect(() => plot.current?.setData(data), [times.at(-1)]);

  return <figure ref={frame} class="chart" aria-label={title} />;
}
