// Shows that the store's reads do not slow down as it grows, nor its appends as a log does.
// Usage: tsx bench/scale/stored-tasks.ts [tasks] [URL of an empty PostgreSQL database]
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openStore } from "../../src/store/open.ts";
import type { TaskHead, TaskQuery } from "../../src/store/store.ts";

const FEW = 10_000;
const CHUNKS = 100_000;
const PAGE = 50;
const TOGETHER = 250;
const SAMPLES = 1000;

const many = Number(process.argv[2] ?? 1_000_000);
const folder = mkdtempSync(join(tmpdir(), "parley-scale-"));
const store = await openStore(process.argv[3] ?? join(folder, "tasks.db"), { agent: "scale" });
const owner = { principal: "scale", tenant: "" };
const events = ["submitted", "working", "artifact", "completed"].map((name) => name.padEnd(100));
let stored = 0;

function headOf(index: number): TaskHead {
  const [id, contextId] = [index, Math.floor(index / 10)].map((n) => String(n).padStart(36, "0")) as [
    string,
    string,
  ];
  const state = index % 100 === 0 ? "TASK_STATE_FAILED" : "TASK_STATE_COMPLETED";
  return { id, contextId, state, statusAt: index, sequence: events.length, running: false };
}

async function fillTo(count: number): Promise<void> {
  while (stored < count) {
    const heads = Array.from({ length: Math.min(TOGETHER, count - stored) }, () => headOf(stored++));
    await Promise.all(heads.map((head) => store.commit(owner, { task: { mode: "create", head, events } })));
  }
}

async function list(query: Omit<TaskQuery, "limit">, total: number): Promise<void> {
  assert.equal((await store.listHeads(owner, { ...query, limit: PAGE })).total, total);
}

const READS: Record<string, (some: TaskHead) => Promise<void>> = {
  "get a task": async ({ id }) => {
    assert.equal((await store.readHead(owner, id))?.id, id);
    assert.equal((await store.readEvents(owner, id, 0)).length, events.length);
  },
  "list, first page": () => list({}, stored),
  "list, any page": (after) => list({ after }, stored),
  "list by state": () => list({ state: "TASK_STATE_FAILED" }, Math.ceil(stored / 100)),
  "list by context": ({ contextId }) => list({ contextId }, 10),
  "list the latest 1,000": () => list({ statusSince: stored - 1000 }, 1000),
};

async function medianMicros(step: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  while (times.length < SAMPLES) {
    const start = performance.now();
    await step();
    times.push(performance.now() - start);
  }
  return Math.round((times.sort((a, b) => a - b)[SAMPLES / 2] as number) * 1000);
}

async function timeReads(): Promise<number[]> {
  const medians: number[] = [];
  for (const read of Object.values(READS))
    medians.push(await medianMicros(() => read(headOf(randomInt(stored)))));
  return medians;
}

function report(name: string, small: number, large: number): void {
  console.log(`${name.padEnd(24)}${small} µs -> ${large} µs (${(large / small).toFixed(2)}x; target 2x)`);
}

async function timeChunks(): Promise<void> {
  const head = { ...headOf(stored), state: "TASK_STATE_WORKING", running: true } as const;
  let sequence = 0;
  const append = async (): Promise<void> => {
    const mode = sequence++ === 0 ? "create" : "append";
    assert(
      await store.commit(owner, {
        task: { mode, head: { ...head, sequence }, events: ["chunk".padEnd(200)] },
      }),
    );
  };
  const early = await medianMicros(append);
  while (sequence < CHUNKS) await Promise.all(Array.from({ length: TOGETHER }, append));
  console.log(`First chunks -> after ${CHUNKS}`);
  report("append and sync", early, await medianMicros(append));
}

try {
  await fillTo(FEW);
  await timeReads(); // Warms up.
  const small = await timeReads();
  await fillTo(many);
  const large = await timeReads();
  console.log(`${FEW} tasks -> ${many}`);
  for (const [index, name] of Object.keys(READS).entries())
    report(name, small[index] as number, large[index] as number);
  await timeChunks();
} finally {
  await store.close();
  rmSync(folder, { recursive: true });
}
