import type { Owner } from "../../protocol/caller.ts";
import { keyOf } from "./keys.ts";
import { execute, type Program, row } from "./program.ts";
import type { Session } from "./session.ts";

const NOTE = `
  INSERT INTO parley_contexts (agent, owner, context, written_at) VALUES (?, ?, ?, ?)
  ON CONFLICT (context, owner) DO UPDATE SET written_at = excluded.written_at`;
const FIND = `
  SELECT 1 FROM parley_contexts WHERE context = ? AND owner = ?
  UNION ALL SELECT 1 FROM parley_tasks WHERE context = ? AND owner = ? AND issued_context = 1 LIMIT 1`;

export function noteContext(session: Session, owner: Owner, contextId: string): Program<number> {
  return execute(NOTE, session.agent, session.keyOfOwner(owner), keyOf(contextId), Date.now());
}

export function* wasIssuedContext(session: Session, owner: Owner, contextId: string): Program<boolean> {
  const values = [keyOf(contextId), session.keyOfOwner(owner)];
  return (yield* row(FIND, ...values, ...values)) !== undefined;
}
