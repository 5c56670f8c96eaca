import type { A2AError } from "../protocol/errors.ts";
import type { StreamItem } from "../protocol/operations.ts";
import type { PendingCall } from "./pending-call.ts";

/** For a wire that gives a stream's events one at a time. Those of one network chunk make one batch. */
export class Batcher {
  private readonly pending: PendingCall;
  private readonly onDelivered: (() => void) | undefined;
  private batch: StreamItem[] = [];

  constructor(pending: PendingCall, onDelivered?: () => void) {
    this.pending = pending;
    this.onDelivered = onDelivered;
  }

  add(item: StreamItem): void {
    if (this.batch.push(item) === 1) queueMicrotask(() => this.deliver());
  }

  end(): void {
    this.deliver();
    this.pending.endStream();
  }

  /** The events that came before the failure are still delivered. */
  fail(error: A2AError): void {
    this.deliver();
    this.pending.fail(error);
  }

  private deliver(): void {
    this.pending.emit(this.batch);
    this.batch = [];
    this.onDelivered?.();
  }
}
