import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import type { Change, Store } from "../../../src/store/store.ts";
import { ann, create, DONE, openForTest, record, webhook, write } from "../../store/fixtures.ts";
import { logUpTo, startHolder } from "../../store/holder.ts";
import { type Postgres, query, startPostgres } from "../../support/postgres.ts";

const patiently = { timeout: 60_000 };
const unavailable = { reason: "UNAVAILABLE", rule: "store.unavailable" };

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.close());

/** A store behind a proxy that can break the connection around the COMMIT that follows some text. */
async function openBehindProxy(url: string) {
  let plan: { after: string; isDelivered: boolean; isArmed?: boolean } | undefined;
  const server = createServer({ noDelay: true }, (store) => {
    const database = connect({ host: "127.0.0.1", port: postgres.port, noDelay: true });
    for (const socket of [store, database]) socket.on("error", () => {});
    store.on("close", () => database.end());
    database.pipe(store);
    store.on("data", (bytes) => {
      if (plan && bytes.includes(plan.after)) plan.isArmed = true;
      if (!plan?.isArmed || !bytes.includes("COMMIT\0")) return void database.write(bytes);
      if (plan.isDelivered) database.write(bytes);
      plan = undefined;
      database.unpipe().resume();
      store.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const address = Object.assign(new URL(url), { port: (server.address() as AddressInfo).port });
  const cutCommit = (after: string, isDelivered = true) => {
    plan = { after, isDelivered };
  };
  return { store: await openForTest(address.href, { leaseMs: 2000 }), cutCommit };
}

async function commitEventually(store: Store, change: Change): Promise<boolean> {
  for (;;) {
    try {
      return await store.commit(ann, change);
    } catch (error) {
      expect(error).toMatchObject(unavailable);
      await sleep(20);
    }
  }
}

test.each([true, false])(
  "a change whose answer was lost is stored once (COMMIT arrived: %s)",
  async (arrived) => {
    const { store, cutCommit } = await openBehindProxy(await postgres.createDatabase());
    const changes = [
      { task: write("create", "t", 0, ["cut 1"]), audit: record() },
      { task: write("append", "t", 1, ["cut 2"]) },
      { audit: record({ messageId: "cut" }) },
      { task: write("end", "t", 0, ["cut 3"], DONE) },
    ];
    for (const change of changes) {
      cutCommit("cut", arrived);
      await expect(store.commit(ann, change)).rejects.toMatchObject(unavailable);
      expect(await commitEventually(store, structuredClone(change))).toBe(true);
    }
    expect(await store.readEvents(ann, "t", 0)).toEqual(["cut 1", "cut 2", "cut 3"]);
    expect((await store.searchAudit({ limit: 9 })).items).toHaveLength(2);
    expect(await store.commit(ann, changes[0])).toBe(false);
  },
);

test("what a replica came to hold without hearing so is given up", async () => {
  const url = await postgres.createDatabase();
  const [{ store, cutCommit }, other] = [await openBehindProxy(url), await openForTest(url)];
  cutCommit("parley_sends");
  await expect(store.claimSend(ann, "key")).rejects.toMatchObject(unavailable);
  await expect.poll(() => other.claimSend(ann, "key"), patiently).toBe("claimed");

  cutCommit("INSERT INTO parley_tasks");
  await expect(store.commit(ann, create("t", {}, webhook("w")))).rejects.toMatchObject(unavailable);
  cutCommit("UPDATE parley_tasks SET holder = $1");
  await vi.waitFor(() => expect(store.adoptAbandoned(9)).rejects.toMatchObject(unavailable), patiently);
  await expect.poll(() => other.adoptAbandoned(9), patiently).toHaveLength(1);

  cutCommit("UPDATE parley_webhooks SET holder = $1");
  await expect(store.outbox.lease(9, [])).rejects.toMatchObject(unavailable);
  await expect.poll(() => other.outbox.lease(9, []), patiently).toHaveLength(1);
});

test("a paused replica loses its work, and cannot write when it wakes", async () => {
  const url = await postgres.createDatabase();
  const [holder, store] = await Promise.all([startHolder(url, "1000"), openForTest(url)]);
  holder.child.kill("SIGSTOP");
  const sequence = await vi.waitFor(async () => (await store.adoptAbandoned(9))[0].head.sequence, patiently);
  expect(await store.claimSend(ann, "key")).toEqual({ kind: "unknown" });
  expect(await store.outbox.lease(9, [])).toHaveLength(1);
  holder.child.kill("SIGCONT");
  await expect.poll(() => holder.lines.at(-1), patiently).toBe("fenced");
  expect(holder.acknowledged()).toBeLessThanOrEqual(sequence);
  expect(await store.readEvents(ann, "t", 0)).toEqual(logUpTo(sequence));
});

test("a crash of the database under load loses nothing, doubles nothing and moves no task", async () => {
  const url = await postgres.createDatabase();
  const leaseMs = 2000;
  const replicas = [await openForTest(url, { leaseMs }), await openForTest(url, { leaseMs })];
  const onNews = vi.fn();
  replicas[0].onRemoteWrite(onNews);
  let [appended, target] = [0, Number.POSITIVE_INFINITY];
  const writers = Array.from({ length: 16 }, async (_, index) => {
    const log: string[] = [];
    for (; appended < target; appended++) {
      const task = write(log.length ? "append" : "create", `t${index}`, log.length, [String(log.length)]);
      expect(await commitEventually(replicas[index % 2], { task })).toBe(true);
      log.push(...task.events);
    }
    return log;
  });
  await expect.poll(() => appended, patiently).toBeGreaterThan(200);
  await postgres.stop("immediate");
  await expect(replicas[0].checkHealth()).rejects.toMatchObject(unavailable);
  await expect(replicas[0].readHead(ann, "t0")).rejects.toMatchObject(unavailable);
  await sleep(leaseMs);
  onNews.mockClear();
  await postgres.start();
  expect(await Promise.all(replicas.map((replica) => replica.adoptAbandoned(99)))).toEqual([[], []]);
  target = appended + 200;
  for (const [index, log] of (await Promise.all(writers)).entries()) {
    expect(await replicas[0].readEvents(ann, `t${index}`, 0)).toEqual(log);
  }
  await replicas[1].commit(ann, { task: write("end", "t0", 0, [], DONE) });
  await vi.waitFor(() => expect(onNews).toHaveBeenCalledWith(ann, "t0"), patiently);
  expect(onNews).toHaveBeenCalledWith(undefined, undefined);
});

test("replicas that start together migrate once, and refuse a newer format", async () => {
  const url = await postgres.createDatabase();
  await Promise.all(["a", "a", "b", "c"].map((agent) => openForTest(url, { agent })));
  await query(url, "INSERT INTO parley_format VALUES (99)");
  await expect(openForTest(url)).rejects.toThrow("The store is in format 99");
});

test("a database that is not there is named, and the password is not", async () => {
  const opening = openForTest(`postgres://parley:hunter2@127.0.0.1:${postgres.port}/missing`);
  await expect(opening).rejects.toThrow(/^The store cannot be opened: database "missing" does not exist\.$/);
});
