import { KiB } from "../../protocol/limits.ts";
import { keyOf } from "./keys.ts";
import { execute, type Program, row, rows } from "./program.ts";

const INSERT = "INSERT INTO parley_values (agent, name, value) VALUES (?, ?, ?) ON CONFLICT (agent, name)";

export function* readValue(agent: string, name: string): Program<string | undefined> {
  const sql = "SELECT value FROM parley_values WHERE agent = ? AND name = ?";
  const found = yield* row<{ value: string }>(sql, agent, keyOf(name));
  return found && JSON.parse(found.value);
}

export function* writeValue(agent: string, name: string, value: string | undefined): Program {
  yield* value === undefined
    ? execute("DELETE FROM parley_values WHERE agent = ? AND name = ?", agent, keyOf(name))
    : execute(`${INSERT} DO UPDATE SET value = excluded.value`, agent, keyOf(name), JSON.stringify(value));
}

export function* ensureValue(agent: string, name: string, value: string): Program<string> {
  yield* execute(`${INSERT} DO NOTHING`, agent, keyOf(name), JSON.stringify(value));
  return (yield* readValue(agent, name)) ?? value;
}

/** Agents go by keys everywhere else, so this is where a tool finds their names. */
export const AGENT_NAME = "parley.agent";

export function* listAgents(): Program<string[]> {
  const found = yield* rows<{ value: string }>("SELECT value FROM parley_values WHERE name = ?", AGENT_NAME);
  return found.map(({ value }): string => JSON.parse(value)).sort();
}

/** Larger than the gaps in a full file, into which a small write may still fit. */
const PROBE = "x".repeat(32 * KiB);

/** Needs room as a request would, and leaves nothing behind. */
export function* probe(agent: string): Program {
  yield* writeValue(agent, "parley.probe", PROBE);
  yield* writeValue(agent, "parley.probe", undefined);
}
