import type { EventStream, StreamItem } from "../../protocol/operations.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import type { Standing } from "./standing.ts";

type Result = IteratorResult<readonly StreamItem[]>;

/**
 * The same stream, for as long as its reader has standing. It calls `onEnd`, perhaps more than once, when it
 * ends, fails or is abandoned.
 */
export function watched(
  stream: EventStream,
  signal: AbortSignal | undefined,
  standing: Standing,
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

  const fail = (error: unknown): never => {
    end(error);
    void source.return?.();
    throw error;
  };
  const pass = (result: Result): MaybePromise<Result> => {
    if (result.done) end();
    const checking = result.done ? undefined : standing.check();
    return checking ? checking.then(() => result) : result;
  };

  // Not a generator, whose `return` would wait for a pending `next`.
  const iterator: AsyncIterableIterator<readonly StreamItem[]> = {
    [Symbol.asyncIterator]: () => iterator,
    next: () => source.next().then(pass).catch(fail),
    async return() {
      end();
      return (await source.return?.()) ?? { done: true, value: undefined };
    },
  };
  return iterator;
}
