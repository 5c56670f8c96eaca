import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { BINDINGS } from "../../support/peer-basics.ts";
import type { Cluster } from "./cluster.ts";
import { Job, MANNERS } from "./job.ts";
import { SUBJECTS } from "./replica.ts";

const JOB_INTERVAL_MS = 40;
const MOST_AT_ONCE = 64;
const MOST_JOBS = 20_000;
/** For the callers that are still waiting when the load stops. */
const FINISHING_MS = 60_000;

/** Gives whole numbers below a bound, the same ones for the same seed (the Lehmer generator). */
export function seeded(seed: number) {
  let state = seed;
  const below = (bound: number) => {
    state = (state * 48_271) % 0x7fffffff;
    return state % bound;
  };
  return { below, pick: <T>(choices: readonly T[]) => choices[below(choices.length)] as T };
}

/** Sends to every subject, in every manner and on every binding. Each attempt goes to any replica. */
export function startLoad({ replicas, receiver }: Cluster, seed: number) {
  const { below, pick } = seeded(seed);
  const jobs: Job[] = [];
  const underWay = new Set<Promise<unknown>>();
  const abandon = new AbortController();
  setMaxListeners(0, abandon.signal);

  const timer = setInterval(() => {
    const isAnyUp = replicas.some(({ addresses }) => addresses);
    if (!isAnyUp || underWay.size >= MOST_AT_ONCE || jobs.length >= MOST_JOBS) return;
    const [subject, manner] = [pick(SUBJECTS), pick(MANNERS)];
    const job = new Job({
      subject,
      manner,
      chunks: 1 + below(6),
      delayMs: below(120),
      webhook: receiver.url,
    });
    const running = job
      .run(() => pick(replicas).service(subject, pick(BINDINGS)), abandon.signal)
      .then(() => underWay.delete(running));
    jobs.push(job);
    underWay.add(running);
  }, JOB_INTERVAL_MS);

  return {
    jobs,
    answered: () => jobs.filter(({ isOver }) => isOver).length,
    async stop(patienceMs = FINISHING_MS) {
      clearInterval(timer);
      await Promise.race([Promise.all(underWay), sleep(patienceMs, undefined, { ref: false })]);
      abandon.abort();
      await Promise.all(underWay);
    },
  };
}
