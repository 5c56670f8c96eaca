import type { EventStream, StreamItem } from "../../protocol/operations.ts";

/** The same stream, calling `onEnd` when it ends, fails or is abandoned. It may be called more than once. */
export function watched(
  stream: EventStream,
  signal: AbortSignal | undefined,
  onEnd: (error?: unknown) => void,
): EventStream {
  const source = stream[Symbol.asyncIterator]();
  const end = (error?: unknown): void => {
    signal?.removeEventListener("abort", leave);
    onEnd(error);
  };
  const leave = (): void => end();
  if (signal?.aborted) leave();
  else signal?.addEventListener("abort", leave);

  // Not a generator, whose `return` would wait for a pending `next`.
  const iterator: AsyncIterableIterator<readonly StreamItem[]> = {
    [Symbol.asyncIterator]: () => iterator,
    next: () =>
      source.next().then(
        (result) => {
          if (result.done) end();
          return result;
        },
        (error: unknown) => {
          end(error);
          throw error;
        },
      ),
    async return() {
      end();
      return (await source.return?.()) ?? { done: true, value: undefined };
    },
  };
  return iterator;
}
