import pg from "pg";
import { type Dialect, inDialect, type Program, type Statement } from "../sql/program.ts";

const DIALECT: Dialect = {
  serial: "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
  key: 'TEXT COLLATE "C"',
  clustered: "",
  now: "CAST(extract(epoch FROM statement_timestamp()) * 1000 AS BIGINT)",
  lock: "FOR UPDATE",
};

/** Every BIGINT in the schema fits a number. */
export const TYPES = new pg.TypeOverrides();
TYPES.setTypeParser(pg.types.builtins.INT8, Number);

/** Statements are made of the store's own constants, so there are only so many. */
const translations = new Map<string, { name: string; text: string }>();

function translate({ sql, wanted }: Statement): { name: string; text: string } {
  let translation = translations.get(sql);
  if (!translation) {
    let count = 0;
    const text = inDialect(sql, DIALECT).replaceAll("?", () => `$${++count}`);
    translation = {
      name: `parley_${translations.size}`,
      text: wanted === "id" ? `${text} RETURNING id` : text,
    };
    translations.set(sql, translation);
  }
  return translation;
}

export async function runProgram<Result>(
  on: pg.Pool | pg.ClientBase,
  program: Program<Result>,
): Promise<Result> {
  let step = program.next();
  while (!step.done) {
    const { values, wanted } = step.value;
    const { name, text } = translate(step.value);
    const { rows, rowCount } = await on.query({ name, text, values: [...values] });
    step = program.next({ rows, row: rows[0], count: rowCount, id: rows[0]?.id }[wanted]);
  }
  return step.value;
}
