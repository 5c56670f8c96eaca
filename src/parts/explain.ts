import { STAGES, type Stage, type Verdict } from "./inspection.ts";
import { isRule, RULES } from "./rule-codes.ts";

export interface StageReport {
  readonly stage: Stage;
  readonly outcome: "passed" | "refused" | "skipped";
  readonly detail: string;
}

type Account = readonly ["passed" | "skipped", string];

const ACCOUNTS: Record<Stage, (verdict: Verdict) => Account> = {
  structure: ({ kind, mediaType }) => ["passed", `${kind}, ${mediaType ?? "no media type"}`],
  budget: ({ size }) => ["passed", size === undefined ? "within the limits" : `${size} bytes`],
  acquire: ({ kind, size }) => {
    if (kind !== "url") return ["skipped", "the content is inline"];
    return ["passed", size === undefined ? "address checked, not fetched" : "fetched"];
  },
  detect: ({ kind, size, detectedType, archive }) => {
    if (kind === "url" && size === undefined) return ["skipped", "not fetched"];
    const found = detectedType ? `the signature of ${detectedType}` : "nothing contradicts the type";
    const expanded = archive ? `; ${archive.entries} entries, ${archive.expandedSize} bytes expanded` : "";
    return ["passed", found + expanded];
  },
  scan: ({ scanner = "none" }) => (scanner === "none" ? ["skipped", "no scanner ran"] : ["passed", scanner]),
  rules: ({ validated, derived }) => {
    const conversions = derived ? `; ${derived.length} converted` : "";
    return ["passed", (validated ? "fits the modes and its schema" : "fits the modes") + conversions];
  },
  store: ({ stored }) => (stored ? ["passed", "kept in the blob store"] : ["skipped", "not stored"]),
};

/** What each of the seven stages did with a Part. */
export function explain(verdict: Verdict): StageReport[] {
  const refusedAt = verdict.stage ? STAGES.indexOf(verdict.stage) : STAGES.length;
  return STAGES.map((stage, at) => {
    if (at === refusedAt) return { stage, outcome: "refused", detail: verdict.rule ?? "" };
    if (at > refusedAt) return { stage, outcome: "skipped", detail: "not reached" };
    const [outcome, detail] = ACCOUNTS[stage](verdict);
    const relaxed = verdict.relaxed?.filter((rule) => isRule(rule) && RULES[rule] === stage) ?? [];
    return { stage, outcome, detail: relaxed.length > 0 ? `relaxed: ${relaxed.join(", ")}` : detail };
  });
}
