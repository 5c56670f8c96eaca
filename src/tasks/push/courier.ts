import type { Egress } from "../../egress/egress.ts";
import { KiB } from "../../protocol/limits.ts";
import type { Logger } from "../../protocol/logger.ts";
import type { Delivery, Progress } from "../../store/outbox.ts";
import type { Store } from "../../store/store.ts";
import { type Failure, type Notification, post } from "./notification.ts";

export interface DeliveryReport {
  /** `retried`: the attempt failed and another will follow. `dropped`: it was the event's last. */
  readonly outcome: "delivered" | "retried" | "dropped";
  readonly durationMs: number;
}

export interface DeliveryTiming {
  /** For one attempt. */
  readonly timeoutMs: number;
  /** The wait after the first failure. It doubles with each further one. */
  readonly firstDelayMs: number;
  readonly longestDelayMs: number;
  /** Failures in a row after which an event is dropped. */
  readonly attempts: number;
}

export interface CourierOptions {
  readonly store: Store;
  readonly egress: Egress;
  readonly logger: Logger;
  /** Hears of every attempt, for metrics. */
  readonly onDelivery?: ((report: DeliveryReport) => void) | undefined;
  readonly timing?: Partial<DeliveryTiming> | undefined;
}

/** Where a webhook stands after a round, and when its next may start. */
export interface Round extends Progress {
  readonly dueAt: number;
}

/** About a day in all. */
const TIMING: DeliveryTiming = {
  timeoutMs: 10_000,
  firstDelayMs: 1000,
  longestDelayMs: 900_000,
  attempts: 120,
};

const ATTEMPTS_IF_REFUSED = 3;

// A round's progress is stored at its end, so these bound both what a crash repeats and how long others wait.
const EVENTS_PER_ROUND = 32;
const BYTES_PER_ROUND = 32 * KiB;

/** The log also holds the caller's messages, which are history and not news. */
const isHistory = (event: string): boolean => event.startsWith('{"message":');

/** Carries one webhook's next events to its receiver, in order. */
export class Courier {
  private readonly options: CourierOptions;
  private readonly timing: DeliveryTiming;
  private readonly attempts = new Set<AbortController>();
  private isStopped = false;

  constructor(options: CourierOptions) {
    this.options = options;
    this.timing = { ...TIMING, ...options.timing };
  }

  async deliver(delivery: Delivery): Promise<Round> {
    const { store, logger, onDelivery } = this.options;
    const { owner, taskId, webhookId } = delivery;
    let { cursor, failures } = delivery;
    try {
      const events = await store.readEvents(owner, taskId, cursor, BYTES_PER_ROUND);
      for (const event of events.slice(0, EVENTS_PER_ROUND)) {
        if (!isHistory(event)) {
          // Read afresh each time, since nothing may follow its deletion (specification 3.1.10).
          const webhook = (await store.outbox.list(owner, taskId))?.find(
            ({ config }) => config.id === webhookId,
          );
          if (!webhook || this.isStopped) break;
          const startedAt = performance.now();
          const failure = await this.attempt({ webhook, event, sequence: cursor + 1 });
          if (failure && this.isStopped) break;
          const outcome = this.judge(failure, failures + 1);
          onDelivery?.({ outcome, durationMs: performance.now() - startedAt });
          if (failure) this.log(delivery, cursor + 1, failure, outcome);
          if (failure && outcome === "retried") {
            return {
              cursor,
              failures: failures + 1,
              dueAt: Date.now() + this.delayAfter(failures + 1, failure),
            };
          }
          // A receiver that has used up its attempts gets one at each later event, until one succeeds.
          if (!failure || failure.isAboutEvent) failures = 0;
        }
        cursor++;
      }
      return { cursor, failures, dueAt: Date.now() };
    } catch (error) {
      logger.warn({ taskId, err: error }, "A push delivery was interrupted");
      return { cursor, failures, dueAt: Date.now() + this.timing.firstDelayMs };
    }
  }

  /** Cuts short the attempts under way, which do not count as failures. */
  stop(): void {
    this.isStopped = true;
    for (const attempt of this.attempts) attempt.abort();
  }

  private async attempt(notification: Notification): Promise<Failure | undefined> {
    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(), this.timing.timeoutMs);
    this.attempts.add(attempt);
    const failure = await post(this.options.egress, notification, attempt.signal);
    this.attempts.delete(attempt);
    clearTimeout(timer);
    return failure;
  }

  private judge(failure: Failure | undefined, attempt: number): DeliveryReport["outcome"] {
    if (!failure) return "delivered";
    return attempt < (failure.isAboutEvent ? ATTEMPTS_IF_REFUSED : this.timing.attempts)
      ? "retried"
      : "dropped";
  }

  /** The jitter spreads out webhooks that failed together. */
  private delayAfter(failures: number, { retryAfterMs = 0 }: Failure): number {
    const { firstDelayMs, longestDelayMs } = this.timing;
    const backoff = Math.min(firstDelayMs * 2 ** (failures - 1), longestDelayMs) * (1 - Math.random() / 4);
    return Math.ceil(Math.max(backoff, Math.min(retryAfterMs, longestDelayMs)));
  }

  private log({ taskId }: Delivery, sequence: number, { problem }: Failure, outcome: string): void {
    const fields = { taskId, sequence, problem };
    if (outcome === "dropped") this.options.logger.warn(fields, "Gave up on a push notification");
    else this.options.logger.info(fields, "A push notification failed and will be sent again");
  }
}
