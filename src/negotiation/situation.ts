import type { AgentCard, AgentSkill } from "../protocol/model.ts";
import type { MovedPorts } from "./addresses.ts";
import type { Abilities, MatrixRow, Needs, SignatureStatus } from "./contract.ts";
import type { CheckedPolicy } from "./policy.ts";
import type { Obstacle } from "./refusal.ts";
import { Trust } from "./trust.ts";

/** A card, and what is known about where it came from. */
export interface Offer {
  readonly card: AgentCard;
  /** The URL that the user gave. Absent when they supplied the card itself. */
  readonly typed?: string | undefined;
  /** The URL that answered, after redirects. The default is `typed`. */
  readonly url?: string | undefined;
  readonly movedPorts?: MovedPorts | undefined;
  /** What the card's server calls itself. */
  readonly software?: string | undefined;
  /** A key that policy trusts has signed it. */
  readonly verified?: boolean | undefined;
}

/** All that a negotiation takes into account. */
export interface Situation extends Pick<Offer, "movedPorts" | "software"> {
  readonly card: AgentCard;
  readonly signature: SignatureStatus;
  readonly abilities: Abilities;
  readonly policy: CheckedPolicy;
  readonly needs: Needs;
  readonly skill: AgentSkill | undefined;
  readonly trust: Trust;
  /** Where the card was served. */
  readonly served: URL | undefined;
}

/** What was made of one axis of the negotiation. */
export interface Weighed<T> {
  readonly choice: T;
  readonly rows: readonly MatrixRow[];
  readonly obstacle?: Obstacle | undefined;
}

export function signatureOf({ card, verified }: Offer): SignatureStatus {
  if (verified) return "verified";
  return card.signatures?.length ? "unverified" : "none";
}

export function situationOf(
  offer: Offer,
  abilities: Abilities,
  policy: CheckedPolicy,
  needs: Needs,
): Situation {
  const { card, typed, url = typed, movedPorts, software } = offer;
  return {
    card,
    movedPorts,
    software,
    signature: signatureOf(offer),
    abilities,
    policy,
    needs,
    skill: card.skills.find(({ id }) => id === needs.skill),
    trust: new Trust(typed),
    served: url === undefined ? undefined : new URL(url),
  };
}
