// Offers a server twice what it can do, and then half. Its agent computes, so that the load is cheaper to make than to serve.
import { setTimeout as sleep } from "node:timers/promises";
import { A2AError, type Client, connect } from "../../src/index.ts";
import { runRound } from "../load/round.ts";
import { peakMiB, quantile } from "../measure.ts";
import { CALL, messageOf } from "./support/calls.ts";
import { startTable } from "./support/findings.ts";
import { startAgent } from "./support/servers.ts";

const OVERLOAD_SECONDS = 20;
const RECOVERY_SECONDS = 5;

interface Tally {
  readonly latenciesMs: number[];
  /** Turned away with a time to retry. */
  shed: number;
  failed: number;
  seconds: number;
}

async function compute(client: Client): Promise<void> {
  const { task } = await client.raw.sendMessage(messageOf([{ text: "compute" }]), CALL);
  if (task?.status.state !== "TASK_STATE_COMPLETED") throw new Error("It did not complete");
}

/** Calls come at the rate given, however slowly they are answered. */
async function offer(client: Client, perSecond: number, seconds: number): Promise<Tally> {
  const tally: Tally = { latenciesMs: [], shed: 0, failed: 0, seconds };
  const started = performance.now();
  const calls: Promise<unknown>[] = [];
  while (calls.length < perSecond * seconds) {
    const due = started + (calls.length * 1000) / perSecond;
    while (due > performance.now()) await sleep(due - performance.now());
    calls.push(
      compute(client).then(
        () => tally.latenciesMs.push(performance.now() - due),
        (error) => {
          if (error instanceof A2AError && error.rule === "server.overloaded" && error.retryAfterMs)
            tally.shed++;
          else if (tally.failed++ === 0) console.error(error);
        },
      ),
    );
  }
  await Promise.all(calls);
  tally.seconds = (performance.now() - started) / 1000;
  return tally;
}

const note = startTable("Load", [
  "offered/s",
  "served/s",
  "calls shed",
  "failed",
  "p50 ms",
  "p99 ms",
  "peak MiB",
]);
for (const binding of ["JSONRPC", "GRPC"]) {
  await using server = await startAgent();
  await using client = await connect(server.url, { binding });
  const flatOut = await runRound(() => () => compute(client), { seconds: 4, inFlight: 32 });
  const capacity = (flatOut.latenciesMs.length * 1000) / flatOut.elapsedMs;
  for (const [share, duration] of [
    [2, OVERLOAD_SECONDS],
    [0.5, RECOVERY_SECONDS],
  ] as const) {
    const { latenciesMs, shed, failed, seconds } = await offer(client, capacity * share, duration);
    const waits = [quantile(latenciesMs, 0.5), quantile(latenciesMs, 0.99)] as const;
    const figures = [
      capacity * share,
      latenciesMs.length / seconds,
      shed,
      failed,
      ...waits,
      peakMiB(server.pid),
    ];
    const mustShed = share > 1;
    note(
      `${binding}, ${share}x for ${duration} s`,
      figures,
      failed === 0 && (mustShed ? shed > 0 : shed === 0),
    );
  }
}
