import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  ann,
  COMPLETED,
  create,
  DONE,
  head,
  type Place,
  record,
  strangers,
  WAITING,
  write,
} from "../fixtures.ts";

export function describeTasks(place: Place) {
  describe("tasks", () => {
    test("a log grows by appends until its task ends", async () => {
      const store = await place()();
      expect(await store.commit(ann, create("t", { note: "first" }))).toBe(true);
      expect(await store.readHead(ann, "t")).toEqual(head("t", 1, { note: "first" }));
      expect(await store.commit(ann, { task: write("append", "t", 1, ["b", "c"]) })).toBe(true);
      expect(await store.commit(ann, { task: write("append", "t", 3, [], DONE) })).toBe(true);
      expect(await store.readHead(ann, "t")).toEqual(head("t", 3, DONE));
      expect(await store.readEvents(ann, "t", 0)).toEqual(['{"task":1}', "b", "c"]);
      expect(await store.readEvents(ann, "t", 2)).toEqual(["c"]);
      expect(await store.readEvents(ann, "t", 3)).toEqual([]);
      for (const mode of ["create", "append", "take", "end"] as const) {
        expect(await store.commit(ann, { task: write(mode, "t", 3, ["late"]) })).toBe(false);
      }
    });

    test.each([
      ["append", 1, {}, true],
      ["append", 0, {}, false],
      ["append", 2, {}, false],
      ["append", 1, WAITING, false],
      ["take", 1, WAITING, true],
      ["take", 2, WAITING, false],
      ["end", 7, WAITING, true],
      ["create", 0, {}, false],
    ] as const)("%s after event %i of a task with %o succeeds: %s", async (mode, after, stored, succeeds) => {
      const store = await place()();
      await store.commit(ann, create("t", stored));
      expect(await store.commit(ann, { task: write(mode, "t", after, ["b"]) })).toBe(succeeds);
      expect((await store.readHead(ann, "t"))?.sequence).toBe(succeeds ? 2 : 1);
    });

    test("a conflict stores no part of its change", async () => {
      const store = await place()();
      await store.claimSend(ann, "key");
      const send = { key: "key", outcome: { kind: "task", taskId: "t" } } as const;
      const change = { task: write("append", "t", 0, ["a"]), send, issuedContext: "c", audit: record() };
      expect(await store.commit(ann, change)).toBe(false);
      expect(await store.claimSend(ann, "key")).toBe("pending");
      expect(await store.wasIssuedContext(ann, "c")).toBe(false);
      expect((await store.searchAudit({ limit: 9 })).items).toEqual([]);
    });

    test("the first terminal state wins a race", async () => {
      const store = await place()();
      await store.commit(ann, create("t"));
      const ends = ["x", "y", "z"].map((event) =>
        store.commit(ann, { task: write("end", "t", 0, [event], DONE) }),
      );
      expect(await Promise.all(ends)).toEqual([true, false, false]);
      expect(await store.readEvents(ann, "t", 1)).toEqual(["x"]);
    });

    test("nothing of one owner shows to another", async () => {
      const store = await place()();
      await store.claimSend(ann, "key");
      await store.commit(ann, { ...create("t"), issuedContext: "context" });
      await store.commit(ann, { issuedContext: "other" });
      for (const stranger of strangers) {
        expect(await store.readHead(stranger, "t")).toBeUndefined();
        expect(await store.readEvents(stranger, "t", 0)).toEqual([]);
        expect(await store.listHeads(stranger, { limit: 9 })).toEqual({ heads: [], total: 0 });
        expect(await store.wasIssuedContext(stranger, "context")).toBe(false);
        expect(await store.wasIssuedContext(stranger, "other")).toBe(false);
        expect(await store.claimSend(stranger, "key")).toBe("claimed");
        expect(await store.commit(stranger, { task: write("end", "t", 0, ["x"], DONE) })).toBe(false);
        expect(await store.deleteTask(stranger, "t")).toBe(false);
        expect(await store.commit(stranger, create("t"))).toBe(true);
      }
      expect(await store.wasIssuedContext(ann, "context")).toBe(true);
      expect(await store.wasIssuedContext(ann, "other")).toBe(true);
      expect(await store.wasIssuedContext(strangers[0], "context")).toBe(false);
    });

    test("names of any characters and length come back as they went in", async () => {
      const store = await place()();
      const names = [
        "",
        "a",
        "A",
        "a\0",
        "a\0b",
        "\ud800",
        "\ud801",
        "é",
        "e\u0301",
        "'%_\\?{now}",
        "x".repeat(1e5),
      ];
      for (const name of names) {
        const owner = { principal: name, tenant: name };
        const audit = record({ taskId: name, rule: name });
        expect(await store.claimSend(ann, name)).toBe("claimed");
        expect(await store.commit(ann, create(name))).toBe(true);
        await store.commit(owner, { ...create(name, { contextId: name, note: name }), audit });
        await store.writeValue(name, name);
      }
      for (const name of names) {
        const owner = { principal: name, tenant: name };
        const heads = [head(name, 1, { contextId: name, note: name })];
        expect(await store.listHeads(owner, { contextId: name, limit: 9 })).toEqual({ heads, total: 1 });
        expect(
          (await store.searchAudit({ ...owner, taskId: name, rule: name, limit: 9 })).items,
        ).toHaveLength(1);
        expect(await store.readValue(name)).toBe(name);
      }
    });

    test("a read stops with the event that passes its limit, however the log was written", async () => {
      const store = await place()();
      const size = fc.oneof(fc.integer({ min: 1, max: 30 }), fc.integer({ min: 1, max: 50_000 }));
      const commits = fc.array(fc.array(size, { maxLength: 6 }), { minLength: 1, maxLength: 5 });
      let run = 0;
      const property = fc.asyncProperty(
        commits,
        fc.nat(12),
        fc.nat(120_000),
        async (sizes, after, maxBytes) => {
          const id = `t${run++}`;
          const log: string[] = [];
          for (const [index, commit] of sizes.entries()) {
            const events = commit.map((length, offset) => String(log.length + offset).padEnd(length, "é"));
            await store.commit(ann, { task: write(index ? "append" : "create", id, log.length, events) });
            log.push(...events);
          }
          const expected = log
            .slice(after)
            .filter((_, index, rest) => rest.slice(0, index).join("").length <= maxBytes);
          expect(await store.readEvents(ann, id, after, maxBytes)).toEqual(expected);
        },
      );
      await fc.assert(property, { numRuns: 40 });
    });

    test("a limited read crosses many small commits", async () => {
      const store = await place()();
      await store.commit(ann, create("t"));
      const events = Array.from({ length: 600 }, (_, index) => String(index).padStart(4));
      await Promise.all(
        events.map((event, at) => store.commit(ann, { task: write("append", "t", at + 1, [event]) })),
      );
      expect(await store.readEvents(ann, "t", 1, 2000)).toEqual(events.slice(0, 501));
    });

    test.each([
      [{}, 30],
      [{ state: COMPLETED }, 10],
      [{ state: "TASK_STATE_WORKING" }, 20],
      [{ contextId: "c1" }, 15],
      [{ contextId: "c1", state: COMPLETED }, 5],
      [{ statusSince: 3 }, 12],
    ] as const)("pages of %o give each match once, newest first", async (filter, total) => {
      const store = await place()();
      for (let index = 0; index < 30; index++) {
        const facts = { contextId: `c${index % 2}`, statusAt: index % 5 };
        await store.commit(ann, create(`t${index}`, facts));
        if (index % 3 === 0)
          await store.commit(ann, { task: write("end", `t${index}`, 0, [], { ...facts, ...DONE }) });
      }
      const seen = [];
      for (let isLast = false; !isLast; ) {
        const page = await store.listHeads(ann, { ...filter, after: seen.at(-1), limit: 4 });
        expect(page.total).toBe(total);
        seen.push(...page.heads);
        isLast = page.heads.length < 4;
      }
      expect(new Set(seen.map(({ id }) => id)).size).toBe(total);
      expect(seen).toEqual(seen.toSorted((a, b) => b.statusAt - a.statusAt));
      expect(seen).toHaveLength(total);
    });
  });

  describe("sends", () => {
    test.each([{ kind: "task", taskId: "t" }, { kind: "message", json: "{}" }, { kind: "unknown" }] as const)(
      "a repeat waits for the first, then learns %o",
      async (outcome) => {
        const store = await place()();
        const claims = [store.claimSend(ann, "key"), store.claimSend(ann, "key")];
        expect(await Promise.all(claims)).toEqual(["claimed", "pending"]);
        await store.commit(ann, { send: { key: "key", outcome } });
        expect(await store.claimSend(ann, "key")).toEqual(outcome);
      },
    );

    test("a dropped claim can be made again", async () => {
      const store = await place()();
      await store.claimSend(ann, "key");
      await store.commit(ann, { send: { key: "key", outcome: undefined } });
      expect(await store.claimSend(ann, "key")).toBe("claimed");
    });
  });
}
