// Tells whether a refreshed card is weaker than the one accepted before it.
import { inputModesOf, Modes, outputModesOf } from "../parts/media-types.ts";
import type { AgentCard } from "../protocol/model.ts";
import { isWithin } from "./axes/modes.ts";
import { chooseRoutes } from "./axes/routes.ts";
import type { Abilities, Route } from "./contract.ts";
import type { CheckedPolicy } from "./policy.ts";
import { listed, type Obstacle, printable, quoted } from "./refusal.ts";
import { describeSchemes, strengthOf, weakestOf } from "./schemes.ts";
import { type Offer, situationOf } from "./situation.ts";

export interface Loss {
  readonly kind: "tls" | "version" | "authentication" | "signature" | "media-type";
  /** Safe to print. */
  readonly message: string;
}

/** What a person is asked to approve. */
export interface Downgrade {
  readonly losses: readonly Loss[];
  readonly card: AgentCard;
}

/**
 * The card last accepted, as plain JSON. It is the card that is kept and not its contract, so that both
 * can be weighed under today's policy, and a change of policy is never mistaken for a change of card.
 */
export type Baseline = Pick<Offer, "card" | "typed" | "url" | "movedPorts">;

/** Keeps one agent's baseline across restarts. */
export interface BaselineStore {
  load(): Promise<Baseline | undefined>;
  save(baseline: Baseline): Promise<void>;
}

/** Past this many modes that changed, a person looks, and the comparison stays quick. */
const MOST_MODES_COMPARED = 256;

/** The route that would be chosen or, if credentials are lacking, the one that would be once they are had. */
export function bestRoute(offer: Offer, abilities: Abilities, policy: CheckedPolicy): Route | undefined {
  const choose = (able: Abilities): Route | undefined =>
    chooseRoutes(situationOf(offer, able, policy, {})).choice[0];
  return choose(abilities) ?? choose({ ...abilities, credentials: undefined });
}

export function lossesBetween(
  before: Offer,
  after: Offer,
  abilities: Abilities,
  policy: CheckedPolicy,
): Loss[] {
  const [had, has] = [bestRoute(before, abilities, policy), bestRoute(after, abilities, policy)];
  const losses = had && has ? routeLosses(had, has) : [];
  if (!losses.some(({ kind }) => kind === "authentication"))
    losses.push(...easierWayIn(before.card, after.card));
  if (before.card.signatures && !after.card.signatures)
    losses.push({ kind: "signature", message: "It is no longer signed." });
  return [
    ...losses,
    ...modeLosses("takes", inputModesOf(before.card), inputModesOf(after.card)),
    ...modeLosses("gives", outputModesOf(before.card), outputModesOf(after.card)),
  ];
}

export function downgraded(losses: readonly Loss[]): Obstacle {
  return {
    code: "card.downgraded",
    message: `The agent's card is weaker than the one accepted before. ${losses.map(({ message }) => message).join(" ")}`,
    hint: "If the change is meant, approve it: `parley approve` for a gateway, the `approve` option in code.",
  };
}

function routeLosses(had: Route, has: Route): Loss[] {
  const losses: Loss[] = [];
  if (had.encrypted && !has.encrypted) losses.push({ kind: "tls", message: "It no longer offers TLS." });
  if (has.dialect < had.dialect) {
    losses.push({ kind: "version", message: `Its version falls from ${had.dialect} to ${has.dialect}.` });
  }
  const [old, now] = [had.security.schemes, has.security.schemes];
  if (strengthOf(now) < strengthOf(old)) {
    const change = `from ${printable(describeSchemes(old))} to ${printable(describeSchemes(now))}`;
    losses.push({ kind: "authentication", message: `Signing in falls ${change}.` });
  }
  return losses;
}

/** Our own way in may be as strong as ever, while a gateway's callers are let in by a weaker one. */
function easierWayIn(before: AgentCard, after: AgentCard): Loss[] {
  const loss = (subject: string): Loss[] => [
    { kind: "authentication", message: `${subject} admits callers on weaker credentials, or none.` },
  ];
  const floors = (card: AgentCard): [number, Map<string, number>] => {
    const floor = weakestOf(card.securityRequirements, card);
    const ofSkills = card.skills.map(
      ({ id, securityRequirements: own }) => [id, own ? weakestOf(own, card) : floor] as const,
    );
    // Of two skills with one id, it is the first that a job gets.
    return [floor, new Map(ofSkills.reverse())];
  };
  const [[oldFloor, oldSkills], [newFloor, newSkills]] = [floors(before), floors(after)];
  if (newFloor < oldFloor) return loss("It");
  const eased = [...newSkills].find(([id, floor]) => floor < (oldSkills.get(id) ?? oldFloor));
  return eased ? loss(`Its skill ${quoted(eased[0])}`) : [];
}

function modeLosses(verb: string, before: readonly string[], after: readonly string[]): Loss[] {
  const kept = new Set(after);
  const modes = new Modes(after);
  const changed = before.filter((mode) => !kept.has(mode));
  const lost =
    changed.length > MOST_MODES_COMPARED ? changed : changed.filter((mode) => !isWithin(mode, modes));
  return lost.length === 0 ? [] : [{ kind: "media-type", message: `It no longer ${verb} ${listed(lost)}.` }];
}
