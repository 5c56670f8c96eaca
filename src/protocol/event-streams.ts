// Streams made from streams. None is a generator, whose `return` would wait for a pending `next`.
import type { EventStream, StreamItem } from "./operations.ts";

type Batches = AsyncIterator<readonly StreamItem[]>;

function over(source: Batches, next: Batches["next"]): EventStream {
  return { [Symbol.asyncIterator]: () => ({ next, return: source.return?.bind(source) }) };
}

/** Puts back a batch that has been looked at. */
export function startingWith(first: IteratorResult<readonly StreamItem[]>, rest: Batches): EventStream {
  const unread = [first];
  return over(rest, async () => unread.pop() ?? rest.next());
}

export function mapItems(stream: EventStream, change: (item: StreamItem) => StreamItem): EventStream {
  const source = stream[Symbol.asyncIterator]();
  return over(source, async () => {
    const next = await source.next();
    return next.done ? next : { value: next.value.map(change) };
  });
}
