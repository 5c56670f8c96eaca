import { collectDefaultMetrics, Gauge, Registry } from "prom-client";
import type { Verdict } from "../../parts/inspection.ts";
import { isRule } from "../../parts/rule-codes.ts";
import type { Load } from "../access/load.ts";
import type { Failure } from "./failure.ts";
import { Counter, Durations } from "./series.ts";

/** An upstream can name any rule it likes, and each label value is a series for good. It is counted by agent. */
const MOST_RULES = 200;

export interface CallLabels {
  readonly agent: string;
  readonly binding: string;
  readonly operation: string;
}

/** A host's counters. No label holds anything that a caller chose. */
export class Metrics {
  readonly registry = new Registry();
  private readonly rules = new Map<string, Set<string>>();
  readonly requests = this.counter("requests", "Calls, by how they ended.", [
    "agent",
    "binding",
    "operation",
    "outcome",
  ]);
  readonly refusals = this.counter("refusals", "Calls that broke a rule.", ["agent", "rule"]);
  private readonly verdicts = this.counter("part_verdicts", "Parts judged.", [
    "agent",
    "direction",
    "verdict",
    "rule",
  ]);
  private readonly negotiations = this.counter("negotiations", "Negotiation events.", ["agent", "outcome"]);
  private readonly deliveries = this.counter("push_deliveries", "Webhook attempts.", ["agent", "outcome"]);
  readonly durations = new Durations(
    "parley_request_duration_seconds",
    "From admission to the result, or to the end of the stream.",
    ["agent", "binding", "operation"],
  );

  constructor(load: Load) {
    this.registry.registerMetric(this.durations.asMetric());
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
    this.requests.add(agent, binding, operation, error?.reason ?? "OK");
    if (error?.rule) this.refusals.add(agent, this.ruleLabel(agent, error.rule));
    if (ms !== undefined) this.durations.add(ms / 1000, agent, binding, operation);
  }

  countVerdicts(agent: string, direction: "in" | "out", verdicts: readonly Verdict[]): void {
    for (const { accepted, rule = "" } of verdicts) {
      this.verdicts.add(agent, direction, accepted ? "accepted" : "refused", rule);
    }
  }

  countNegotiation(agent: string, outcome: string): void {
    this.negotiations.add(agent, outcome);
  }

  countDelivery(agent: string, outcome: string): void {
    this.deliveries.add(agent, outcome);
  }

  private ruleLabel(agent: string, rule: string): string {
    const known = this.rules.get(agent) ?? new Set();
    if (isRule(rule) || known.has(rule)) return rule;
    if (known.size >= MOST_RULES || !/^[\w.]{1,64}$/.test(rule)) return "other";
    this.rules.set(agent, known.add(rule));
    return rule;
  }

  private counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    const counter = new Counter(`parley_${name}_total`, help, labelNames);
    this.registry.registerMetric(counter.asMetric());
    return counter;
  }
}
