import { describe, expect, test, vi } from "vitest";
import { ann, create, DONE, head, type Place, record, WAITING, webhook, write } from "../fixtures.ts";

const patiently = { timeout: 20_000 };

/** For the stores that outlive a process and may be shared. */
export function describeSharing(place: Place) {
  describe("between processes", () => {
    test("work stays with a living holder, and passes to exactly one other when it goes", async () => {
      const open = place();
      const [first, second, third] = await Promise.all([open(), open(), open()]);
      await first.claimSend(ann, "key");
      await first.commit(ann, create("waiting", WAITING));
      await first.commit(ann, create("t", { note: "n" }, webhook("w")));
      await first.outbox.lease(9, []);
      expect(await first.adoptAbandoned(9)).toEqual([]);
      expect(await second.adoptAbandoned(9)).toEqual([]);
      expect(await second.claimSend(ann, "key")).toBe("pending");
      expect(await second.outbox.lease(9, [])).toEqual([]);
      expect(await second.commit(ann, { task: write("append", "t", 1, ["b"]) })).toBe(false);

      await first.close();
      const adopted = await Promise.all([second.adoptAbandoned(9), third.adoptAbandoned(9)]);
      expect(adopted.flat()).toEqual([{ owner: ann, head: head("t", 1, { note: "n" }) }]);
      const leased = await Promise.all([second.outbox.lease(9, []), third.outbox.lease(9, [])]);
      expect(leased.flat()).toMatchObject([{ taskId: "t", cursor: 0 }]);
      expect(await second.claimSend(ann, "key")).toEqual({ kind: "unknown" });
      const heir = adopted[0].length > 0 ? second : third;
      expect(await heir.commit(ann, { task: write("append", "t", 1, ["b"]) })).toBe(true);
    });

    test("a holder hears that another ended its task, and can write no more", async () => {
      const open = place();
      const [holder, other] = [await open(), await open()];
      await holder.commit(ann, create("t"));
      const seen = vi.fn();
      holder.onRemoteWrite(() => void holder.readHead(ann, "t").then(seen, () => {}));
      await other.commit(ann, { task: write("end", "t", 0, ["b"], DONE) });
      await vi.waitFor(() => expect(seen).toHaveBeenCalledWith(head("t", 2, DONE)), patiently);
      expect(await holder.commit(ann, { task: write("append", "t", 2, ["c"]) })).toBe(false);
    });

    test("races between them have one winner each, and the totals stay right", async () => {
      const open = place();
      const stores = [await open(), await open()];
      const ids = Array.from({ length: 40 }, (_, index) => `t${index}`);
      const wins = async (attempt: (store: (typeof stores)[0], id: string) => Promise<unknown>) => {
        const results = await Promise.all(stores.flatMap((store) => ids.map((id) => attempt(store, id))));
        return results.filter((result) => result === true || result === "claimed").length;
      };
      expect(await wins((store, id) => store.claimSend(ann, id))).toBe(40);
      expect(await wins((store, id) => store.commit(ann, create(id, WAITING)))).toBe(40);
      expect(await wins((store, id) => store.commit(ann, { task: write("take", id, 1, ["b"]) }))).toBe(40);
      expect(await wins((store, id) => store.commit(ann, { task: write("end", id, 0, ["c"], DONE) }))).toBe(
        40,
      );
      expect((await stores[0].listHeads(ann, { limit: 1 })).total).toBe(40);
      expect((await stores[1].listHeads(ann, { state: DONE.state, limit: 1 })).total).toBe(40);
    });

    test("agents in one database see nothing of each other", async () => {
      const open = place();
      const [first, other] = [await open(), await open({ agent: crypto.randomUUID() })];
      await first.commit(ann, { ...create("t", {}, webhook("w")), audit: record() });
      await first.commit(ann, create("done", DONE));
      await first.writeValue("k", "v");
      await first.close();
      expect(await other.readHead(ann, "t")).toBeUndefined();
      expect(await other.readValue("k")).toBeUndefined();
      expect(await other.adoptAbandoned(9)).toEqual([]);
      expect(await other.outbox.lease(9, [])).toEqual([]);
      expect((await other.searchTasks({ limit: 9 })).items).toEqual([]);
      expect([await other.deleteOwner(ann), await other.sweep(Date.now() + 1000)]).toEqual([0, 0]);
      expect((await (await open({ guest: true })).searchAudit({ limit: 9 })).items).toHaveLength(1);
    });

    test("a change that cannot be stored does not fail those committed with it", async () => {
      const store = await place()();
      const changes = [create("a"), { ...create("b"), audit: record({ at: 1n as never }) }, create("c")];
      const results = await Promise.allSettled(changes.map((change) => store.commit(ann, change)));
      expect(results).toMatchObject([{ value: true }, { reason: { reason: "INTERNAL" } }, { value: true }]);
      expect((await store.listHeads(ann, { limit: 9 })).total).toBe(2);
    });

    test("a task and a claim whose failed change is never sent again are let go", async () => {
      const store = await place()({ leaseMs: 300 });
      await store.claimSend(ann, "key");
      await store.commit(ann, create("t"));
      await store.commit(ann, create("retried"));
      const audit = record({ at: 1n as never });
      const send = { key: "key", outcome: { kind: "task", taskId: "t" } } as const;
      const retried = { task: write("append", "retried", 1, ["b"]) };
      await expect(store.commit(ann, { ...retried, audit })).rejects.toThrow();
      await store.commit(ann, retried);
      await expect(
        store.commit(ann, { task: write("append", "t", 1, ["b"]), send, audit }),
      ).rejects.toThrow();
      await expect.poll(() => store.claimSend(ann, "key"), patiently).toEqual({ kind: "unknown" });
      await expect.poll(() => store.adoptAbandoned(9), patiently).toMatchObject([{ head: { id: "t" } }]);
    });

    test("closing finishes the writes under way and refuses later ones", async () => {
      const open = place();
      const store = await open();
      const [stored] = await Promise.all([store.commit(ann, create("t", DONE)), store.close()]);
      expect(stored).toBe(true);
      await expect(store.commit(ann, create("late"))).rejects.toMatchObject({ rule: "store.failed" });
      expect(await (await open()).readHead(ann, "t")).toEqual(head("t", 1, DONE));
    });
  });
}
