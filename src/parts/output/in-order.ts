// Sequencing that makes a promise only when a step does.
import type { MaybePromise } from "../../protocol/values.ts";

export function andThen<T, Next>(
  value: MaybePromise<T>,
  next: (value: T) => MaybePromise<Next>,
): MaybePromise<Next> {
  return value instanceof Promise ? value.then(next) : next(value);
}

export function mapInOrder<T, Result>(
  items: readonly T[],
  step: (item: T, at: number) => MaybePromise<Result>,
  results: Result[] = [],
): MaybePromise<Result[]> {
  while (results.length < items.length) {
    const result = step(items[results.length] as T, results.length);
    if (result instanceof Promise) {
      return result.then((value) => {
        results.push(value);
        return mapInOrder(items, step, results);
      });
    }
    results.push(result);
  }
  return results;
}
