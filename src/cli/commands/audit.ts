import type { Verdict } from "../../parts/inspection.ts";
import { formatBytes, principalOf, stateName } from "../../protocol/display.ts";
import type { AuditEntry } from "../../store/search.ts";
import { usageError } from "../failure.ts";
import { type StoreFlags, withStoredAgents } from "../stored-agents.ts";
import { type Cell, printJson, printLine, printTable, remark } from "../terminal/output.ts";
import { formatTime, type Tone } from "../terminal/text.ts";
import { momentOf } from "../values.ts";

interface AuditFlags extends StoreFlags {
  readonly taskId?: string;
  readonly caller?: string;
  readonly rule?: string;
  readonly hash?: string;
  readonly since?: string;
  readonly limit: number;
}

type Entry = AuditEntry & { readonly agent: string };

function describeVerdict({
  path,
  accepted,
  stage,
  rule,
  mediaType,
  detectedType,
  size,
  sha256,
}: Verdict): string {
  const type =
    detectedType && detectedType !== mediaType ? `${mediaType}, looks like ${detectedType}` : mediaType;
  const facts = [type, size === undefined ? undefined : formatBytes(size), sha256 && `sha256 ${sha256}`];
  return `${path} ${accepted ? "accepted" : `refused at ${stage} by ${rule}`}: ${facts.filter(Boolean).join(", ")}`;
}

function printEntry({ agent, owner, record, taskState }: Entry): void {
  const { outcome, rule, reason, taskId, verdicts } = record;
  const tone: Tone = outcome === "accepted" || outcome === "repeated" ? "green" : "red";
  const why = rule ?? reason;
  printLine(["dim", formatTime(record.at)], "  ", [tone, why ? `${outcome} (${why})` : outcome]);
  const caller = `${owner.principal || "anonymous"}${owner.tenant ? `, tenant ${owner.tenant}` : ""}`;
  const rows: [string, Cell | undefined][] = [
    ["Caller", `${caller}, by ${record.operation} over ${record.binding} ${record.version}`],
    ["Agent", record.contract ? `${agent}, on ${record.contract}` : agent],
    ["Task", taskId && (taskState ? `${taskId} (${stateName(taskState)})` : taskId)],
    ["Trace", record.traceId],
    ...verdicts.map((verdict): [string, Cell] => [
      "Part",
      [verdict.accepted ? undefined : "red", describeVerdict(verdict)],
    ]),
  ];
  printTable(rows.flatMap(([label, value]) => (value ? [[["dim", label], value]] : [])));
  printLine();
}

export async function audit(wanted: string | undefined, flags: AuditFlags): Promise<void> {
  const { taskId, rule, limit, output } = flags;
  const sha256 = flags.hash?.replace(/^sha256[: ]/i, "");
  if (sha256 !== undefined && !/^[\da-f]{64}$/i.test(sha256)) {
    throw usageError(
      "--hash must be a whole SHA-256, in 64 hex digits.",
      "`parley part check <file>` prints a file's.",
    );
  }
  const since = flags.since === undefined ? 0 : momentOf("--since", flags.since);
  const query = { taskId, rule, sha256, principal: principalOf(flags.caller), limit };

  const found = await withStoredAgents(wanted, flags, (agents) =>
    Promise.all(
      agents.map(async ({ name, store }) =>
        (await store.searchAudit(query)).items.map((item) => ({ agent: name, ...item })),
      ),
    ),
  );
  // The newest comes last, where a terminal shows it.
  const entries = found
    .flat()
    .filter(({ record }) => record.at >= since)
    .reverse()
    .sort((one, other) => one.record.at - other.record.at)
    .slice(-limit);

  const records = entries.map(({ agent, owner, record, taskState }) => {
    return { ...record, at: new Date(record.at).toISOString(), agent, ...owner, taskState };
  });
  if (output === "json") printJson({ records }, output);
  else if (output === "jsonl") for (const record of records) printJson(record, output);
  else if (entries.length === 0) remark("Note", "No records match.");
  else entries.forEach(printEntry);
}
