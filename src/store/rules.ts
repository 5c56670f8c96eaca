// What a change means, whichever store it goes to.
import { isTerminal } from "../protocol/model.ts";
import type { AuditRecord, Change, TaskHead, TaskWrite } from "./store.ts";

const LONGEST_TEXT = 200;
const MOST_LISTED = 8;

/** Whether a write may follow the task as it is stored. */
export function mayFollow(
  stored: Pick<TaskHead, "state" | "sequence">,
  isHeldHere: boolean,
  { mode, head, events }: TaskWrite,
): boolean {
  if (mode === "create" || isTerminal(stored.state)) return false;
  if (mode === "end") return true;
  return stored.sequence === head.sequence - events.length && (mode === "take" || isHeldHere);
}

/** The leading events, up to and including the one that passes the limit. */
export function takeBytes(events: readonly string[], from: number, maxBytes: number): string[] {
  let end = from;
  for (let size = 0; end < events.length && size <= maxBytes; end++) size += (events[end] as string).length;
  return events.slice(from, end);
}

/** A request that led to no work costs its sender nothing, so only so many such records are kept. */
export function isExpendable({ task, audit }: Change): boolean {
  return task === undefined && audit?.outcome !== "accepted" && audit?.outcome !== "output_refused";
}

/** Bounds the size of an expendable record. The verdicts that refused a Part are the last to go. */
export function abridged(record: AuditRecord): AuditRecord {
  const clip = (text: string): string => text.slice(0, LONGEST_TEXT).toWellFormed();
  const verdicts =
    record.verdicts.length > MOST_LISTED
      ? record.verdicts.toSorted((a, b) => Number(a.accepted) - Number(b.accepted)).slice(0, MOST_LISTED)
      : record.verdicts;
  const texts = Object.entries(record).flatMap(([name, value]) =>
    typeof value === "string" ? [[name, clip(value)]] : [],
  );
  const extensions = record.extensions?.slice(0, MOST_LISTED).map(clip);
  // A slice keeps the whole of its string alive, and a clone does not.
  return structuredClone({ ...record, ...Object.fromEntries(texts), verdicts, extensions });
}
