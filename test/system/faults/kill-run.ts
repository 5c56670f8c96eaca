import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type StoreKind, startCluster } from "./cluster.ts";
import { seeded, startLoad } from "./load.ts";
import { type Reckoning, reckon, until } from "./reckoning.ts";

const SHORTEST_LIFE_MS = 50;
const LIFE_SPREAD_MS = 1200;
const WARMING_JOBS = 10;
const LONGEST_WARMING_MS = 10_000;

/** Kills replicas under load, at moments that the seed chooses, and then counts the damage. */
export async function killUnderLoad(
  store: StoreKind,
  kills: number,
  seed: number,
  onKill = () => {},
): Promise<Reckoning> {
  const { below, pick } = seeded(seed);
  const cluster = await startCluster(store);
  const load = startLoad(cluster, seed);
  try {
    for (let done = 0; done < kills; done++) {
      // A new process spends its first moments loading code, with nothing yet to lose.
      const enough = load.answered() + WARMING_JOBS;
      await until(Date.now() + LONGEST_WARMING_MS, () => load.answered() >= enough);
      await sleep(SHORTEST_LIFE_MS + below(LIFE_SPREAD_MS));
      const victim = pick(cluster.replicas);
      assert(await victim.kill(), `A replica died by itself:\n${victim.log}`);
      onKill();
      await victim.start();
    }
    await load.stop();
    return await reckon(cluster, load.jobs);
  } finally {
    await load.stop(0);
    await cluster.close();
  }
}
