// npm run test:kills -- [--kills 50] [--store sqlite|postgres] [--seed 1]
import { parseArgs } from "node:util";
import { z } from "zod";
import { checkSettings } from "../../../src/protocol/settings/check.ts";
import { killUnderLoad } from "./kill-run.ts";

const text = { type: "string" } as const;
const flags = z.object({
  kills: z.coerce.number().int().min(1).max(1000).default(50),
  seed: z.coerce.number().int().min(1).max(1_000_000).default(1),
  store: z.enum(["sqlite", "postgres"]).optional(),
});
const given = parseArgs({ options: { kills: text, seed: text, store: text } }).values;
const { kills, seed, store: only } = checkSettings(flags, given);

for (const store of only ? [only] : (["sqlite", "postgres"] as const)) {
  console.log(`${kills} kills on ${store}, seed ${seed}`);
  const { figures, broken } = await killUnderLoad(store, kills, seed, () => process.stdout.write("."));
  console.log();
  console.table(figures);
  console.log(broken.join("\n") || "Nothing was lost, stuck, run twice or left unpushed.");
  if (broken.length > 0) process.exitCode = 1;
}
