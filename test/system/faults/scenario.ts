import { expect, type TestContext, vi } from "vitest";
import { type Cluster, type StoreKind, startCluster } from "./cluster.ts";
import { Job } from "./job.ts";
import { type Replica, SUBJECTS } from "./replica.ts";

export const PATIENTLY = { timeout: 60_000, interval: 50 };

export async function clusterFor({ onTestFinished }: TestContext, kind: StoreKind): Promise<Cluster> {
  const cluster = await startCluster(kind);
  onTestFinished(cluster.close);
  return cluster;
}

/** Has every subject stream a task of some seconds, and resolves once each is under way on `first`. */
export async function streamFromAll({ replicas, receiver }: Cluster, first: Replica, signal: AbortSignal) {
  // The tasks must start together, or one could end before another has begun.
  await Promise.all(SUBJECTS.map((subject) => first.service(subject)));
  const order = { manner: "streaming", chunks: 40, delayMs: 100, webhook: receiver.url } as const;
  const jobs = SUBJECTS.map((subject) => new Job({ ...order, subject }));
  const living = () => (first.addresses ? first : (replicas.at(-1) as Replica));
  const ended = Promise.all(jobs.map((job) => job.run(() => living().service(job.order.subject), signal)));
  const hasChunk = ({ heard }: Job) => heard.some(({ event }) => event.artifactUpdate);
  await vi.waitFor(() => expect(jobs.every(hasChunk)).toBe(true), PATIENTLY);
  return { jobs, ended };
}
