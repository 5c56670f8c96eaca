// The short form of `npm run test:kills`.
import { expect, test } from "vitest";
import { killUnderLoad } from "./kill-run.ts";

test.each(["sqlite", "postgres"] as const)("kill -9 under load on %s breaks no promise", async (store) => {
  const { figures, broken } = await killUnderLoad(store, 3, 1);
  expect(broken).toEqual([]);
  for (const { acknowledged } of Object.values(figures)) expect(acknowledged).toBeGreaterThan(0);
});
