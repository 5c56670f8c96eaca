import { describe, expect, test } from "vitest";
import type { AuditQuery } from "../../../src/store/search.ts";
import {
  ann,
  COMPLETED,
  create,
  DONE,
  type Place,
  record,
  strangers,
  WAITING,
  webhook,
  write,
} from "../fixtures.ts";

const [bob] = strangers;
const settled = { key: "key", outcome: { kind: "unknown" } } as const;

export function describeOperating(place: Place) {
  describe("searches", () => {
    test("audit records are found by task, caller, rule and hash, beside their task's present state", async () => {
      const store = await place()();
      const sha256 = "ab".repeat(32);
      const accepted = record({
        messageId: "1",
        taskId: "t",
        verdicts: [{ path: "p", accepted: true, sha256 }],
      });
      const verdicts = [{ path: "p", accepted: false, rule: "part.type" }];
      await store.commit(ann, { ...create("t"), audit: accepted });
      await store.commit(bob, { audit: record({ messageId: "2", outcome: "refused", verdicts }) });
      await store.commit(bob, {
        audit: record({ messageId: "3", outcome: "refused", rule: "part.typed", taskId: "t" }),
      });
      await store.commit(ann, { task: write("end", "t", 0, [], DONE) });
      const find = async (query: Partial<AuditQuery>) =>
        (await store.searchAudit({ ...query, limit: 9 })).items
          .map((entry) => entry.record.messageId)
          .join("");

      expect(await find({})).toBe("321");
      expect(await find({ principal: "bob" })).toBe("32");
      expect(await find({ principal: "bo" })).toBe("");
      expect(await find({ rule: "part.type" })).toBe("2");
      expect(await find({ sha256: sha256.toUpperCase() })).toBe("1");
      expect(await find({ outcome: "accepted" })).toBe("1");
      expect((await store.searchAudit({ taskId: "t", limit: 9 })).items).toMatchObject([
        { owner: bob, taskState: undefined },
        { owner: ann, record: accepted, taskState: COMPLETED },
      ]);
    });

    test("pages reach a rare match far back, and end with the last", async () => {
      const store = await place()();
      const ats = Array.from({ length: 2500 }, (_, at) => at);
      await Promise.all(ats.map((at) => store.commit(at % 1200 ? ann : bob, { audit: record({ at }) })));
      const first = await store.searchAudit({ principal: "bob", limit: 2 });
      const second = await store.searchAudit({ principal: "bob", limit: 1, cursor: first.next });
      expect([...first.items, ...second.items].map((entry) => entry.record.at)).toEqual([2400, 1200, 0]);
      expect(second.next).toBeUndefined();
      const all = await store.searchAudit({ limit: 9999 });
      expect(all.items.map((entry) => entry.record.at)).toEqual(ats.toReversed());
    });

    test("the record of a refusal is small whatever the request held", async () => {
      const store = await place()();
      const verdicts = Array.from({ length: 1000 }, (_, index) => ({
        path: `p${index}`,
        accepted: index !== 900,
      }));
      const long = "x".repeat(1e6);
      await store.commit(ann, {
        audit: record({ outcome: "refused", messageId: long, extensions: [long], verdicts }),
      });
      const [entry] = (await store.searchAudit({ limit: 1 })).items;
      expect(JSON.stringify(entry).length).toBeLessThan(2000);
      expect(entry.record.verdicts).toContainEqual(verdicts[900]);
    });

    test("tasks are listed across owners", async () => {
      const store = await place()();
      await store.commit(ann, create("a"));
      await store.commit(bob, create("b", { ...DONE, contextId: "c" }));
      const first = await store.searchTasks({ limit: 1 });
      expect(first.items).toMatchObject([{ owner: bob, head: { id: "b" } }]);
      expect(await store.searchTasks({ limit: 1, cursor: first.next })).toMatchObject({
        items: [{ owner: ann }],
      });
      for (const query of [
        { state: COMPLETED },
        { principal: "bob" },
        { taskId: "b" },
        { contextId: "c" },
      ] as const) {
        expect((await store.searchTasks({ ...query, limit: 9 })).items).toEqual(first.items);
      }
    });
  });

  test("values are written, agreed on and deleted", async () => {
    const store = await place()();
    expect(await Promise.all([store.ensureValue("k", "a"), store.ensureValue("k", "b")])).toEqual(["a", "a"]);
    await store.writeValue("k", "c");
    expect(await store.readValue("k")).toBe("c");
    await store.writeValue("k", undefined);
    expect(await store.readValue("k")).toBeUndefined();
    await expect(store.checkHealth()).resolves.toBeUndefined();
  });

  describe("deletion", () => {
    test("takes a task's events, webhooks and audit records with it", async () => {
      const store = await place()();
      for (const owner of [bob, ann]) {
        await store.commit(owner, { ...create("t", {}, webhook("w")), audit: record({ taskId: "t" }) });
      }
      expect(await store.deleteTask(ann, "t")).toBe(true);
      expect(await store.commit(ann, { task: write("append", "t", 1, ["b"]) })).toBe(false);
      expect(await store.listHeads(ann, { limit: 9 })).toEqual({ heads: [], total: 0 });
      expect((await store.searchAudit({ limit: 9 })).items).toMatchObject([{ owner: bob }]);
      expect(await store.outbox.lease(9, [])).toMatchObject([{ owner: bob }]);
      await store.commit(ann, { task: write("create", "t", 0, ["new"]) });
      expect(await store.readEvents(ann, "t", 0)).toEqual(["new"]);
    });

    test("of an owner leaves nothing of theirs and all of the others'", async () => {
      const store = await place()();
      for (const owner of [ann, bob, ann]) {
        await store.commit(owner, { send: settled, issuedContext: "c", audit: record() });
        await store.commit(owner, create("t"));
      }
      expect(await store.deleteOwner(ann)).toBe(1);
      expect((await store.searchTasks({ limit: 9 })).items).toMatchObject([{ owner: bob }]);
      expect((await store.searchAudit({ limit: 9 })).items).toMatchObject([{ owner: bob }]);
      expect([await store.wasIssuedContext(ann, "c"), await store.wasIssuedContext(bob, "c")]).toEqual([
        false,
        true,
      ]);
      expect([await store.claimSend(ann, "key"), await store.claimSend(bob, "key")]).toEqual([
        "claimed",
        settled.outcome,
      ]);
    });

    test("by age spares what is recent, running or undelivered", async () => {
      const store = await place()();
      await store.commit(ann, {
        ...create("done", DONE),
        send: settled,
        issuedContext: "c",
        audit: record(),
      });
      await store.commit(ann, create("waiting", WAITING));
      await store.commit(ann, create("running"));
      await store.commit(ann, create("undelivered", DONE, webhook("w")));
      expect(await store.sweep(Date.now() - 3_600_000)).toBe(0);
      expect((await store.searchAudit({ limit: 9 })).items).toHaveLength(1);
      expect(await store.sweep(Date.now() + 1000)).toBe(2);
      const { heads, total } = await store.listHeads(ann, { limit: 9 });
      expect([heads.map(({ id }) => id).sort(), total]).toEqual([["running", "undelivered"], 2]);
      expect((await store.searchAudit({ limit: 9 })).items).toEqual([]);
      expect(await store.wasIssuedContext(ann, "c")).toBe(false);
      expect(await store.claimSend(ann, "key")).toBe("claimed");
    });

    test("by age keeps a send for as long as its own task", async () => {
      const store = await place()();
      const send = { key: "key", outcome: { kind: "task", taskId: "a task" } } as const;
      await store.commit(ann, { ...create("a task"), send });
      await store.commit(bob, { ...create("a task", DONE), send });
      await store.sweep(Date.now() + 1000);
      expect(await store.claimSend(ann, "key")).toEqual(send.outcome);
      expect(await store.claimSend(bob, "key")).toBe("claimed");
    });

    test("happens by itself when retention is set", async () => {
      const store = await place()({ retention: 1 });
      await store.commit(ann, create("t", DONE));
      await expect.poll(() => store.readHead(ann, "t"), { timeout: 20_000 }).toBeUndefined();
    });
  });
}
