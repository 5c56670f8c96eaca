import { isEncrypted } from "../egress/guard.ts";
import { sourceOf } from "../negotiation/card/source.ts";
import type { Downgrade } from "../negotiation/downgrade.ts";
import type { NegotiationEvent } from "../negotiation/events.ts";
import { isLocal, isPublic } from "../negotiation/trust.ts";
import { DEDUPLICATION_EXTENSION } from "../protocol/parameters.ts";
import type { MaybePromise } from "../protocol/values.ts";
import type { BackendContext, CardDraft } from "../server/hosted-agent.ts";
import type { AdmittedCall } from "../tasks/executor.ts";
import { Downgrades } from "./downgrades.ts";
import type { FrontingSettings } from "./settings.ts";
import { Upstream, type UpstreamOptions } from "./upstream/upstream.ts";

export interface Fronting extends FrontingSettings {
  readonly publicUrl: string | undefined;
}

/** An upstream as the configuration presents it, with its downgrades kept in the store. */
export class FrontedAgent extends Upstream {
  readonly downgrades: Downgrades;
  private readonly fronting: Fronting;
  private readonly upstreamUrl: URL | undefined;
  /** The host takes a new object for a new card. */
  private readonly overridden = new WeakMap<CardDraft, CardDraft>();

  constructor(upstream: UpstreamOptions, fronting: Fronting, context: BackendContext) {
    const downgrades = new Downgrades(context.store);
    const approve = (downgrade: Downgrade): Promise<boolean> => downgrades.isApproved(downgrade);
    super({ ...upstream, baselines: downgrades, approve, onEvent: observerFor(context) }, context);
    this.downgrades = downgrades;
    this.fronting = fronting;
    this.upstreamUrl = sourceOf(upstream.url).url;
  }

  get inlineParts(): boolean {
    const { partLinks } = this.fronting;
    return partLinks === "auto" ? !this.canReachLinks() : partLinks === "inline";
  }

  override card(): MaybePromise<CardDraft> {
    const draft = super.card();
    return draft instanceof Promise
      ? draft.then((found) => this.withOverrides(found))
      : this.withOverrides(draft);
  }

  override async extendedCard(call: AdmittedCall): Promise<CardDraft> {
    // An extended card exists to tell of more skills.
    const draft = await super.extendedCard(call);
    return { ...this.withOverrides(draft), skills: draft.skills };
  }

  private withOverrides(draft: CardDraft): CardDraft {
    const { card } = this.fronting;
    if (card === undefined) return draft;
    let result = this.overridden.get(draft);
    if (result === undefined) {
      // A skill's own modes would let in what the override leaves out.
      const skills = draft.skills?.map((skill) => ({
        ...skill,
        ...(card.defaultInputModes && { inputModes: undefined }),
        ...(card.defaultOutputModes && { outputModes: undefined }),
      }));
      result = { ...draft, skills, ...card };
      this.overridden.set(draft, result).set(result, result);
    }
    return result;
  }

  private canReachLinks(): boolean {
    const { publicUrl } = this.fronting;
    const base = publicUrl === undefined ? undefined : new URL(publicUrl);
    if (base && isPublic(base) && isEncrypted(base)) return true;
    // Another Parley fetches nothing but public addresses over TLS.
    const extensions = this.accepted?.card.capabilities.extensions ?? [];
    if (extensions.some(({ uri }) => uri === DEDUPLICATION_EXTENSION)) return false;
    return (
      (base !== undefined && !isLocal(base)) || (this.upstreamUrl !== undefined && isLocal(this.upstreamUrl))
    );
  }
}

function observerFor({ logger, countNegotiation }: BackendContext): (event: NegotiationEvent) => void {
  /** A blocked card is looked at every few seconds, and one line about it is enough. */
  let lastDowngrade = "";
  return (event) => {
    countNegotiation(outcomeOf(event));
    if (event.type === "negotiated") {
      lastDowngrade = "";
      logger.debug({ interface: event.contract.interface, ms: event.durationMs }, "Negotiated a contract");
    } else if (event.type === "downgrade" && JSON.stringify(event) !== lastDowngrade) {
      lastDowngrade = JSON.stringify(event);
      const news = event.approved ? "was approved" : "is blocked. Review it with `parley approve`";
      logger.warn({ losses: event.losses }, `A weaker card ${news}`);
    }
  };
}

function outcomeOf(event: NegotiationEvent): string {
  switch (event.type) {
    case "card":
      return `card_${event.outcome}`;
    case "refused":
      return `refused_${event.refusal.code.replace(".", "_")}`;
    case "downgrade":
      return event.approved ? "downgrade_approved" : "downgrade_blocked";
    case "first-choice":
      return event.succeeded ? "first_choice_succeeded" : "first_choice_failed";
    case "fallback":
      return `fallback_${event.kind}`;
    default:
      return event.type.replaceAll("-", "_");
  }
}
