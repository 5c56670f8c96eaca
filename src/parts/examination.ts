// The order of the stages. Text and data finish within `screen`; files go on to `examine`.
import { A2AError } from "../protocol/errors.ts";
import type { Batch, Candidate } from "./candidate.ts";
import { digestOf } from "./content/bytes.ts";
import type { Spool } from "./content/spool.ts";
import { Deadline } from "./deadline.ts";
import { isRule, RULES } from "./rule-codes.ts";
import { acquire, checkAddress } from "./stages/acquire.ts";
import { checkBudget } from "./stages/budget.ts";
import { detectFile, detectInline } from "./stages/detect.ts";
import { checkCustomRules, checkMode, checkSchema, schemaOf } from "./stages/rules.ts";
import { scan } from "./stages/scan.ts";
import { checkStructure } from "./stages/structure.ts";

/** Runs every check that needs no waiting, and says whether any other is left. */
export function screen(candidate: Candidate): boolean {
  checkStructure(candidate);
  checkBudget(candidate);
  if (candidate.bytes) return true;
  if (candidate.part.url === undefined) detectInline(candidate);
  else checkAddress(candidate);
  // For a URL this comes early, to spare the download of a type that would be refused.
  checkMode(candidate);
  if (candidate.awaitsDownload || candidate.batch.setup.policy.rules) return true;
  return candidate.part.url === undefined && schemaOf(candidate) !== undefined;
}

/** Stages 4 to 6 for a Part that `screen` left unfinished, once its content is at hand. */
export async function judge(candidate: Candidate, signal: AbortSignal): Promise<void> {
  const { bytes, findings } = candidate;
  if (bytes) {
    findings.size = bytes.size;
    findings.sha256 ??= await digestOf(bytes, signal);
    await detectFile(candidate, bytes, signal);
    await scan(candidate, signal);
    checkMode(candidate);
  }
  await checkSchema(candidate, signal);
  await checkCustomRules(candidate, signal);
}

/** The slow part of one batch's inspection: its downloads, its time limits and its temporary files. */
export class Examination {
  private readonly batch: Batch;
  private readonly spools: Spool[] = [];
  private current: Candidate | undefined;

  constructor(batch: Batch) {
    this.batch = batch;
  }

  /** Stage 3. */
  async fetch(candidates: readonly Candidate[], limit = this.batch.setup.limits.downloadSize): Promise<void> {
    const wanted = candidates.filter((candidate) => candidate.awaitsDownload);
    if (wanted.length === 0) return;
    const deadline = this.deadline(this.batch.setup.limits.downloadTime, "part.url_time", "download");
    await this.each(wanted, deadline, async (candidate, signal) => {
      this.spools.push(await acquire(candidate, limit, signal));
    });
  }

  /** Runs a step on each in turn, all within the inspection time. */
  inspect(candidates: readonly Candidate[], step = judge): Promise<void> {
    const deadline = this.deadline(this.batch.setup.limits.inspectionTime, "part.inspection_time", "inspect");
    return this.each(candidates, deadline, step);
  }

  async release(): Promise<void> {
    for (const spool of this.spools) await spool.release();
  }

  private deadline(limit: number, rule: "part.url_time" | "part.inspection_time", work: string): Deadline {
    return new Deadline(limit, this.batch.inspection.signal, () =>
      (this.current as Candidate).refusal(rule, `takes the time to ${work} past ${limit} ms`),
    );
  }

  private each(candidates: readonly Candidate[], deadline: Deadline, step: typeof judge): Promise<void> {
    return deadline.run(async (signal) => {
      for (const candidate of candidates) {
        signal.throwIfAborted();
        this.current = candidate;
        await step(candidate, signal);
      }
    });
  }
}

/** Stages 3 to 6 for Parts whose content is not needed afterwards. */
export async function examine(batch: Batch, candidates: readonly Candidate[]): Promise<void> {
  const examination = new Examination(batch);
  try {
    await examination.fetch(candidates);
    await examination.inspect(candidates);
  } finally {
    await examination.release();
  }
}

/** Records the verdict that an error stands for, and gives the error back. The other Parts get none. */
export function recordRefusal(
  { inspection }: Batch,
  candidates: readonly Candidate[],
  error: unknown,
): unknown {
  if (inspection.verdicts && error instanceof A2AError && isRule(error.rule)) {
    const { rule, field: path = "" } = error;
    const refused = candidates.find((candidate) => candidate.path === path);
    inspection.verdicts.push(refused?.verdict(rule) ?? { path, accepted: false, stage: RULES[rule], rule });
  }
  return error;
}
