// Negotiates, offline, with every card that a folder's INDEX.tsv lists, and compares with its `expect` column.
// Usage: tsx scripts/card-corpus.ts <folder>
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { STANDARD_CLIENTS } from "../src/bindings/standard.ts";
import { Negotiator } from "../src/negotiation/negotiator.ts";

const [folder] = process.argv.slice(2);
if (folder === undefined) {
  console.error("Usage: tsx scripts/card-corpus.ts <folder>");
  process.exit(2);
}

const [columns = [], ...rows] = readFileSync(join(folder, "INDEX.tsv"), "utf8")
  .trim()
  .split(/\r?\n/)
  .map((line) => line.split("\t"));
const tally = new Map<string, number>();
let wrong = 0;
for (const row of rows) {
  const [file = "", expected] = ["file", "expect"].map((name) => row[columns.indexOf(name)]);
  const negotiator = new Negotiator({
    source: resolve(folder, file),
    abilities: { bindings: STANDARD_CLIENTS },
    planning: true,
  });
  const { refusal } = await negotiator.outcome();
  const result = `expected ${expected}, got ${refusal ? `refusal ${refusal.code}` : "contract"}`;
  tally.set(result, (tally.get(result) ?? 0) + 1);
  if (expected === "either" || expected === (refusal ? "refusal" : "contract")) continue;
  wrong++;
  console.log(`${file}: ${result}. ${refusal?.message ?? ""}`);
}
for (const [result, count] of [...tally].sort()) console.log(`${String(count).padStart(4)}  ${result}`);
console.log(`${rows.length - wrong} of ${rows.length} cards gave the expected outcome.`);
process.exitCode = wrong > 0 || rows.length === 0 ? 1 : 0;
