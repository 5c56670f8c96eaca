import { expect, test } from "vitest";
import { MemoryStore } from "../../src/store/memory/memory-store.ts";
import { ann, create, DONE, record, WAITING, webhook, write } from "./fixtures.ts";

const idsIn = async (store: MemoryStore) =>
  (await store.searchTasks({ limit: 99 })).items.map(({ head }) => head.id);

test("the oldest finished tasks make room, and those in use stay", async () => {
  const store = new MemoryStore({ tasks: 5, bytes: 1e6 });
  await store.commit(ann, create("running"));
  await store.commit(ann, create("waiting", WAITING));
  await store.commit(ann, create("undelivered", DONE, webhook("w")));
  for (const id of "abcd") await store.commit(ann, create(id, DONE));
  expect(await idsIn(store)).toEqual(["d", "c", "undelivered", "waiting", "running"]);
});

test("new work is refused while live tasks fill it, and taken again once one ends", async () => {
  const store = new MemoryStore({ tasks: 2, bytes: 1e6 });
  for (const id of "ab") await store.commit(ann, create(id));
  const full = { reason: "UNAVAILABLE", rule: "store.full" };
  await expect(store.commit(ann, create("c"))).rejects.toMatchObject(full);
  await expect(store.checkHealth()).rejects.toMatchObject(full);
  await store.commit(ann, { task: write("end", "a", 0, ["x"], DONE) });
  await store.commit(ann, create("c"));
  expect(await idsIn(store)).toEqual(["c", "b"]);
});

test("a task that outgrows the store is stopped, and can still end", async () => {
  const store = new MemoryStore({ tasks: 9, bytes: 1000 });
  await store.commit(ann, create("old", DONE));
  await store.commit(ann, create("t"));
  const chunk = "x".repeat(900);
  await store.commit(ann, { task: write("append", "t", 1, [chunk]) });
  expect(await idsIn(store)).toEqual(["t"]);
  const refusal = store.commit(ann, { task: write("append", "t", 2, [chunk]) });
  await expect(refusal).rejects.toMatchObject({ reason: "INTERNAL", rule: "store.full" });
  expect(await store.commit(ann, { task: write("end", "t", 0, [chunk], DONE) })).toBe(true);
});

test("a flood of refusals pushes out only other refusals", async () => {
  const store = new MemoryStore({ tasks: 9, bytes: 1e6 });
  await store.commit(ann, { audit: record() });
  for (let count = 0; count < 1000; count++)
    await store.commit(ann, { audit: record({ outcome: "refused" }) });
  const { items } = await store.searchAudit({ limit: 9999 });
  expect(items.length).toBeLessThan(100);
  expect(items.at(-1)?.record.outcome).toBe("accepted");
});
