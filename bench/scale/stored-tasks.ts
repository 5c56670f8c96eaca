// Whether reads slow down as a SQLite store grows, at the store and for a caller.
// The stores take 2 GB. Its argument is a folder to keep them in for the next run.
import assert from "node:assert/strict";
import { randomInt } from "node:crypto";
import { createReadStream } from "node:fs";
import { join } from "node:path";
import { finished } from "node:stream/promises";
import { type Client, connect, generateApiKey, hashApiKey } from "../../src/index.ts";
import { MiB } from "../../src/protocol/limits.ts";
import type { Store, TaskHead, TaskQuery } from "../../src/store/store.ts";
import { pageTokenAfter } from "../../src/tasks/listing.ts";
import { quantile } from "../measure.ts";
import { startTable } from "./support/findings.ts";
import { startAgent, temporaryFolder } from "./support/servers.ts";
import { FAILED_ONE_IN, headOf, OWNER, openFilled, TASKS_IN_CONTEXT } from "./support/stored.ts";

const FEW = 10_000;
const MANY = 1_000_000;
const PAGE = 50;
const LATEST = 1000;
const ROUNDS = 10;
const READS_IN_ROUND = 40;
const WITHIN = 2;

type Filter = Omit<TaskQuery, "limit">;

interface Reader {
  get(id: string): Promise<string | undefined>;
  count(filter: Filter): Promise<number>;
}

/** Each is given a random task, and the size of the store. */
const READS: Record<string, (reader: Reader, some: TaskHead, size: number) => Promise<void>> = {
  get: async (reader, { id }) => assert.equal(await reader.get(id), id),
  "list, first page": async (reader, _, size) => assert.equal(await reader.count({}), size),
  "list, any page": async (reader, after, size) => assert.equal(await reader.count({ after }), size),
  "list by state": async (reader, _, size) =>
    assert.equal(await reader.count({ state: "TASK_STATE_FAILED" }), Math.ceil(size / FAILED_ONE_IN)),
  "list by context": async (reader, { contextId }) =>
    assert.equal(await reader.count({ contextId }), TASKS_IN_CONTEXT),
  "list by time": async (reader, _, size) =>
    assert.equal(await reader.count({ statusSince: size - LATEST }), LATEST),
};

function atStore(store: Store): Reader {
  return {
    async get(id) {
      const head = await store.readHead(OWNER, id);
      assert.equal((await store.readEvents(OWNER, id, 0)).length, head?.sequence);
      return head?.id;
    },
    count: async (filter) => (await store.listHeads(OWNER, { ...filter, limit: PAGE })).total,
  };
}

function overTheWire(client: Client): Reader {
  return {
    get: async (id) => (await client.getTask({ id })).id,
    async count({ contextId, state, statusSince, after }) {
      const page = await client.listTasks({
        contextId,
        status: state,
        statusTimestampAfter: statusSince === undefined ? undefined : new Date(statusSince).toISOString(),
        pageToken: after && pageTokenAfter(after),
      });
      return page.totalSize;
    },
  };
}

/** The two stores take turns, so that a change in the machine's speed falls on both. */
async function compare(level: string, readers: readonly Reader[]): Promise<void> {
  // Some systems drop idle pages from their cache, and the figures would then be those of the disk.
  for (const size of sizes) await finished(createReadStream(fileOf(size), { highWaterMark: MiB }).resume());
  const note = startTable(`Median µs ${level}`, [...sizes.map((size) => `${size} tasks`), "ratio"]);
  for (const [name, read] of Object.entries(READS)) {
    const sides = readers.map((reader, at) => ({ reader, size: sizes[at] as number, times: [] as number[] }));
    for (let round = 0; round <= ROUNDS; round++) {
      for (const { reader, size, times } of sides) {
        for (let done = 0; done < READS_IN_ROUND; done++) {
          const start = performance.now();
          await read(reader, headOf(randomInt(size)), size);
          if (round > 0) times.push((performance.now() - start) * 1000);
        }
      }
    }
    const [few, many] = sides.map(({ times }) => quantile(times, 0.5)) as [number, number];
    note(name, [few, many, many / few], many <= few * WITHIN);
  }
}

const sizes = [FEW, MANY];
using folder = temporaryFolder();
const fileOf = (size: number): string => join(process.argv[3] ?? folder.path, `${size}.db`);

const stores = await Promise.all(sizes.map((size) => openFilled(fileOf(size), size)));
await compare("at the store", stores.map(atStore));
for (const store of stores) await store.close();

const apiKey = generateApiKey();
const auth = { apiKeys: [{ name: "scale", sha256: hashApiKey(apiKey) }] };
await using small = await startAgent({ auth, store: fileOf(FEW) });
await using large = await startAgent({ auth, store: fileOf(MANY) });
const clients = await Promise.all([small, large].map(({ url }) => connect(url, { credentials: { apiKey } })));
await compare("for a caller", clients.map(overTheWire));
