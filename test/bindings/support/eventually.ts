import { expect } from "vitest";

/** `expect.poll`, whose own limit of a second is too short on a busy machine. */
export function eventually(read) {
  return expect.poll(read, { timeout: 20_000, interval: 10 });
}
