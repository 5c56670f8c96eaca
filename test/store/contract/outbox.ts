import { describe, expect, test, vi } from "vitest";
import { WEBHOOKS_PER_TASK } from "../../../src/store/outbox.ts";
import { ann, create, DONE, type Place, strangers, webhook, write } from "../fixtures.ts";

export function describeOutbox(place: Place) {
  describe("outbox", () => {
    test("a webhook is due exactly while it is behind its log and not leased", async () => {
      const store = await place()();
      const { outbox } = store;
      const onDue = vi.fn();
      outbox.onDue(onDue);
      await store.commit(ann, create("plain"));
      expect(onDue).not.toHaveBeenCalled();
      await store.commit(ann, create("t", {}, webhook("w")));
      expect(onDue).toHaveBeenCalled();

      const [first, ...others] = await outbox.lease(9, []);
      expect([first, others]).toMatchObject([
        { owner: ann, taskId: "t", webhookId: "w", cursor: 0, failures: 0 },
        [],
      ]);
      await store.commit(ann, { task: write("append", "t", 1, ["b"]) });
      expect(await outbox.lease(9, [])).toEqual([]);
      await outbox.release(first, { cursor: 1, failures: 2 }, 0);
      const [second] = await outbox.lease(9, []);
      expect(second).toMatchObject({ cursor: 1, failures: 2 });
      await outbox.release(second, { cursor: 2, failures: 0 }, 0);
      expect(await outbox.lease(9, [])).toEqual([]);
      await store.commit(ann, { task: write("end", "t", 0, ["c"], DONE) });
      expect(await outbox.lease(9, [])).toMatchObject([{ cursor: 2 }]);
    });

    test("new events do not cut a backoff short, and a replaced config does", async () => {
      const store = await place()();
      await store.commit(ann, create("t", {}, webhook("w")));
      const [delivery] = await store.outbox.lease(9, []);
      await store.outbox.release(delivery, { cursor: 0, failures: 5 }, Date.now() + 3_600_000);
      await store.commit(ann, { task: write("append", "t", 1, ["b"]) });
      expect(await store.outbox.lease(9, [])).toEqual([]);
      await store.outbox.put(ann, "t", webhook("w", "https://hooks.example/fixed"));
      expect(await store.outbox.lease(9, [])).toMatchObject([{ cursor: 0, failures: 0 }]);
    });

    test("a webhook added later starts at the end of the log", async () => {
      const store = await place()();
      await store.commit(ann, create("t"));
      expect(await store.outbox.put(ann, "t", webhook("w"))).toBe("stored");
      expect(await store.outbox.lease(9, [])).toEqual([]);
      await store.commit(ann, { task: { ...write("end", "t", 0, ["b"], DONE), webhook: webhook("inline") } });
      expect(await store.outbox.lease(9, [])).toMatchObject([{ cursor: 1 }, { cursor: 1 }]);
    });

    test("leases keep to their limit and pass over busy lanes", async () => {
      const store = await place()();
      for (const [index, host] of ["slow", "slow", "fine"].entries()) {
        await store.commit(ann, create(`t${index}`, {}, webhook("w", `https://${host}.example/${index}`)));
      }
      const first = await store.outbox.lease(1, []);
      expect(first).toHaveLength(1);
      expect(await store.outbox.lease(9, [first[0].lane])).toMatchObject([{ taskId: "t2" }]);
    });

    test("the lease of a deleted webhook cannot move its successor", async () => {
      const store = await place()();
      await store.commit(ann, create("t", {}, webhook("w")));
      const [stale] = await store.outbox.lease(9, []);
      await store.outbox.delete(ann, "t", "w");
      await store.commit(ann, create("u", {}, webhook("w")));
      const [current] = await store.outbox.lease(9, []);
      await store.outbox.release(stale, { cursor: 1, failures: 0 }, 0);
      await store.outbox.release(current, current, 0);
      expect(await store.outbox.lease(9, [])).toMatchObject([{ taskId: "u", cursor: 0 }]);
    });

    test("webhooks are bounded in number and belong to their task's owner", async () => {
      const store = await place()();
      const { outbox } = store;
      await store.commit(ann, create("t"));
      expect(await outbox.list(ann, "t")).toEqual([]);
      const webhooks = Array.from({ length: WEBHOOKS_PER_TASK + 1 }, (_, index) => webhook(`\0${index}`));
      const results = await Promise.all(webhooks.map((each) => outbox.put(ann, "t", each)));
      expect(results.indexOf("no_room")).toBe(WEBHOOKS_PER_TASK);
      expect(await outbox.put(ann, "t", webhooks[1])).toBe("stored");
      for (const stranger of strangers) {
        expect(await outbox.list(stranger, "t")).toBeUndefined();
        expect(await outbox.put(stranger, "t", webhooks[1])).toBe("no_task");
        expect(await outbox.delete(stranger, "t", "\u00001")).toBe(false);
      }
      expect(await outbox.delete(ann, "t", "\u00000")).toBe(true);
      expect(await outbox.delete(ann, "t", "\u00000")).toBe(true);
      expect(await outbox.list(ann, "t")).toEqual(webhooks.slice(1, -1));
    });
  });
}
