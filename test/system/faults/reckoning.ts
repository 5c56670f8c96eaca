// Holds what callers, agents and the webhook receiver saw against what the store has afterwards.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { isTerminal, type Task } from "../../../src/protocol/model.ts";
import type { Service, StreamItem } from "../../../src/protocol/operations.ts";
import { parseEvent } from "../../../src/tasks/task-log.ts";
import type { Cluster } from "./cluster.ts";
import { call, chunksOf, itemsOf, type Job } from "./job.ts";
import { SUBJECTS } from "./replica.ts";

/** For a dead replica's lease to run out, and for its tasks and webhooks to be dealt with. */
const SETTLING_MS = 60_000;

export type Reckoning = Awaited<ReturnType<typeof reckon>>;

export async function until(deadline: number, holds: () => boolean | Promise<boolean>): Promise<void> {
  while (!(await holds()) && Date.now() < deadline) await sleep(100);
}

/** Each thing that the caller was told is in the log, and its stream had no gap. */
function checkHeard({ heard }: Job, task: Task, log: StreamItem[]): void {
  const [first, ...later] = heard;
  const told = first.event.task as Task;
  assert.deepEqual(chunksOf(task).slice(0, chunksOf(told).length), chunksOf(told), "lost an answered chunk");
  if (isTerminal(told.status.state)) assert.deepEqual(task, told, "changed after it was answered");
  if (first.sequence === undefined) return;
  const eventsIn = (items: StreamItem[]) => items.map(({ sequence, event }) => ({ sequence, event }));
  assert.deepEqual(eventsIn(later), eventsIn(log.slice(first.sequence)), "streamed other than its log");
}

/** Only an agent in the process that died, and not declared resumable, may fail to finish. */
function checkResult(job: Job, task: Task): void {
  const chunks = chunksOf(task);
  if (job.order.subject === "plain" && task.status.state === "TASK_STATE_FAILED") {
    assert.deepEqual(task.status.message?.metadata?.error, {
      reason: "UNAVAILABLE",
      rule: "task.interrupted",
    });
    assert.deepEqual(chunks, job.expectedChunks.slice(0, chunks.length), "has the wrong chunks");
  } else {
    assert.equal(task.status.state, "TASK_STATE_COMPLETED", JSON.stringify(task.status));
    assert.deepEqual(chunks, job.expectedChunks, "has the wrong chunks");
  }
}

async function reckonJob(cluster: Cluster, service: Service, job: Job, deadline: number) {
  assert.deepEqual(job.errors, []);
  assert(job.isOver, "left its caller waiting");
  const id = job.taskId;
  if (id === undefined) return { unknown: 1 };
  assert(!job.isUnknown, "was acknowledged, and then said to be unknown");

  const read = () => service.getTask({ id }, call());
  await until(deadline, async () => isTerminal((await read()).status.state));
  const task = await read();
  assert(isTerminal(task.status.state), `is stuck in ${task.status.state}`);
  const log = await itemsOf(service.subscribeToTask({ id }, call({ "last-event-id": "0" })));
  checkHeard(job, task, log);
  checkResult(job, task);
  assert.deepEqual(await service.sendMessage(job.request, call()), { task }, "was not joined by a repeat");

  const pushed = ({ sequence }: StreamItem) => cluster.receiver.received.get(`${job.text} ${sequence}`);
  await until(deadline, () => log.every(pushed));
  for (const item of log) {
    assert.deepEqual(
      parseEvent(pushed(item) ?? assert.fail(`did not push event ${item.sequence}`)),
      item.event,
    );
  }
  const isCompleted = task.status.state === "TASK_STATE_COMPLETED";
  return {
    acknowledged: 1,
    [isCompleted ? "completed" : "interrupted"]: 1,
    streamed: job.heard.filter(({ sequence }) => sequence !== undefined).length,
    pushed: log.length,
  };
}

/** Gives figures for each subject, and a line for each promise that was broken. */
export async function reckon(cluster: Cluster, jobs: readonly Job[]) {
  const deadline = Date.now() + SETTLING_MS;
  const broken: string[] = [];
  const reckonSubject = async (subject: (typeof SUBJECTS)[number]) => {
    const service = await cluster.replicas[0].service(subject);
    const sums = {
      acknowledged: 0,
      completed: 0,
      interrupted: 0,
      resumed: 0,
      unknown: 0,
      streamed: 0,
      pushed: 0,
    };
    const own = jobs.filter(({ order }) => order.subject === subject);
    for (const job of own) {
      try {
        const counts = await reckonJob(cluster, service, job, deadline);
        const resumed = Number(cluster.entries("resumed", job.text).length > 0);
        assert(cluster.entries("run", job.text).length <= 1, "ran twice");
        assert(subject === "resumable" || !resumed, "was resumed");
        for (const [name, count] of Object.entries({ ...counts, resumed })) sums[name] += count;
      } catch (error) {
        broken.push(`${subject}, ${job.order.manner}, task ${job.taskId}: ${(error as Error).message}`);
      }
    }
    // Callers repeat until they are answered, so a task that none of them knows is a stray.
    const { totalSize } = await service.listTasks({ pageSize: 1 }, call());
    const known = own.filter(({ taskId }) => taskId).length;
    if (totalSize !== known)
      broken.push(`${subject} has ${totalSize} tasks, and its callers know of ${known}`);
    return [subject, sums] as const;
  };
  return { figures: Object.fromEntries(await Promise.all(SUBJECTS.map(reckonSubject))), broken };
}
