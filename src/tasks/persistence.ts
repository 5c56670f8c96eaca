import { setTimeout as sleep } from "node:timers/promises";
import type { Owner } from "../protocol/caller.ts";
import { hasReason } from "../protocol/errors.ts";
import type { Change } from "../store/store.ts";
import type { Core } from "./core.ts";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;

/** Commits a change, and waits out an outage of the store for up to `patienceMs`. */
export async function commitPatiently(
  core: Core,
  owner: Owner,
  change: Change,
  patienceMs: number,
): Promise<boolean> {
  for (let pause = FIRST_PAUSE_MS, waited = 0; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    try {
      return await core.store.commit(owner, change);
    } catch (error) {
      if (!hasReason(error, "UNAVAILABLE") || waited >= patienceMs || core.closing.aborted) throw error;
    }
    await sleep(pause);
    waited += pause;
  }
}

/** For bookkeeping that nobody waits on, but that must not be left undone. */
export function commitEventually(core: Core, owner: Owner, change: Change): Promise<unknown> {
  return commitPatiently(core, owner, change, Number.POSITIVE_INFINITY).catch((error: unknown) => {
    if (!core.closing.aborted) core.logger.error({ err: error }, "A record could not be stored");
  });
}
