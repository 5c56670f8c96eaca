// The store's logic is written once, as generators that yield statements. SQLite runs them with no promise
// in between, and PostgreSQL awaits each.

export type Value = string | number | null;

export interface Statement {
  /** `?` marks a parameter, and a word in braces is something that the dialects spell differently. */
  readonly sql: string;
  readonly values: readonly Value[];
  readonly wanted: "rows" | "row" | "count" | "id";
}

export type Program<Result = void> = Generator<Statement, Result, unknown>;

export interface Dialect {
  /** The type of a primary key that numbers itself. */
  readonly serial: string;
  /** The type of text that is compared byte by byte. */
  readonly key: string;
  /** Ends the definition of a table of small rows that are only ever found by their primary key. */
  readonly clustered: string;
  /** The database's own time, in epoch milliseconds. */
  readonly now: string;
  /** Ends a SELECT whose rows nobody else may change before the transaction ends. */
  readonly lock: string;
}

export function* rows<Row>(sql: string, ...values: Value[]): Program<Row[]> {
  return (yield { sql, values, wanted: "rows" }) as Row[];
}

export function* row<Row>(sql: string, ...values: Value[]): Program<Row | undefined> {
  return (yield { sql, values, wanted: "row" }) as Row | undefined;
}

/** Gives the number of rows changed. */
export function* execute(sql: string, ...values: Value[]): Program<number> {
  return (yield { sql, values, wanted: "count" }) as number;
}

/** Gives the id of the new row, or undefined if a conflict left it out. */
export function* insert(sql: string, ...values: Value[]): Program<number | undefined> {
  return (yield { sql, values, wanted: "id" }) as number | undefined;
}

export function inDialect(sql: string, dialect: Dialect): string {
  return sql.replace(/\{(\w+)\}/g, (_, word: keyof Dialect) => dialect[word]);
}

/** Conditions that a query has only some of. Each holds its values, and is left out if the last is undefined. */
export type Condition = readonly [sql: string, ...values: (Value | undefined)[]];

export function allOf(...conditions: Condition[]): { sql: string; values: Value[] } {
  const present = conditions.filter((condition) => condition.at(-1) !== undefined);
  return {
    sql: present.map(([sql]) => sql).join(" AND "),
    values: present.flatMap(([, ...values]) => values as Value[]),
  };
}
