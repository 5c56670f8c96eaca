import { A2AError } from "../protocol/errors.ts";

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A signal that aborts, always with an A2AError, when time runs out or an outer signal aborts. */
export class Deadline {
  readonly signal: AbortSignal;
  private readonly controller = new AbortController();
  private readonly outer: AbortSignal | undefined;
  private readonly timer: NodeJS.Timeout;

  constructor(milliseconds: number, outer: AbortSignal | undefined, overdue: () => A2AError) {
    this.signal = this.controller.signal;
    this.outer = outer;
    this.timer = setTimeout(() => this.controller.abort(overdue()), Math.min(milliseconds, LONGEST_TIMER_MS));
    if (outer?.aborted) this.cancel();
    else outer?.addEventListener("abort", this.cancel);
  }

  /** Runs work that should watch the signal. If it does not, it is abandoned when the signal aborts. */
  async run<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal } = this;
    try {
      signal.throwIfAborted();
      return await new Promise<T>((resolve, reject) => {
        signal.addEventListener("abort", () => reject(signal.reason));
        work(signal).then(resolve, reject);
      });
    } finally {
      this.end();
    }
  }

  renew(): void {
    this.timer.refresh();
  }

  end(): void {
    clearTimeout(this.timer);
    this.outer?.removeEventListener("abort", this.cancel);
  }

  private readonly cancel = (): void => {
    const reason: unknown = this.outer?.reason;
    this.controller.abort(
      reason instanceof A2AError ? reason : new A2AError("CANCELED", "The call was canceled."),
    );
  };
}
