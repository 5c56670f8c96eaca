// Two server processes on one PostgreSQL database.
import { expect, test, vi } from "vitest";
import { call, itemsOf, Job } from "./job.ts";
import { startLoad } from "./load.ts";
import { reckon } from "./reckoning.ts";
import { SUBJECTS } from "./replica.ts";
import { clusterFor, PATIENTLY, streamFromAll } from "./scenario.ts";

const AFTER_A_TAKEOVER = {
  broken: [],
  figures: {
    plain: { interrupted: 1 },
    resumable: { completed: 1, resumed: 1 },
    "gateway-to-parley": { completed: 1 },
    "gateway-to-sdk": { completed: 1 },
  },
};

test("a task started on one replica is streamed and canceled from the other", async (context) => {
  const { replicas, entries } = await clusterFor(context, "postgres");
  for (const subject of ["plain", "resumable", "gateway-to-parley"] as const) {
    const [here, there] = await Promise.all(replicas.map((replica) => replica.service(subject)));
    // After its first chunk the agent writes nothing, so only the news of the cancel can stop it.
    const job = new Job({ subject, manner: "immediate", chunks: 2, delayMs: 600_000 });
    await job.run(async () => here);
    const id = job.taskId as string;
    const reading = itemsOf(await there.subscribeToTask({ id }, call({ "last-event-id": "0" })));

    const askedAt = Date.now();
    expect((await there.cancelTask({ id }, call())).status.state).toBe("TASK_STATE_CANCELED");
    const abort = await vi.waitUntil(() => entries("aborted", job.text)[0], PATIENTLY);
    await context.annotate(`${subject}: the agent saw the abort after ${abort.at - askedAt} ms`);
    const streamed = await reading;
    expect(streamed.at(-1)?.event.statusUpdate?.status.state).toBe("TASK_STATE_CANCELED");
    expect(streamed).toEqual(await itemsOf(here.subscribeToTask({ id }, call({ "last-event-id": "0" }))));
  }
});

test("repeats that race across replicas join one task", async (context) => {
  const { replicas, entries } = await clusterFor(context, "postgres");
  for (const subject of SUBJECTS) {
    const services = await Promise.all(replicas.map((replica) => replica.service(subject)));
    const { request, text } = new Job({ subject, manner: "blocking", chunks: 3, delayMs: 50 });
    const answers = await Promise.all(
      [...services, ...services].map((one) => one.sendMessage(request, call())),
    );
    expect(answers[0].task?.status.state).toBe("TASK_STATE_COMPLETED");
    expect(answers).toEqual(answers.map(() => answers[0]));
    await expect.poll(() => entries("run", text)).toHaveLength(1);
  }
});

// These two mostly wait for a lease to run out.
test.concurrent("a dead replica's tasks are taken over, and its readers resume by number", async (context) => {
  const cluster = await clusterFor(context, "postgres");
  const [doomed] = cluster.replicas;
  const { jobs, ended } = await streamFromAll(cluster, doomed, context.signal);
  await doomed.kill();
  await ended;
  await doomed.start();
  expect(await reckon(cluster, jobs)).toMatchObject(AFTER_A_TAKEOVER);
});

test.concurrent("a paused replica that wakes cannot write, and stops its agents", async (context) => {
  const cluster = await clusterFor(context, "postgres");
  const [sleeper, other] = cluster.replicas;
  const { jobs, ended } = await streamFromAll(cluster, sleeper, context.signal);
  const [plain, resumable] = jobs;
  sleeper.signal("SIGSTOP");
  await itemsOf((await other.service("plain")).subscribeToTask({ id: plain.taskId as string }, call()));
  await vi.waitUntil(() => cluster.entries("resumed", resumable.text).length, PATIENTLY);

  // The resumable task is now at work in both processes.
  sleeper.signal("SIGCONT");
  await vi.waitUntil(
    () => [plain, resumable].every(({ text }) => cluster.entries("aborted", text)[0]),
    PATIENTLY,
  );
  await ended;
  expect(await reckon(cluster, jobs)).toMatchObject(AFTER_A_TAKEOVER);
});

test("restarting PostgreSQL under load, cleanly or by a crash, costs no task", async (context) => {
  const cluster = await clusterFor(context, "postgres");
  const load = startLoad(cluster, 1);
  context.onTestFinished(() => load.stop(0));
  const carryOn = (answered = load.answered()) =>
    vi.waitUntil(() => load.answered() > answered + 30, PATIENTLY);
  for (const mode of ["fast", "immediate"] as const) {
    await carryOn();
    await cluster.postgres?.stop(mode);
    await cluster.postgres?.start();
  }
  await carryOn();
  await load.stop();
  const { figures, broken } = await reckon(cluster, load.jobs);
  await context.annotate(JSON.stringify(figures));
  expect(broken).toEqual([]);
  for (const sums of Object.values(figures))
    expect(sums).toMatchObject({ interrupted: 0, resumed: 0, unknown: 0 });
});
