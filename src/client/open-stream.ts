import type { EventStream, RequestOf, StreamItem } from "../protocol/operations.ts";
import type { Errand, Link } from "./link.ts";
import { Watchdog } from "./watchdog.ts";

export type StreamingOperation = "sendStreamingMessage" | "subscribeToTask";

/** How long a finished stream is given to close, so that its connection can be used again. */
const CLOSING_MS = 250;

/** One stream from the agent. It fails with DEADLINE_EXCEEDED if it stays silent for the errand's timeout. */
export class OpenStream {
  private readonly batches: AsyncIterator<readonly StreamItem[]>;
  private readonly watchdog: Watchdog;

  static async open<Op extends StreamingOperation>(
    link: Link,
    operation: Op,
    request: RequestOf<Op>,
    errand: Errand,
  ): Promise<OpenStream> {
    const watchdog = new Watchdog(errand.timeoutMs, errand.signal);
    try {
      return new OpenStream(
        (await link.deliver(operation, request, errand, watchdog.signal)) as EventStream,
        watchdog,
      );
    } catch (error) {
      watchdog.dismiss();
      throw watchdog.explain(error);
    }
  }

  private constructor(stream: EventStream, watchdog: Watchdog) {
    this.batches = stream[Symbol.asyncIterator]();
    this.watchdog = watchdog;
  }

  /** The next batch, or undefined once the agent has closed the stream. */
  async read(): Promise<readonly StreamItem[] | undefined> {
    this.watchdog.feed();
    try {
      return (await this.batches.next()).value;
    } catch (error) {
      throw this.watchdog.explain(error);
    }
  }

  /** For a stream that has said all it will. Nobody waits for its end. */
  letClose(): void {
    const hangUp = (): void => this.hangUp();
    this.watchdog.shorten(CLOSING_MS);
    this.batches.next().then(hangUp, hangUp);
  }

  hangUp(): void {
    this.watchdog.dismiss();
    this.batches.return?.().catch(() => {});
  }
}
