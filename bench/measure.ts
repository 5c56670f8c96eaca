import { readFileSync } from "node:fs";
import type { Contender, Subject } from "./contenders.ts";
import type { Round } from "./load/round.ts";

/** Linux reports CPU time in hundredths of a second. */
const MICROSECONDS_PER_TICK = 10_000;

const WARM_UP_SECONDS = 2;

/** Go and Python compile nothing as they run, so they need little of it. */
const SHARE_OF_WARM_UP: Record<Contender, number> = { parley: 1, sdk: 1, floor: 1, go: 0.1, python: 0.05 };

export interface Schedule {
  readonly rounds: number;
  readonly seconds: number;
  readonly inFlight: number;
  readonly warmUpCalls: number;
  /** Scales the warm-up's time and calls. */
  readonly warmUp: number;
}

export interface Figures {
  /** Microseconds of CPU per request, on all threads: the median, lowest and highest round. */
  readonly cpu: number;
  readonly cpuLow: number;
  readonly cpuHigh: number;
  readonly perSecond: number;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly peakMiB: number;
}

export function cpuMicroseconds(pid: number): number {
  // The fields after the command's name begin with the third; user and system time are the 14th and 15th.
  const fields = readFileSync(`/proc/${pid}/stat`, "latin1").split(") ").at(-1)?.split(" ") ?? [];
  return (Number(fields[11]) + Number(fields[12])) * MICROSECONDS_PER_TICK;
}

export function peakMiB(pid: number): number {
  return Number(/VmHWM:\s*(\d+) kB/.exec(readFileSync(`/proc/${pid}/status`, "latin1"))?.[1]) / 1024;
}

export function quantile(values: readonly number[], share: number): number {
  return Float64Array.from(values).sort()[Math.round((values.length - 1) * share)] ?? Number.NaN;
}

/** One subject's rounds. Work that it puts off until after a round is charged to its next. */
class Meter {
  readonly #subject: Subject;
  readonly #rounds: (Round & { cpu: number })[] = [];
  #charged: number;

  constructor(subject: Subject) {
    this.#subject = subject;
    this.#charged = cpuMicroseconds(subject.pid);
  }

  async run(schedule: Schedule): Promise<void> {
    const round = await this.#subject.run(schedule);
    const used = cpuMicroseconds(this.#subject.pid);
    this.#rounds.push({ ...round, cpu: (used - this.#charged) / round.latenciesMs.length });
    this.#charged = used;
  }

  figures(): Figures {
    const cpu = this.#rounds.map((round) => round.cpu);
    const rates = this.#rounds.map(({ latenciesMs, elapsedMs }) => (latenciesMs.length * 1000) / elapsedMs);
    const latencies = this.#rounds.flatMap((round) => round.latenciesMs);
    return {
      cpu: quantile(cpu, 0.5),
      cpuLow: Math.min(...cpu),
      cpuHigh: Math.max(...cpu),
      perSecond: quantile(rates, 0.5),
      p50Ms: quantile(latencies, 0.5),
      p99Ms: quantile(latencies, 0.99),
      peakMiB: peakMiB(this.#subject.pid),
    };
  }
}

/** Subjects take turns, so that a change in the machine's speed falls on all of them. */
export async function measure(
  subjects: ReadonlyMap<Contender, Subject>,
  schedule: Schedule,
): Promise<Map<Contender, Figures>> {
  const meters: [Contender, Meter][] = [];
  for (const [contender, subject] of subjects) {
    const share = schedule.warmUp * SHARE_OF_WARM_UP[contender];
    await subject.run({
      ...schedule,
      seconds: WARM_UP_SECONDS * share,
      leastCalls: schedule.warmUpCalls * share,
    });
    meters.push([contender, new Meter(subject)]);
  }
  for (let round = 0; round < schedule.rounds; round++) {
    for (const [, meter] of meters) await meter.run(schedule);
  }
  return new Map(meters.map(([contender, meter]) => [contender, meter.figures()]));
}
