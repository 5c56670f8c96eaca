import type { MaybePromise } from "../protocol/values.ts";

/** Runs a step on each item in turn, and makes a promise only if some step has to wait. */
export function inOrder<T>(
  items: readonly T[],
  step: (item: T) => MaybePromise<void>,
  from = 0,
): MaybePromise<void> {
  for (let index = from; index < items.length; index++) {
    const waiting = step(items[index] as T);
    if (waiting) return waiting.then(() => inOrder(items, step, index + 1));
  }
}
