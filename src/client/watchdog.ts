import { A2AError } from "../protocol/errors.ts";

/** Gives one request a signal that aborts when its caller gives up, or when the agent stays silent. */
export class Watchdog {
  private readonly controller = new AbortController();
  private readonly timeoutMs: number;
  private readonly parent: AbortSignal | undefined;
  private timer: NodeJS.Timeout;
  readonly abort = (): void => this.controller.abort();

  constructor(timeoutMs: number, parent: AbortSignal | undefined) {
    this.timeoutMs = timeoutMs;
    this.parent = parent;
    // The request's own socket keeps the process alive for as long as it should.
    this.timer = setTimeout(this.abort, timeoutMs).unref();
    if (parent?.aborted) this.abort();
    else parent?.addEventListener("abort", this.abort);
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  /** The agent has been heard from, so the wait starts again. */
  feed(): void {
    this.timer.refresh();
  }

  shorten(timeoutMs: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.abort, timeoutMs).unref();
  }

  /** Puts the real cause in place of whatever an aborted request failed with. */
  explain(error: unknown): unknown {
    if (!this.signal.aborted) return error;
    const { unsent, metadata } = error instanceof A2AError ? error : ({} as Partial<A2AError>);
    if (this.parent?.aborted) return abandoned(this.parent).with({ unsent, metadata });
    return new A2AError("DEADLINE_EXCEEDED", `The agent did not answer within ${this.timeoutMs / 1000} s.`, {
      rule: "client.timeout",
      hint: "If it needs longer, raise the timeout.",
      unsent,
      metadata,
    });
  }

  dismiss(): void {
    clearTimeout(this.timer);
    this.parent?.removeEventListener("abort", this.abort);
  }
}

/** The error for a call whose signal has aborted. */
export function abandoned({ reason }: AbortSignal): A2AError {
  return reason instanceof Error && reason.name === "TimeoutError"
    ? new A2AError("DEADLINE_EXCEEDED", "The call ran out of time.", { cause: reason })
    : new A2AError("CANCELED", "The call was abandoned.", { cause: reason });
}

/** Stops waiting for work that cannot itself be stopped. */
export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (signal === undefined) return work;
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(abandoned(signal));
    if (signal.aborted) giveUp();
    signal.addEventListener("abort", giveUp);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
