import { fileURLToPath } from "node:url";
import { cardFetcher } from "../../bindings/experimental.ts";
import { discover } from "../../negotiation/card/discover.ts";
import { checkParts } from "../../parts/check.ts";
import { explain, type StageReport } from "../../parts/explain.ts";
import type { Verdict } from "../../parts/inspection.ts";
import type { PartOptions } from "../../parts/policy.ts";
import { suggest } from "../../protocol/settings/problems.ts";
import { reportFailure, usageError } from "../failure.ts";
import type { PartFlag } from "../grammar/options.ts";
import { aboutFlags, nameOf, partsFrom } from "../parts-from-flags.ts";
import { type OutputFlags, printField, printLine, printResult, printTable } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import type { Tone } from "../terminal/text.ts";

interface CheckFlags extends OutputFlags {
  readonly parts: readonly PartFlag[];
  readonly mediaType?: string;
  readonly agentCard?: string;
  readonly config?: string;
  readonly agent?: string;
}

const MANUAL = fileURLToPath(new URL("../../../docs/parts.md", import.meta.url));
const RELAXING = `If such Parts are wanted, look up the rule in ${MANUAL}`;
const TONES: Record<StageReport["outcome"], Tone> = { passed: "green", refused: "red", skipped: "dim" };

async function policyIn({ config, agent }: CheckFlags): Promise<PartOptions | undefined> {
  if (config === undefined && agent === undefined) return undefined;
  const { DEFAULT_CONFIG, readGatewayConfig } = await import("../../gateway/config.ts");
  const { agents } = await readGatewayConfig(config ?? DEFAULT_CONFIG);
  const names = Object.keys(agents);
  const name = agent ?? (names.length === 1 ? names[0] : undefined);
  if (name !== undefined && names.includes(name)) return agents[name]?.parts;
  throw usageError("--agent must name one of the configuration's agents.", suggest(name, names));
}

function printVerdict(name: string, verdict: Verdict): void {
  printField("Part", ["bold", name]);
  printTable(
    explain(verdict).map(({ stage, outcome, detail }) => [stage, [TONES[outcome], outcome], detail]),
  );
  printField("SHA-256", verdict.sha256);
  printField("Verdict", verdict.accepted ? ["green", "accepted"] : ["red", "refused"]);
}

export async function check(files: string[], flags: CheckFlags): Promise<number | undefined> {
  const named = [
    ...files.map((value): PartFlag => ({ kind: "file", value, mediaType: flags.mediaType || undefined })),
    ...flags.parts,
  ];
  if (named.length === 0)
    throw usageError("There is nothing to check.", "Name a file, or give --text or --data.");
  const policy = await policyIn(flags);
  const card = flags.agentCard
    ? (await discover(flags.agentCard, { fetchCard: cardFetcher() })).card
    : undefined;

  const verdicts: (Verdict & { name: string; stages: StageReport[] })[] = [];
  let refusal: unknown;
  // Each is a message of its own, so that one refusal does not hide the next.
  for (const [at, part] of (await partsFrom(named)).entries()) {
    const flag = named[at] as PartFlag;
    const name = nameOf(flag);
    const result = await withProgress(`Checking ${name}`, () => checkParts([part], { policy, card }));
    refusal ??= aboutFlags(result.error?.with({ hint: result.error.hint ?? RELAXING }), [flag]);
    for (const verdict of result.verdicts) verdicts.push({ name, ...verdict, stages: explain(verdict) });
  }

  if (!refusal || flags.output === "text") {
    printResult(flags, { accepted: true, verdicts }, () => {
      for (const [at, verdict] of verdicts.entries()) {
        if (at > 0) printLine();
        printVerdict(verdict.name, verdict);
      }
    });
  }
  return refusal ? reportFailure(refusal, flags, { accepted: false, verdicts }) : undefined;
}
