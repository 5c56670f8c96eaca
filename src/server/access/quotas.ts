import { A2AError } from "../../protocol/errors.ts";
import type { Limits } from "../settings/agent.ts";
import { RateLimiter } from "./rate-limiter.ts";

const RETRY_WHEN_BUSY_MS = 1000;

/** What each caller is using of one agent. It outlives updates, so that a reload resets nobody's count. */
export class Quotas {
  private readonly rates = new RateLimiter();
  private readonly inProgress = new Map<string, number>();

  /** Counts a call until `leave`, or refuses it with a time to retry. */
  enter(caller: string, { rate, concurrency }: Limits): void {
    const count = this.inProgress.get(caller) ?? 0;
    if (concurrency !== undefined && count >= concurrency) {
      throw new A2AError("RATE_LIMITED", `You already have ${count} calls or streams in progress.`, {
        rule: "limit.concurrency",
        retryAfterMs: RETRY_WHEN_BUSY_MS,
      });
    }
    const retryAfterMs = rate ? this.rates.take(caller, rate) : 0;
    if (retryAfterMs > 0) {
      throw new A2AError("RATE_LIMITED", "You are calling too often.", { rule: "limit.rate", retryAfterMs });
    }
    this.inProgress.set(caller, count + 1);
  }

  leave(caller: string): void {
    const count = this.inProgress.get(caller) ?? 0;
    if (count > 1) this.inProgress.set(caller, count - 1);
    else this.inProgress.delete(caller);
  }
}
