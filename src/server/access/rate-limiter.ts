import { RecentMap } from "../../store/memory/recent-map.ts";

export interface Rate {
  readonly requests: number;
  /** In milliseconds. */
  readonly per: number;
}

const CALLERS_REMEMBERED = 100_000;

/** A token bucket for each key, kept as one number: the time at which it will be full again. */
export class RateLimiter {
  private readonly fullAt = new RecentMap<string, number>(CALLERS_REMEMBERED, () => 1);

  /** Takes a token and gives 0, or gives the milliseconds until there is one. */
  take(key: string, { requests, per }: Rate): number {
    const now = performance.now();
    const debt = Math.max((this.fullAt.get(key) ?? now) - now, 0) + per / requests;
    const wait = Math.floor(debt - per);
    if (wait > 0) return wait + 1;
    this.fullAt.set(key, now + debt);
    return 0;
  }
}
