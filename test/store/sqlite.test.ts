import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { expect, onTestFinished, test } from "vitest";
import { defaultStoreFile, findStoredAgents, openStore } from "../../src/store/open.ts";
import { EXPENDABLE_RECORDS } from "../../src/store/sql/audit-trail.ts";
import { row } from "../../src/store/sql/program.ts";
import { FORMAT } from "../../src/store/sql/schema.ts";
import { SqlStore } from "../../src/store/sql/sql-store.ts";
import { SqliteDatabase } from "../../src/store/sqlite/sqlite-database.ts";
import { ann, create, DONE, openForTest, record, temporaryFile, write } from "./fixtures.ts";
import { logUpTo, startHolder } from "./holder.ts";

async function openWithDatabase() {
  const database = new SqliteDatabase(temporaryFile(), false);
  const store = await SqlStore.open(database, { agent: "agent" });
  onTestFinished(() => store.close());
  return { store, ask: (sql: string) => Object.values(database.read(row<object>(sql)) ?? {})[0] };
}

test("the folder and every file in it are private", async () => {
  const file = temporaryFile();
  await openForTest(file);
  const folder = dirname(file);
  expect(statSync(folder).mode & 0o777).toBe(0o700);
  expect(readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual(
    Array(4).fill(0o600),
  );
});

test("every commit is synced to a write-ahead log", async () => {
  const { ask } = await openWithDatabase();
  expect([ask("PRAGMA journal_mode"), ask("PRAGMA synchronous")]).toEqual(["wal", 2]);
});

test("after kill -9, all that was acknowledged is there and all that was held is free at once", async () => {
  const file = temporaryFile();
  const holder = await startHolder(file);
  const beside = await openForTest(file);
  expect(await beside.adoptAbandoned(9)).toEqual([]);
  expect(await beside.claimSend(ann, "key")).toBe("pending");
  await beside.close();
  await holder.kill();

  const store = await openForTest(file);
  const [{ head }] = await store.adoptAbandoned(9);
  expect(head.sequence).toBeGreaterThanOrEqual(holder.acknowledged());
  expect(await store.readEvents(ann, "t", 0)).toEqual(logUpTo(head.sequence));
  expect(await store.claimSend(ann, "key")).toEqual({ kind: "unknown" });
  expect(await store.outbox.lease(9, [])).toHaveLength(1);
  await store.close();
  expect(readdirSync(dirname(file)).join()).not.toContain("-process-");
});

test("when it is full it refuses what does not fit, goes on reading, and recovers", async () => {
  const { store, ask } = await openWithDatabase();
  await store.commit(ann, create("t"));
  ask(`PRAGMA max_page_count = ${ask("PRAGMA page_count")}`);
  const large = { task: write("append", "t", 1, ["x".repeat(100_000)]) };
  expect(
    await Promise.allSettled([store.commit(ann, large), store.commit(ann, create("small"))]),
  ).toMatchObject([{ reason: { reason: "UNAVAILABLE", rule: "store.full" } }, { value: true }]);
  expect(await store.readEvents(ann, "t", 0)).toHaveLength(1);
  await expect(store.checkHealth()).rejects.toMatchObject({ rule: "store.full" });
  ask("PRAGMA max_page_count = 1000000");
  expect(await store.commit(ann, large)).toBe(true);
  await expect(store.checkHealth()).resolves.toBeUndefined();
});

test("a flood of refusals pushes out only other refusals", async () => {
  const { store, ask } = await openWithDatabase();
  await store.commit(ann, { audit: record() });
  const change = { audit: record({ outcome: "refused" }) };
  await Promise.all(Array.from({ length: EXPENDABLE_RECORDS + 2001 }, () => store.commit(ann, change)));
  expect(ask("SELECT count(*) FROM parley_audit")).toBe(EXPENDABLE_RECORDS + 1);
  expect((await store.searchAudit({ outcome: "accepted", limit: 9 })).items).toHaveLength(1);
});

test("a deleted task's content is gone from the file", async () => {
  const file = temporaryFile();
  const store = await openForTest(file);
  await store.commit(ann, { task: write("create", "t", 0, ["confidential ".repeat(2000)], DONE) });
  await store.commit(ann, { task: write("create", "u", 0, ["still wanted"], DONE) });
  await store.deleteTask(ann, "t");
  await store.close();
  const texts = readdirSync(dirname(file)).map((name) => readFileSync(join(dirname(file), name), "latin1"));
  expect(texts.some((text) => text.includes("confidential"))).toBe(false);
  expect(readFileSync(file).includes("still wanted")).toBe(true);
});

test.each([false, true])("a newer format is refused (guest: %s)", async (guest) => {
  const file = temporaryFile();
  await (await openForTest(file)).close();
  const database = new DatabaseSync(file);
  database.exec(`INSERT INTO parley_format VALUES (${FORMAT + 1})`);
  database.close();
  await expect(openForTest(file, { guest })).rejects.toThrow(`The store is in format ${FORMAT + 1}`);
});

test("a file that is not a store is refused and left alone", async () => {
  const file = temporaryFile();
  mkdirSync(dirname(file));
  const text = "agents: []\n".repeat(100);
  writeFileSync(file, text);
  await expect(openForTest(file)).rejects.toMatchObject({
    reason: "INVALID_CONFIGURATION",
    message: expect.stringContaining("not a database"),
  });
  await expect(openForTest(dirname(file))).rejects.toMatchObject({ reason: "INVALID_CONFIGURATION" });
  expect(readFileSync(file, "utf8")).toBe(text);
});

test("a guest creates nothing, and finds the agents of a store that exists", async () => {
  const file = temporaryFile();
  await expect(findStoredAgents(file)).rejects.toThrow("There is no store at");
  expect(existsSync(dirname(file))).toBe(false);
  for (const agent of ["B/ü", "a"]) await openForTest(file, { agent });
  expect((await findStoredAgents(file)).map(({ agent }) => agent)).toEqual(["B/ü", "a"]);
});

test("another kind of URL is refused without showing its password", async () => {
  const opening = openStore("mysql://user:password@127.0.0.1/tasks", { agent: "agent" });
  await expect(opening).rejects.toThrow(/^A mysql:\/\/ URL is not a store\.$/);
});

test("each agent has a default file of its own inside .parley", () => {
  const files = ["echo", "Echo", "../echo", "回声", "回", "", "x".repeat(999)].map(defaultStoreFile);
  expect(files[0]).toBe(join(".parley", "echo.db"));
  expect(new Set(files).size).toBe(files.length);
  for (const file of files) expect(file).toMatch(/^\.parley.[a-z0-9_-]{1,60}\.db$/);
});
