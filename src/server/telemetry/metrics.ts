import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import type { Verdict } from "../../parts/inspection.ts";
import type { Load } from "../access/load.ts";
import type { Failure } from "./failure.ts";

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

/** An upstream can name any rule it likes, and each label value is a series for good. */
const MOST_RULES = 200;

export interface CallLabels {
  readonly agent: string;
  readonly binding: string;
  readonly operation: string;
}

/** A host's counters. No label holds anything that a caller chose. */
export class Metrics {
  readonly registry = new Registry();
  private readonly rules = new Set<string>();
  private readonly requests = this.counter("requests", "Calls, by how they ended.", [
    "agent",
    "binding",
    "operation",
    "outcome",
  ]);
  private readonly refusals = this.counter("refusals", "Calls that broke a rule.", ["agent", "rule"]);
  private readonly verdicts = this.counter("part_verdicts", "Parts judged.", [
    "agent",
    "direction",
    "verdict",
    "rule",
  ]);
  private readonly negotiations = this.counter("negotiations", "Negotiation events.", ["agent", "outcome"]);
  private readonly deliveries = this.counter("push_deliveries", "Webhook attempts.", ["agent", "outcome"]);
  private readonly durations = new Histogram({
    name: "parley_request_duration_seconds",
    help: "From admission to the result, or to the end of the stream.",
    labelNames: ["agent", "binding", "operation"],
    buckets: SECONDS,
    registers: [this.registry],
  });

  constructor(load: Load) {
    collectDefaultMetrics({ register: this.registry });
    new Gauge({
      name: "parley_calls_in_progress",
      help: "Calls and streams in progress.",
      registers: [this.registry],
      collect() {
        this.set(load.calls);
      },
    });
  }

  countCall(labels: CallLabels, error: Failure | undefined, ms?: number): void {
    const { agent, binding, operation } = labels;
    this.requests.inc({ agent, binding, operation, outcome: error?.reason ?? "OK" });
    if (error?.rule) this.refusals.inc({ agent, rule: this.ruleLabel(error.rule) });
    if (ms !== undefined) this.durations.observe({ agent, binding, operation }, ms / 1000);
  }

  countVerdicts(agent: string, direction: "in" | "out", verdicts: readonly Verdict[]): void {
    for (const { accepted, rule = "" } of verdicts) {
      this.verdicts.inc({
        agent,
        direction,
        verdict: accepted ? "accepted" : "refused",
        rule: this.ruleLabel(rule),
      });
    }
  }

  countNegotiation(agent: string, outcome: string): void {
    this.negotiations.inc({ agent, outcome });
  }

  countDelivery(agent: string, outcome: string): void {
    this.deliveries.inc({ agent, outcome });
  }

  private ruleLabel(rule: string): string {
    if (this.rules.size < MOST_RULES && /^[\w.]{0,64}$/.test(rule)) this.rules.add(rule);
    return this.rules.has(rule) ? rule : "other";
  }

  private counter(name: string, help: string, labelNames: string[]): Counter {
    return new Counter({ name: `parley_${name}_total`, help, labelNames, registers: [this.registry] });
  }
}
