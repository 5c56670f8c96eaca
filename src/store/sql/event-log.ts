// The events of one commit share a row, one to a line, since a row costs more than a small event does.
import { KiB } from "../../protocol/limits.ts";
import { takeBytes } from "../rules.ts";
import { keyOf } from "./keys.ts";
import { execute, type Program, rows } from "./program.ts";

const ROW_BYTES = 32 * KiB;
const SIZES_PER_QUERY = 256;

const APPEND = "INSERT INTO parley_events (task_id, last_sequence, size, lines) VALUES (?, ?, ?, ?)";
const LOG_AFTER = `
  FROM parley_events
  WHERE task_id = (SELECT id FROM parley_tasks WHERE task = ? AND owner = ?) AND last_sequence > ?`;
const SIZES = `SELECT last_sequence, size ${LOG_AFTER} ORDER BY last_sequence LIMIT ${SIZES_PER_QUERY}`;
const LINES = `SELECT last_sequence, lines ${LOG_AFTER} AND last_sequence <= ? ORDER BY last_sequence`;

export function* appendEvents(taskRow: number, after: number, events: readonly string[]): Program {
  for (let done = 0; done < events.length; ) {
    const packed = takeBytes(events, done, ROW_BYTES);
    const lines = packed.join("\n");
    done += packed.length;
    yield* execute(APPEND, taskRow, after + done, lines.length - (packed.length - 1), lines);
  }
}

export function* readEvents(
  owner: string,
  taskId: string,
  after: number,
  maxBytes: number,
): Program<string[]> {
  const task = keyOf(taskId);
  const end = maxBytes === Infinity ? Number.MAX_SAFE_INTEGER : yield* findEnd(owner, task, after, maxBytes);
  const found = yield* rows<{ last_sequence: number; lines: string }>(LINES, task, owner, after, end);
  const events: string[] = [];
  for (const { lines } of found) for (const line of lines.split("\n")) events.push(line);
  const unread = (found.at(-1)?.last_sequence ?? after) - after;
  return takeBytes(events, events.length - unread, maxBytes);
}

/** Goes by sizes alone, so that no event is fetched only to be left out. */
function* findEnd(owner: string, task: string, after: number, maxBytes: number): Program<number> {
  let end = after;
  let bytes = 0;
  for (;;) {
    const sizes = yield* rows<{ last_sequence: number; size: number }>(SIZES, task, owner, end);
    for (const { last_sequence, size } of sizes) {
      // Most of the first row may have been read already, but all that precedes its last event fits a row.
      bytes += end === after ? Math.max(0, size - ROW_BYTES) : size;
      end = last_sequence;
      if (bytes > maxBytes) return end;
    }
    if (sizes.length < SIZES_PER_QUERY) return end;
  }
}
