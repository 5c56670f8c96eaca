import type { A2AError } from "../protocol/errors.ts";
import type { Call, StreamItem } from "../protocol/operations.ts";
import { RESUME_PARAMETER } from "../protocol/parameters.ts";
import { aborted, transportClosed } from "./failures.ts";

type Batch = readonly StreamItem[];

/** A transport's hold on the wire under one call. */
export interface Flow {
  /** Whether the request may have left. */
  readonly isSent: boolean;
  pause(): void;
  resume(): void;
  /** Frees the wire. Called once, however the call ends. */
  release(): void;
}

/** A batch is one network chunk, so this bounds what a slow reader leaves in memory. */
const MOST_WAITING_BATCHES = 4;

const DONE = { done: true, value: undefined } as const;

/**
 * The caller's side of one client call on any binding: its promise, its signal and, if it streams, the
 * batches that have not been read yet. Whatever is reported after the end is ignored.
 */
export class PendingCall implements AsyncIterableIterator<Batch> {
  readonly call: Call;
  readonly result: Promise<unknown>;
  isOver = false;
  private readonly inFlight: Set<PendingCall>;
  private readonly signal: AbortSignal | undefined;
  private readonly flow: Flow;
  private resolve!: (result: unknown) => void;
  private reject!: (error: A2AError) => void;
  private isStreaming = false;
  private failure: A2AError | undefined;
  private readonly batches: Batch[] = [];
  private arrival: Promise<void> | undefined;
  private wake: (() => void) | undefined;

  /** The call stays in `inFlight`, its transport's set, until it is over. */
  constructor(call: Call, flow: Flow, inFlight: Set<PendingCall>) {
    this.inFlight = inFlight.add(this);
    this.call = call;
    this.flow = flow;
    this.result = new Promise((resolve, reject) => {
      this.resolve = resolve;
      this.reject = reject;
    });
    this.signal = call.signal;
    this.signal?.addEventListener("abort", this);
  }

  /** The listener for the signal. */
  handleEvent(): void {
    this.batches.length = 0;
    this.fail(aborted(this.signal as AbortSignal, !this.flow.isSent));
  }

  /** The transport is closing. */
  abandon(): void {
    this.fail(transportClosed(!this.flow.isSent));
  }

  succeed(result: unknown): void {
    this.resolve(result);
    this.finish();
  }

  /**
   * A stream has opened. Some peers refuse only in its first frame, so the caller hears of it with the
   * first event, unless it is resuming and there may be none for a long time.
   */
  open(): void {
    if (this.call.parameters[RESUME_PARAMETER] !== undefined) this.startStreaming();
  }

  emit(batch: Batch): void {
    if (this.isOver || batch.length === 0) return;
    this.startStreaming();
    if (this.batches.push(batch) === MOST_WAITING_BATCHES) this.flow.pause();
    this.wake?.();
  }

  endStream(): void {
    this.succeed(this);
  }

  fail(error: A2AError): void {
    if (this.isOver) return;
    if (this.isStreaming) this.failure = error;
    else this.reject(error);
    this.finish();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<Batch, undefined>> {
    while (this.batches.length === 0 && !this.isOver) {
      this.arrival ??= new Promise((resolve) => {
        this.wake = resolve;
      });
      await this.arrival;
      this.arrival = undefined;
    }
    const value = this.batches.shift();
    if (value !== undefined) {
      if (this.batches.length === MOST_WAITING_BATCHES - 1 && !this.isOver) this.flow.resume();
      return { done: false, value };
    }
    const { failure } = this;
    this.failure = undefined;
    if (failure) throw failure;
    return DONE;
  }

  async return(): Promise<typeof DONE> {
    this.batches.length = 0;
    this.failure = undefined;
    this.finish();
    return DONE;
  }

  private startStreaming(): void {
    this.isStreaming = true;
    this.resolve(this);
  }

  private finish(): void {
    if (this.isOver) return;
    this.isOver = true;
    this.signal?.removeEventListener("abort", this);
    this.inFlight.delete(this);
    this.flow.release();
    this.wake?.();
  }
}
