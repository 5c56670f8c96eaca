import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "../../protocol/logger.ts";
import type { Delivery, Outbox } from "../../store/outbox.ts";
import { Courier, type CourierOptions, type Round } from "./courier.ts";

const MOST_AT_ONCE = 256;
/** A lane with this many under way gets no more, so it has fewer than twice as many and cannot crowd out others. */
const LANE_SHARE = 16;
/** Finds retries that have come due, and work that another process has left. */
const POLL_INTERVAL_MS = 500;
/** How long deliveries under way get to finish at shutdown. */
const CLOSING_GRACE_MS = 1000;

/** Leases due webhooks from the outbox and runs a bounded number of them at once. */
export class Dispatcher {
  private readonly outbox: Outbox;
  private readonly logger: Logger;
  private readonly courier: Courier;
  private readonly rounds = new Set<Promise<void>>();
  private readonly lanes = new Map<string, number>();
  private leasing: Promise<void> | undefined;
  private mayHaveWork = false;
  private stopListening: (() => void) | undefined;

  constructor(options: CourierOptions) {
    this.outbox = options.store.outbox;
    this.logger = options.logger;
    this.courier = new Courier(options);
  }

  private get isRunning(): boolean {
    return this.stopListening !== undefined;
  }

  start(): void {
    if (this.isRunning) return;
    const timer = setInterval(() => this.wake(), POLL_INTERVAL_MS).unref();
    const unsubscribe = this.outbox.onDue(() => this.wake());
    this.stopListening = () => {
      clearInterval(timer);
      unsubscribe();
    };
    this.wake();
  }

  /** What is not delivered by now stays in the outbox. */
  async close(): Promise<void> {
    this.stopListening?.();
    this.stopListening = undefined;
    const deadline = setTimeout(() => this.courier.stop(), CLOSING_GRACE_MS);
    await this.leasing;
    await Promise.all(this.rounds);
    clearTimeout(deadline);
  }

  private wake(): void {
    this.mayHaveWork = true;
    if (!this.isRunning || this.leasing || this.rounds.size >= MOST_AT_ONCE) return;
    this.leasing = this.lease().then(() => {
      this.leasing = undefined;
      if (this.mayHaveWork) this.wake();
    });
  }

  private async lease(): Promise<void> {
    this.mayHaveWork = false;
    const busyLanes = [...this.lanes].filter(([, count]) => count >= LANE_SHARE).map(([lane]) => lane);
    try {
      const deliveries = await this.outbox.lease(
        Math.min(LANE_SHARE, MOST_AT_ONCE - this.rounds.size),
        busyLanes,
      );
      for (const delivery of deliveries) this.begin(delivery);
      this.mayHaveWork ||= deliveries.length > 0;
    } catch (error) {
      this.logger.debug({ err: error }, "Could not read the push outbox");
    }
  }

  private begin(delivery: Delivery): void {
    this.countLane(delivery.lane, 1);
    const round = this.courier.deliver(delivery).then(async (progress) => {
      await this.release(delivery, progress);
      this.rounds.delete(round);
      this.countLane(delivery.lane, -1);
      this.wake();
    });
    this.rounds.add(round);
  }

  /** Nobody else can take the lease while this process lives, so it outlasts an outage to give it back. */
  private async release(delivery: Delivery, round: Round): Promise<void> {
    for (;;) {
      try {
        return await this.outbox.release(delivery, round, round.dueAt);
      } catch (error) {
        this.logger.debug({ err: error }, "Could not store the progress of a webhook");
        if (!this.isRunning) return;
        await sleep(POLL_INTERVAL_MS);
      }
    }
  }

  private countLane(lane: string, change: number): void {
    const count = (this.lanes.get(lane) ?? 0) + change;
    if (count === 0) this.lanes.delete(lane);
    else this.lanes.set(lane, count);
  }
}
