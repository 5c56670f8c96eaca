import type { Identity } from "../../protocol/caller.ts";
import { A2AError } from "../../protocol/errors.ts";
import { OPERATIONS, type Operation } from "../../protocol/operations.ts";
import type { AccessRule } from "../settings/auth.ts";
import { missingScopes, scopesLacking, signInRequired } from "./authenticator.ts";

function isFor({ principals }: AccessRule, principal: string): boolean {
  if (!principals) return true;
  if (principal === "") return principals.includes("anonymous");
  return principals.some((name) =>
    name.endsWith("*") ? principal.startsWith(name.slice(0, -1)) : principal === name,
  );
}

/** Passes if any rule allows the call. It looks at no task, so a refusal reveals none. */
export function checkRules(
  rules: readonly AccessRule[],
  identity: Identity,
  operation: Operation,
  canSignIn: boolean,
): void {
  let lacking: string[] | undefined;
  for (const rule of rules) {
    if (!isFor(rule, identity.principal) || rule.operations?.includes(operation) === false) continue;
    lacking = scopesLacking(identity, rule.scopes);
    if (lacking.length === 0) return;
  }
  if (identity.principal === "" && canSignIn) throw signInRequired();
  if (lacking) throw missingScopes(lacking);
  throw new A2AError("PERMISSION_DENIED", `You may not call ${OPERATIONS[operation].method} on this agent.`, {
    rule: "auth.rule",
  });
}

export function admitsAnonymous(rules: readonly AccessRule[] | undefined): boolean {
  return rules?.some((rule) => isFor(rule, "") && rule.scopes.length === 0) ?? true;
}

/** The rules that could allow some principal that begins with `prefix`. */
export function rulesReaching(prefix: string, rules: readonly AccessRule[]): AccessRule[] {
  return rules.filter(
    (rule) => isFor(rule, prefix) || rule.principals?.some((name) => name.startsWith(prefix)),
  );
}

export function scopesAlwaysNeeded(rules: readonly AccessRule[]): string[] {
  return rules[0]?.scopes.filter((scope) => rules.every((rule) => rule.scopes.includes(scope))) ?? [];
}
