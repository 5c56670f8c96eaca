import { setImmediate as nextTurn } from "node:timers/promises";
import { afterEach, describe, expect, test, vi } from "vitest";
import { LOOK_EVERY_MS, Pace } from "../../src/server/access/pace.ts";
import { Intake } from "../../src/server/listener/intake.ts";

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
    expect(admitted(1, [2000, 4000, 8000, 8000, 100, 8000])).toEqual([2000, 4000, 1000, 1000, 100, 8000]);
  });

  test("is not limited by one long turn", () => {
    expect(admitted(1, [10, 5000, 5000, 1000])).toEqual([10, 5000, 5000, 1000]);
  });

  test("lets a few callers with heavy calls all in", () => {
    expect(admitted(500, [64, 64, 64, 64])).toEqual([64, 64, 64, 64]);
  });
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
    expect(await servedBy([crowded(200), crowded(60), crowded(60)])).toEqual([1, 1, 3]);
  });
});
