import { abandoned } from "../client/watchdog.ts";
import { lintCard } from "../negotiation/card/lint.ts";
import { withoutQuery } from "../protocol/display.ts";
import { checkSettings } from "../protocol/settings/check.ts";
import { resultFor, type Witness } from "./agreement.ts";
import { CASES } from "./cases/all.ts";
import { type Column, openColumns } from "./columns.ts";
import { concealing } from "./concealment.ts";
import type { Lane } from "./lane.ts";
import { type Observation, untested } from "./observation.ts";
import type { CaseReport, Report, Result, Status } from "./report.ts";
import { type Case, Session } from "./session.ts";
import { type CheckAgentOptions, checkOptions } from "./settings.ts";

/** This bounds the time that a silent interface can take. */
const MOST_TIMEOUTS = 3;

/** The library offers this through on-demand.ts, so that only a check loads the cases. */
export async function checkAgent(
  source: string | URL | object,
  options: CheckAgentOptions = {},
): Promise<Report> {
  const settings = checkSettings(checkOptions, options);
  const { readOnly, onProgress } = settings;
  const started = new Date();
  const { accepted, columns } = await openColumns(source, settings);
  const lanes = columns.flatMap(({ lane }) => lane ?? []);
  const session = new Session(accepted.card, settings, lanes);
  const { name, version } = accepted.card;
  const agent = { name, version, ...(accepted.url && { cardUrl: withoutQuery(accepted.url) }) };
  const interfaces = columns.map(({ heading }) => heading);
  const mostMessages = readOnly
    ? 0
    : lanes.length * CASES.filter(({ effect }) => effect === "message").length;
  const cases: CaseReport[] = [];
  const tell = (running?: string): void =>
    onProgress?.({ agent, interfaces, mostMessages, cases: [...cases], total: CASES.length, running });

  try {
    for (const each of CASES) {
      const { id, group, title, section } = each;
      tell(title);
      const results = await runCase(each, columns, session);
      cases.push({ id, group, title, section, results: results.map(concealing(lanes)) });
      if (each.effect === "message") await Promise.all(lanes.map((lane) => lane.tidy()));
    }
    tell();
  } finally {
    await Promise.all(columns.flatMap(({ lane, stranger }) => [lane?.close(), stranger?.close()]));
  }

  const totals: Record<Status, number> = { passed: 0, failed: 0, warning: 0, untested: 0 };
  for (const { results } of cases) for (const { status } of results) totals[status]++;
  const cardFindings = lintCard(accepted);
  const isSound = totals.failed === 0 && cardFindings.every(({ severity }) => severity !== "error");
  return {
    ok: isSound && cases[0]?.results.some(({ status }) => status === "passed") === true,
    agent,
    readOnly,
    startedAt: started.toISOString(),
    durationMs: Date.now() - started.getTime(),
    cardFindings,
    interfaces,
    cases,
    totals,
    messagesSent: lanes.reduce((sum, lane) => sum + lane.messagesSent, 0),
    leftRunning: lanes.flatMap((lane) => [...lane.unfinished]),
  };
}

async function runCase(each: Case, columns: readonly Column[], session: Session): Promise<Result[]> {
  await each.prepare?.(session);
  const observe = async (column: Column): Promise<Witness | Observation> => {
    const lane = each.asStranger ? column.stranger : column.lane;
    if (lane === undefined) return withoutLane(each, column);
    const excuse = excuseFor(each, lane, session);
    const observation = excuse ? untested(excuse) : await each.probe(lane, session);
    return { label: lane.label, version: lane.version, observation };
  };
  const observing = columns.map(observe);
  // A probe that is stopped must not cut off another that is about to learn its task's id.
  await Promise.allSettled(observing);
  const { signal } = session.settings;
  if (signal?.aborted) throw abandoned(signal);
  const seen = await Promise.all(observing);
  const witnesses = seen.filter((one) => "observation" in one);
  return seen.map((one) =>
    "observation" in one ? resultFor(one, witnesses, each.onlyCompares ?? false) : one,
  );
}

/** An obstacle counts against the agent once, in the first row. */
function withoutLane(each: Case, { obstacle }: Column): Observation {
  if (obstacle === undefined) return untested("The card requires no credentials.");
  return each === CASES[0] ? obstacle : { ...obstacle, status: "untested" };
}

function excuseFor({ effect, isNew }: Case, lane: Lane, session: Session): string | undefined {
  const { unusable, declinesMessages } = session.on(lane);
  if (unusable) return unusable;
  if (isNew && lane.version === "0.3") return "A2A 0.3 has no such rule.";
  if (effect && session.settings.readOnly) return "The check is read-only.";
  if (lane.timeouts >= MOST_TIMEOUTS) return `The interface ran out of time ${MOST_TIMEOUTS} times.`;
  return effect === "message" ? declinesMessages : undefined;
}
