import { setTimeout as sleep } from "node:timers/promises";
import type { Owner } from "../protocol/caller.ts";
import { hasReason } from "../protocol/errors.ts";
import type { Change } from "../store/store.ts";
import type { Core } from "./core.ts";

/** How long a caller who has yet to be acknowledged is kept waiting through an outage. */
export const CALLERS_PATIENCE_MS = 10_000;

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
      const isStored = await core.store.commit(owner, change);
      core.isStoreInDoubt = false;
      return isStored;
    } catch (error) {
      if (!hasReason(error, "UNAVAILABLE")) throw error;
      core.isStoreInDoubt = true;
      if (waited >= patienceMs || core.closing.aborted) throw error;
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
