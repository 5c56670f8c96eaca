import { setImmediate } from "node:timers/promises";
import { allOf, type Condition, row, rows } from "./program.ts";
import type { Session } from "./session.ts";

export interface Scan {
  /** Known in the other members as `r`. */
  readonly table: string;
  /** They include `id`. */
  readonly columns: string;
  readonly conditions: readonly Condition[];
  /** An index narrows the conditions down, so the table need not be walked. */
  readonly isIndexed?: boolean;
  readonly below?: number | undefined;
}

const IDS_PER_QUERY = 2000;
const ROWS_PER_QUERY = 200;

/**
 * Gives an agent's matching rows, newest first, a short range of ids at a time. Operators' work is rare, so
 * it gets no indexes for every request to maintain; and in such steps it holds up no request either.
 */
export async function* scan<Row extends { readonly id: number }>(
  session: Session,
  { table, columns, conditions, isIndexed, below = Infinity }: Scan,
): AsyncIterable<Row[]> {
  const ends = await session.read(
    row<{ low: number | null; high: number | null }>(
      `SELECT (SELECT min(id) FROM ${table}) AS low, (SELECT max(id) FROM ${table}) AS high`,
    ),
  );
  const lowest = ends?.low ?? Infinity;
  for (let end = Math.min(below, (ends?.high ?? 0) + 1); end > lowest; await setImmediate()) {
    const start = isIndexed ? lowest : end - IDS_PER_QUERY;
    const range = allOf(["agent = ?", session.agent], ["id >= ?", start], ["id < ?", end], ...conditions);
    const sql = `SELECT ${columns} FROM ${table} r WHERE ${range.sql} ORDER BY id DESC LIMIT ${ROWS_PER_QUERY}`;
    const found = await session.read(rows<Row>(sql, ...range.values));
    end = found[ROWS_PER_QUERY - 1]?.id ?? start;
    if (found.length > 0) yield found;
  }
}
