import { afterAll, beforeAll } from "vitest";

/** Starts something for the tests of the enclosing suite, and closes it after them. */
export function running<T extends { close?(): Promise<void> }>(start: () => T | Promise<T>): () => T {
  let started: T;
  beforeAll(async () => {
    started = await start();
  });
  afterAll(() => started?.close?.());
  return () => started;
}
