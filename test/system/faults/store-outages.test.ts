// A server process whose store stops taking writes, and then takes them again.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import type { Cluster } from "./cluster.ts";
import { call, Job } from "./job.ts";
import { reckon } from "./reckoning.ts";
import { SUBJECTS } from "./replica.ts";
import { clusterFor, PATIENTLY, streamFromAll } from "./scenario.ts";

/** Unlike a small file system, a limit on one process needs no privileges. */
function limitFiles({ replicas: [{ pid }] }: Cluster, bytes: number | "unlimited") {
  execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:`]);
}

const OUTAGES = [
  {
    name: "a disk that takes no more",
    store: "sqlite",
    begin: (cluster: Cluster) => limitFiles(cluster, 1),
    end: (cluster: Cluster) => limitFiles(cluster, "unlimited"),
  },
  {
    name: "a lost database",
    store: "postgres",
    begin: ({ postgres }: Cluster) => postgres?.stop("immediate"),
    end: ({ postgres }: Cluster) => postgres?.start(),
  },
] as const;

const REFUSED = { reason: "UNAVAILABLE", rule: "store.unavailable", retryAfterMs: 1000 };

test.for(OUTAGES)(
  "$name refuses new work, and holds running work until it is over",
  async (outage, context) => {
    const cluster = await clusterFor(context, outage.store);
    const [replica] = cluster.replicas;
    const readiness = async () => (await fetch(`${replica.addresses?.operatorUrl}/readyz`)).status;
    const running = await streamFromAll(cluster, replica, context.signal);
    await outage.begin(cluster);

    const order = { manner: "blocking", chunks: 1, delayMs: 0, webhook: cluster.receiver.url } as const;
    const refused = SUBJECTS.map((subject) => new Job({ ...order, subject }));
    for (const { order, request } of refused) {
      const service = await replica.service(order.subject);
      await expect(service.sendMessage(request, call())).rejects.toMatchObject(REFUSED);
      // An id typed by hand makes no claim of its own. Were its agent to run, the text would count twice below.
      const byHand = { message: { ...request.message, messageId: "1" } };
      await expect(service.sendMessage(byHand, call())).rejects.toMatchObject(REFUSED);
    }
    expect(await readiness()).toBe(503);

    await outage.end(cluster);
    await expect.poll(readiness, PATIENTLY).toBe(200);
    await Promise.all(
      refused.map((job) => job.run(() => replica.service(job.order.subject), context.signal)),
    );
    await running.ended;
    const { figures, broken } = await reckon(cluster, [...running.jobs, ...refused]);
    expect(broken).toEqual([]);
    for (const sums of Object.values(figures)) expect(sums).toMatchObject({ completed: 2, resumed: 0 });
  },
);
