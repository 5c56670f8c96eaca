// Keeps an agent's card current, and lets in only those that are trusted and no weaker than the last.
import { isDeepStrictEqual } from "node:util";
import { A2AError } from "../protocol/errors.ts";
import type { MaybePromise, OneOf } from "../protocol/values.ts";
import type { MovedPorts } from "./addresses.ts";
import { type DiscoveredCard, type Retrieval, retrieve } from "./card/discover.ts";
import { findMovedPorts, type PortOptions } from "./card/ports.ts";
import { verifyCard } from "./card/signature.ts";
import type { Source } from "./card/source.ts";
import type { Abilities, SignatureStatus } from "./contract.ts";
import {
  type Baseline,
  type BaselineStore,
  bestRoute,
  type Downgrade,
  downgraded,
  lossesBetween,
} from "./downgrade.ts";
import type { NegotiationEvent } from "./events.ts";
import type { CheckedPolicy } from "./policy.ts";
import { refusalError } from "./refusal.ts";
import { type Offer, signatureOf } from "./situation.ts";

export interface WatchOptions extends PortOptions {
  /** Asked while a refreshed card is weaker than the accepted one. Calls that need a contract wait for it. */
  readonly approve?: ((downgrade: Downgrade) => MaybePromise<boolean>) | undefined;
  /** Without it, the accepted card is remembered for the life of the process. */
  readonly baselines?: BaselineStore | undefined;
}

interface Watch extends WatchOptions {
  readonly source: Source;
  readonly abilities: Abilities;
  readonly policy: CheckedPolicy;
  readonly emit: (event: NegotiationEvent) => void;
}

export interface AcceptedCard extends DiscoveredCard {
  readonly signature: SignatureStatus;
  readonly movedPorts: MovedPorts | undefined;
}

/** What new contracts rest on. It stays the same object for as long as the card stays the same. */
export type Standing = OneOf<{ offer: Offer; failure: A2AError }>;

/** How long a failure stands, and so how soon an approval given elsewhere is noticed. */
const RETRY_AFTER_MS = 2000;

export class CardWatch {
  accepted: AcceptedCard | undefined;
  private readonly options: Watch;
  private standing: Standing | undefined;
  private checkedAt = 0;
  private staleAt = 0;
  private checking: Promise<Standing> | undefined;
  private retrieval: Retrieval | undefined;
  private baseline: Baseline | undefined;

  constructor(options: Watch) {
    this.options = options;
  }

  /** A stale card is still answered with, while it is checked. A stale failure is not. */
  get(): MaybePromise<Standing> {
    const { standing } = this;
    if (standing && Date.now() < this.staleAt) return standing;
    const checking = this.check();
    return standing?.offer ? standing : checking;
  }

  /** Joins a check that is under way. It never rejects. */
  check(): Promise<Standing> {
    this.checking ??= this.revalidate().then((standing) => {
      this.checking = undefined;
      this.standing = standing;
      return standing;
    });
    return this.checking;
  }

  async settled(): Promise<void> {
    await this.checking;
  }

  /** Brings the next check forward, but not so far that every failing call would cause one. */
  doubt(): void {
    this.staleAt = Math.min(this.staleAt, this.checkedAt + RETRY_AFTER_MS);
  }

  private async revalidate(): Promise<Standing> {
    const { source, emit } = this.options;
    let freshForMs = RETRY_AFTER_MS;
    try {
      this.retrieval = await retrieve(source, this.options, this.retrieval);
      const standing = await this.admit(this.retrieval.discovered);
      // A card that offers no way in is a failure too, and is looked at again as soon.
      if (standing.offer?.card === this.baseline?.card) freshForMs = this.retrieval.freshForMs;
      emit({ type: "card", outcome: standing === this.standing ? "unchanged" : "changed" });
      return standing;
    } catch (error) {
      emit({ type: "card", outcome: "failed" });
      const failure =
        error instanceof A2AError
          ? error
          : new A2AError("INTERNAL", "The agent's card could not be checked.", {
              unsent: true,
              cause: error,
            });
      // An outage says nothing against the card in hand. A forged or weaker card does.
      const isVerdict = failure.rule === "card.signature" || failure.rule === "card.downgraded";
      return !isVerdict && this.standing?.offer ? this.standing : { failure };
    } finally {
      this.checkedAt = Date.now();
      this.staleAt = this.checkedAt + freshForMs;
    }
  }

  private async admit(discovered: DiscoveredCard): Promise<Standing> {
    const { source, abilities, policy, egress, baselines } = this.options;
    // Even an unchanged card is verified again, since its key may have been withdrawn.
    if (policy.signature) await verifyCard(discovered.json, policy.signature, egress);
    const { card, url, software } = discovered;
    const movedPorts = await this.movedPortsOf(discovered);
    const baseline = { card, typed: source.url?.href, url, movedPorts };
    const offer = { ...baseline, software, verified: policy.signature !== undefined };
    if (this.standing && isDeepStrictEqual(offer, this.standing.offer)) return this.standing;

    const stored = (await baselines?.load()) ?? this.baseline;
    if (stored && stored.typed === offer.typed) await this.holdTheLine(stored, offer);
    // A card that leads nowhere must not become the measure of the next one.
    if (bestRoute(offer, abilities, policy)) {
      await baselines?.save(JSON.parse(JSON.stringify(baseline)));
      this.baseline = baseline;
    }
    this.accepted = { ...discovered, movedPorts, signature: signatureOf(offer) };
    return { offer };
  }

  /** What was found holds for as long as the card does, so that an outage cannot redirect calls. */
  private async movedPortsOf({ card, url }: DiscoveredCard): Promise<MovedPorts | undefined> {
    const { accepted, options } = this;
    const typed = options.source.url?.href;
    if (typed === undefined || url === undefined) return undefined;
    if (accepted?.movedPorts && isDeepStrictEqual(accepted.card, card)) return accepted.movedPorts;
    const found = await findMovedPorts({ ...options, card, typed, served: new URL(url) });
    return Object.keys(found).length > 0 ? found : undefined;
  }

  private async holdTheLine(baseline: Baseline, offer: Offer): Promise<void> {
    const { abilities, policy, approve, emit } = this.options;
    const losses = lossesBetween(baseline, offer, abilities, policy);
    if (losses.length === 0) return;
    this.standing = undefined;
    const approved = (await approve?.({ losses, card: offer.card })) === true;
    emit({ type: "downgrade", approved, losses });
    if (!approved) throw refusalError(downgraded(losses));
  }
}
