// The Traffic page. It reads the counters that Prometheus reads, so it adds nothing to the cost of a call.
import type { Metrics } from "../server/telemetry/metrics.ts";
import { SECONDS } from "../server/telemetry/series.ts";
import type { Traffic, TrafficPoint } from "./answers.ts";

const STEP_MS = 2000;
/** Five minutes. */
const MOST_POINTS = 150;

/** One agent's counters at one moment. */
interface Reading {
  calls: number;
  failures: number;
  readonly buckets: number[];
  readonly refusals: Map<string, number>;
}

interface Moment {
  readonly at: number;
  /** Of the agents that were called since the moment before. */
  readonly changes: ReadonlyMap<string, Traffic["totals"]>;
}

function emptyReading(): Reading {
  return { calls: 0, failures: 0, buckets: [], refusals: new Map() };
}

const NOTHING = between(emptyReading(), emptyReading(), 1);

function read({ requests, durations, refusals }: Metrics): Map<string, Reading> {
  const readings = new Map<string, Reading>();
  const of = (agent: string): Reading => {
    if (!readings.has(agent)) readings.set(agent, emptyReading());
    return readings.get(agent) as Reading;
  };
  for (const { labels, cell } of requests.cells) {
    of(labels.agent).calls += cell.count;
    if (labels.outcome !== "OK") of(labels.agent).failures += cell.count;
  }
  for (const { labels, cell } of durations.cells) {
    const { buckets } = of(labels.agent);
    for (const [at, count] of cell.buckets.entries()) buckets[at] = (buckets[at] ?? 0) + count;
  }
  for (const { labels, cell } of refusals.cells) of(labels.agent).refusals.set(labels.rule, cell.count);
  return readings;
}

/** In milliseconds, taking the calls in a bucket to be spread evenly over it, as Prometheus does. */
export function quantile(buckets: readonly number[], share: number): number | null {
  let rank = share * buckets.reduce((sum, count) => sum + count, 0);
  for (const [at, count] of buckets.entries()) {
    if (count > 0 && rank <= count) {
      const lower = SECONDS[at - 1] ?? 0;
      return 1000 * (lower + ((SECONDS[at] ?? lower) - lower) * (rank / count));
    }
    rank -= count;
  }
  return null;
}

function between(before: Reading, after: Reading, seconds: number): Traffic["totals"] {
  const buckets = after.buckets.map((count, at) => count - (before.buckets[at] ?? 0));
  const refusals = [...after.refusals].map(([rule, count]): [string, number] => [
    rule,
    (count - (before.refusals.get(rule) ?? 0)) / seconds,
  ]);
  return {
    calls: (after.calls - before.calls) / seconds,
    failures: (after.failures - before.failures) / seconds,
    p50: quantile(buckets, 0.5),
    p95: quantile(buckets, 0.95),
    refusals: Object.fromEntries(refusals.filter(([, rate]) => rate > 0)),
  };
}

/** Keeps the last few minutes, so that the page opens on what led up to it. */
export class TrafficRecorder {
  private readonly metrics: Metrics;
  private readonly moments: Moment[] = [];
  private readonly timer = setInterval(() => this.record(), STEP_MS).unref();
  private last: { readonly at: number; readonly readings: ReadonlyMap<string, Reading> };

  constructor(metrics: Metrics) {
    this.metrics = metrics;
    this.last = { at: performance.now(), readings: read(metrics) };
  }

  trafficOf(agent: string): Traffic {
    const points = this.moments.map(
      ({ at, changes }): TrafficPoint => ({ at, ...(changes.get(agent) ?? NOTHING) }),
    );
    const now = read(this.metrics).get(agent);
    return { points, totals: now ? between(emptyReading(), now, 1) : NOTHING };
  }

  close(): void {
    clearInterval(this.timer);
  }

  private record(): void {
    const now = { at: performance.now(), readings: read(this.metrics) };
    const seconds = (now.at - this.last.at) / 1000;
    const changes = new Map<string, Traffic["totals"]>();
    for (const [agent, after] of now.readings) {
      const before = this.last.readings.get(agent) ?? emptyReading();
      if (after.calls > before.calls) changes.set(agent, between(before, after, seconds));
    }
    if (this.moments.push({ at: Date.now(), changes }) > MOST_POINTS) this.moments.shift();
    this.last = now;
  }
}
