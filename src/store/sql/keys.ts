// Callers choose ids of any length and any characters, and neither database takes NUL or a long index key.
// So columns that are compared hold keys, and text that is read back is stored as JSON.
import type { Owner } from "../../protocol/caller.ts";
import { digest } from "../digest.ts";

const PLAIN = /^[\w.:-]{1,64}$/;

/** An ordinary id is its own key, which keeps ids that are ordered by time together in an index. */
export function keyOf(id: string): string {
  return PLAIN.test(id) ? id : `#${digest(JSON.stringify(id))}`;
}

export function optionalKey(id: string | undefined): string | undefined {
  return id === undefined ? undefined : keyOf(id);
}

export function agentKey(agent: string): string {
  return digest(JSON.stringify(agent)).slice(0, 12);
}

/** It covers the agent, so a query by owner needs no other scope. */
export function ownerKey(agent: string, { principal, tenant }: Owner): string {
  return digest(JSON.stringify([agent, principal, tenant]));
}

/** A LIKE pattern that matches at least every JSON text with this string in it. */
export function mentioning(text: string | undefined): string | undefined {
  return text ? `%${/[\w.-]{1,64}/.exec(text)?.[0] ?? ""}%` : undefined;
}
