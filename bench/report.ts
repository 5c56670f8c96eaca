import { availableParallelism, cpus } from "node:os";
import type { Contender } from "./contenders.ts";
import type { Figures } from "./measure.ts";
import { WORKLOADS, type Workload } from "./workloads.ts";

export type Results = ReadonlyMap<Contender, Figures>;

/** A stream counts as linear while a chunk of a long one costs at most this many chunks of a short one. */
const LINEAR_WITHIN = 1.25;

export const { format: figure } = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
});

/** A Markdown table that also reads well in a terminal. */
function table(header: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = header.map((title, column) =>
    Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)),
  );
  const line = (cells: readonly string[]): string =>
    `| ${widths.map((width, column) => (cells[column] ?? "")[column ? "padStart" : "padEnd"](width)).join(" | ")} |`;
  return [header, widths.map((width) => "-".repeat(width)), ...rows].map(line).join("\n");
}

function costRatio(results: Results, dearer: Contender, cheaper: Contender): number {
  return (results.get(dearer)?.cpu ?? Number.NaN) / (results.get(cheaper)?.cpu ?? Number.NaN);
}

function times(ratio: number): string {
  return Number.isNaN(ratio) ? "" : `${figure(ratio)}x`;
}

function judge(ratio: number, met: boolean): [string, string] {
  if (Number.isNaN(ratio)) return ["", "not measured"];
  return [times(ratio), met ? "met" : "MISSED"];
}

function verdict({ target }: Workload, results: Results): string[] {
  if ("timesSdk" in target) {
    const ratio = costRatio(results, "sdk", "parley");
    return [`SDK / Parley >= ${target.timesSdk}x`, ...judge(ratio, ratio >= target.timesSdk)];
  }
  const ratio = costRatio(results, "parley", "floor");
  return [`Parley / floor <= ${target.timesFloor}x`, ...judge(ratio, ratio <= target.timesFloor)];
}

function linearity(all: ReadonlyMap<Workload, Results>): string[][] {
  const [short, long] = Object.values(WORKLOADS).flatMap((workload) => {
    const cpu = all.get(workload)?.get("parley")?.cpu;
    return cpu && workload.chunks ? [cpu / workload.chunks] : [];
  });
  if (!short || !long) return [];
  const ratio = long / short;
  return [["Cost of a chunk", `long / short <= ${LINEAR_WITHIN}x`, ...judge(ratio, ratio <= LINEAR_WITHIN)]];
}

export function describeMachine(): string {
  return `Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`;
}

export function describeResults(results: Results): string {
  return table(
    ["", "CPU µs/request", "over rounds", "requests/s", "p50 ms", "p99 ms", "peak MiB"],
    [...results].map(([contender, { cpu, cpuLow, cpuHigh, perSecond, p50Ms, p99Ms, peakMiB }]) => [
      contender,
      figure(cpu),
      `${figure(cpuLow)}-${figure(cpuHigh)}`,
      ...[perSecond, p50Ms, p99Ms, peakMiB].map((value) => figure(value)),
    ]),
  );
}

export function describeTargets(all: ReadonlyMap<Workload, Results>): string {
  return table(
    ["CPU per request", "Target", "Ratio", "", "Go / Parley", "Python / Parley"],
    [
      ...[...all].map(([workload, results]) => [
        workload.title,
        ...verdict(workload, results),
        times(costRatio(results, "go", "parley")),
        times(costRatio(results, "python", "parley")),
      ]),
      ...linearity(all),
    ],
  );
}
