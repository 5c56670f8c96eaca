import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { Load } from "../../src/server/access/load.ts";
import { LOOK_EVERY_MS, Pace } from "../../src/server/access/pace.ts";
import { Intake } from "../../src/server/listener/intake.ts";
import { openStore } from "../../src/store/open.ts";

afterEach(() => void vi.restoreAllMocks());

describe("the pace of calls", () => {
  const LIMIT_MS = 1000 - LOOK_EVERY_MS;

  /** How many of the calls offered in each period begin, when each takes `costMs` of the event loop. */
  function admitted(costMs: number, offers: number[]) {
    const pace = new Pace();
    return offers.map((offered) => {
      let begun = 0;
      for (; begun < offered && !pace.isSpent; begun++) pace.count();
      pace.look(Math.max(0, begun * costMs - LOOK_EVERY_MS), LIMIT_MS);
      return begun;
    });
  }

  test("under lasting overload is what fits in the time allowed, and is free again afterwards", () => {
    const calm = Array(6).fill(100);
    expect(admitted(1, [2000, 0, 4000, 0, 8000, 8000])).toEqual([2000, 0, 4000, 0, 1000, 1000]);
    expect(admitted(1, [2000, 4000, 8000, ...calm, 8000])).toEqual([2000, 4000, 1000, ...calm, 8000]);
  });

  test("is not limited by one long turn", () => {
    expect(admitted(1, [10, 5000, 5000, 1000])).toEqual([10, 5000, 5000, 1000]);
  });

  test("lets a few callers with heavy calls all in", () => {
    expect(admitted(500, [64, 64, 64, 64])).toEqual([64, 64, 64, 64]);
  });
});

test("calls are shed while a store's queue of writes is both long and old", async () => {
  const folder = mkdtempSync(join(tmpdir(), "parley-overload-"));
  const store = await openStore(join(folder, "tasks.db"), { agent: "busy" });
  const load = new Load({ connections: 1, calls: 1, eventLoopDelay: 2000 });
  onTestFinished(async () => {
    load.close();
    await store.close();
    rmSync(folder, { recursive: true });
  });
  const check = () => load.checkBacklog(store.backlogMs());
  const writes = [store.checkHealth()];
  vi.spyOn(performance, "now").mockReturnValue(performance.now() + 3000);
  expect(check).not.toThrow();
  writes.push(...Array.from({ length: 300 }, () => store.checkHealth()));
  expect(check).toThrow(expect.objectContaining({ rule: "server.overloaded", retryAfterMs: 1000 }));
  await Promise.all(writes);
  expect(check).not.toThrow();
});

describe("the intake", () => {
  /** What has been served by the end of each turn. Each turn brings a request, and perhaps a connection. */
  async function servedBy(turns: { ms: number; connects: boolean }[]) {
    let now = 0;
    vi.spyOn(performance, "now").mockImplementation(() => now);
    const served: number[] = [];
    const intake = new Intake<number>((request) => served.push(request));
    const totals = [];
    for (const [at, { ms, connects }] of turns.entries()) {
      if (connects) intake.noteConnection();
      intake.pass(at);
      now += ms;
      await nextTurn();
      totals.push(served.length);
    }
    expect(served).toEqual([...turns.keys()]);
    return totals;
  }

  const crowded = (ms: number) => ({ ms, connects: true });
  const calm = (ms: number) => ({ ms, connects: false });

  test("holds nothing while connections do not queue", async () => {
    expect(await servedBy([crowded(1), calm(500), crowded(1), calm(500)])).toEqual([1, 2, 3, 4]);
  });

  test("holds requests until a standing queue of connections is empty", async () => {
    expect(await servedBy([crowded(60), crowded(60), crowded(1), crowded(1), calm(1)])).toEqual([
      1, 2, 2, 2, 5,
    ]);
  });

  test("lets requests go in time, even if connections never stop", async () => {
    expect(await servedBy([crowded(200), crowded(600), crowded(600)])).toEqual([1, 1, 3]);
  });
});
