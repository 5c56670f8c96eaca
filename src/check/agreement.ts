// Turns what each interface showed into results, by holding the interfaces against one another.
import type { ProtocolVersion } from "../protocol/parameters.ts";
import type { JsonValue } from "../protocol/values.ts";
import { contrast } from "./differences.ts";
import { hashOf } from "./normalise.ts";
import type { Observation } from "./observation.ts";
import type { Result } from "./report.ts";

export interface Witness {
  readonly label: string;
  readonly version: ProtocolVersion;
  readonly observation: Observation;
}

type Aspect = "exact" | "portable" | "similar";

interface Account {
  readonly label: string;
  readonly value: JsonValue;
  readonly hash: string;
}

function accountOf({ label, observation }: Witness, aspect: Aspect): Account | undefined {
  const value = observation[aspect];
  return value === undefined ? undefined : { label, value, hash: hashOf(value) };
}

/** The commonest account. Card order settles a tie. */
function consensusOf(accounts: readonly Account[]): Account | undefined {
  const support = (account: Account): number => accounts.filter(({ hash }) => hash === account.hash).length;
  return accounts.toSorted((one, other) => support(other) - support(one))[0];
}

/** `onlyCompares` marks a case that proves nothing on one interface alone. */
export function resultFor(witness: Witness, all: readonly Witness[], onlyCompares: boolean): Result {
  const { failsAlone, exact: _exact, portable: _portable, similar: _similar, ...own } = witness.observation;
  const alike = all.filter(({ version }) => version === witness.version);
  if (own.status !== "passed") {
    const passing = failsAlone ? alike.filter(({ observation }) => observation.status === "passed") : [];
    if (passing.length === 0) return own;
    const others = passing.map(({ label }) => label).join(", ");
    return { ...own, status: "failed", message: `${own.message} The same request passes on ${others}.` };
  }

  const strict: Aspect = witness.version === "1.0" ? "exact" : "portable";
  let result: Result = own;
  let wasCompared = false;
  for (const aspect of [strict, "similar"] as const) {
    const account = accountOf(witness, aspect);
    if (account === undefined) continue;
    const accounts = (aspect === "portable" ? all : alike).flatMap((each) => accountOf(each, aspect) ?? []);
    const { label, value, hash } = consensusOf(accounts) as Account;
    result = { hash: account.hash, ...result };
    wasCompared ||= accounts.length > 1;
    if (hash === account.hash) continue;
    return {
      ...result,
      status: aspect === strict ? "failed" : "warning",
      message: `The answer differs from that of ${label}${aspect === strict ? "" : ", which may be the agent's own doing"}.`,
      ...contrast(label, value, account.value),
    };
  }
  return wasCompared || !onlyCompares
    ? result
    : { status: "untested", message: "There is no other interface to compare with." };
}
