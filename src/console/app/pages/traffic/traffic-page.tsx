import type { VNode } from "preact";
import type { Traffic, TrafficPoint } from "../../../answers.ts";
import { formatDuration, formatNumber } from "../../format.ts";
import { useAnswer, usePolling } from "../../hooks.ts";
import { linkTo } from "../../route.ts";
import { useSession } from "../../session.ts";
import { PageHeader, Panel, Stat } from "../../ui/layout.tsx";
import { Await, Empty } from "../../ui/states.tsx";
import { Chart, type Line } from "./chart.tsx";

const POLL_MS = 1000;
const [INDIGO, RED, TEAL, AMBER, PURPLE] = ["#6b72f0", "#e5565b", "#17a398", "#d9900f", "#b263d9"] as const;
const RULE_COLOURS = [RED, AMBER, PURPLE, TEAL, INDIGO];

function RuleTotals({ rules }: { rules: readonly [string, number][] }): VNode {
  const { agent } = useSession().about;
  return (
    <ul class="list">
      {rules.map(([rule, count]) => (
        <li key={rule} class="rule-total">
          <a class="mono clipped" href={linkTo("tasks", { agent, view: "audit", by: "rule", for: rule })}>
            {rule}
          </a>
          <progress value={count} max={rules[0]?.[1]} aria-hidden />
          <strong>{count.toLocaleString()}</strong>
        </li>
      ))}
    </ul>
  );
}

function Charts({ traffic: { points, totals } }: { traffic: Traffic }): VNode {
  const times = points.map(({ at }) => at);
  const line = (label: string, colour: string, of: (point: TrafficPoint) => number | null): Line => ({
    label,
    colour,
    values: points.map(of),
  });
  const rules = Object.entries(totals.refusals).sort(([, one], [, other]) => other - one);
  const refusals = rules
    .slice(0, RULE_COLOURS.length)
    .map(([rule], at) => line(rule, RULE_COLOURS[at] as string, (point) => point.refusals[rule] ?? 0));
  const rate = [line("All", INDIGO, ({ calls }) => calls), line("Failed", RED, ({ failures }) => failures)];
  const latency = [line("95th percentile", AMBER, ({ p95 }) => p95), line("Median", TEAL, ({ p50 }) => p50)];
  return (
    <>
      <div class="stats">
        <Stat title="Calls" note="Since the gateway started">
          {totals.calls.toLocaleString()}
        </Stat>
        <Stat
          title="Failed or refused"
          note={`${formatNumber((100 * totals.failures) / totals.calls)}% of calls`}
        >
          {totals.failures.toLocaleString()}
        </Stat>
        <Stat title="Median latency" note="A stream counts to its end">
          {formatDuration(totals.p50)}
        </Stat>
        <Stat title="95th percentile" note="Estimated from buckets">
          {formatDuration(totals.p95)}
        </Stat>
      </div>
      <div class="charts">
        <Panel title="Rate" note="Calls per second">
          <Chart title="Calls per second" times={times} lines={rate} format={formatNumber} />
        </Panel>
        <Panel title="Latency">
          <Chart title="Latency" times={times} lines={latency} format={formatDuration} />
        </Panel>
        <Panel title="Refusals" note="Per second, by rule">
          {rules.length > 0 ? (
            <Chart
              title="Refusals per second"
              times={times}
              lines={refusals}
              format={formatNumber}
              isStepped
            />
          ) : (
            <Empty icon="check" title="No call has broken a rule" />
          )}
        </Panel>
        {rules.length > 0 && (
          <Panel title="Rules broken" note="Since the gateway started">
            <RuleTotals rules={rules} />
          </Panel>
        )}
      </div>
    </>
  );
}

function LiveTraffic(): VNode {
  const { agent } = useSession().about;
  const traffic = useAnswer("traffic", { agent });
  usePolling(traffic, POLL_MS);
  return (
    <Await loaded={traffic}>
      {(known) =>
        known.totals.calls > 0 && known.points.length > 0 ? (
          <Charts traffic={known} />
        ) : (
          <div class="panel">
            <Empty icon="traffic" title="No calls yet">
              The charts begin with the first one. Send it from the{" "}
              <a href={linkTo("playground", { agent })}>Playground</a>.
            </Empty>
          </div>
        )
      }
    </Await>
  );
}

export function TrafficPage(): VNode {
  const { isGateway, url } = useSession();
  return (
    <>
      <PageHeader title="Traffic" note={isGateway && "The last five minutes in this process, live."} />
      {isGateway ? (
        <LiveTraffic />
      ) : (
        <div class="panel">
          <Empty icon="traffic" title="Only a gateway sees an agent's traffic">
            Put one in front of it with <code>parley gateway {url}</code>
          </Empty>
        </div>
      )}
    </>
  );
}
