import { Egress } from "../egress/egress.ts";
import type { A2AError } from "../protocol/errors.ts";
import type { ServiceParameters } from "../protocol/operations.ts";
import { checkSettings } from "../protocol/settings/check.ts";
import type { MaybePromise } from "../protocol/values.ts";
import { pinnedKeysOf } from "./card/keys.ts";
import { sourceOf } from "./card/source.ts";
import { type AcceptedCard, CardWatch, type Standing, type WatchOptions } from "./card-watch.ts";
import type { Abilities, Contract, Needs, Outcome, Route } from "./contract.ts";
import { Authenticator, heldIn } from "./credentials/authenticator.ts";
import { credentialsInCode } from "./credentials/settings.ts";
import type { NegotiationEvent, UsageEvent } from "./events.ts";
import { negotiate } from "./negotiate.ts";
import { type CheckedPolicy, type Policy, policySchema } from "./policy.ts";
import { type Refusal, type RefusalCode, refusalError } from "./refusal.ts";
import { Trust } from "./trust.ts";

export interface NegotiatorOptions extends WatchOptions {
  /** A host, a base URL, a card's URL, a file, or the card itself. */
  readonly source: string | URL | object;
  readonly abilities: Omit<Abilities, "credentials">;
  readonly policy?: Policy | undefined;
  /** Requirements are met by each caller's own credentials. */
  readonly forwardCredentials?: boolean | undefined;
  /** Negotiates as if any credential could be had, to show what would be needed. */
  readonly planning?: boolean | undefined;
  readonly onEvent?: ((event: NegotiationEvent) => void) | undefined;
}

const MOST_CONTRACTS = 256;
const NO_NEEDS: Needs = {};

/**
 * Contracts with one agent, for one client under one policy. They are cached by the job's needs, and
 * dropped when the card changes. Nothing is fetched until the first is asked for.
 */
export class Negotiator {
  private readonly abilities: Abilities;
  private readonly policy: CheckedPolicy;
  private readonly onEvent: NegotiatorOptions["onEvent"];
  private readonly watch: CardWatch;
  private readonly authenticator: Authenticator;
  private readonly outcomes = new Map<string, Outcome>();
  private outcomesRestOn: Standing | undefined;

  constructor(options: NegotiatorOptions) {
    const source = sourceOf(options.source);
    const credentials = checkSettings(credentialsInCode, options.credentials ?? {});
    const policy = checkSettings(policySchema, options.policy ?? {});
    // A key that cannot be read is the operator's mistake, and should show now.
    policy.signature?.keys.forEach(pinnedKeysOf);
    const held = { ...heldIn(credentials), forwarded: options.forwardCredentials };
    const abilities = { ...options.abilities, credentials: options.planning ? undefined : held };
    const emit = (event: NegotiationEvent): void => this.emit(event);
    this.abilities = abilities;
    this.policy = policy;
    this.onEvent = options.onEvent;
    this.watch = new CardWatch({ ...options, source, abilities, policy, credentials, emit });
    this.authenticator = new Authenticator(
      credentials,
      new Trust(source.url?.href),
      new Egress(options.egress),
    );
  }

  /** The card last accepted. It stays when a later one is refused. */
  get current(): AcceptedCard | undefined {
    return this.watch.accepted;
  }

  /** Synchronous once the card is known. A refusal is thrown as NEGOTIATION_FAILED. */
  contract(needs: Needs = NO_NEEDS): MaybePromise<Contract> {
    const standing = this.watch.get();
    if (!(standing instanceof Promise)) return this.contractOn(standing, needs);
    const askedAt = performance.now();
    return standing.then((settled) => this.contractOn(settled, needs, askedAt));
  }

  /** The same, with a refusal and its matrix as a result. */
  async outcome(needs: Needs = NO_NEEDS): Promise<Outcome> {
    const askedAt = performance.now();
    return this.outcomeOn(await this.watch.get(), needs, askedAt);
  }

  /** Checks the card now, fresh or not. What went wrong shows in the next contract asked for. */
  async refresh(): Promise<void> {
    await this.watch.check();
  }

  /** The credentials for one call. Synchronous unless a token has to be fetched. */
  parameters(route: Route): MaybePromise<ServiceParameters> {
    return this.authenticator.parameters(route);
  }

  /** Takes note that the agent refused these parameters. True if another attempt may carry a new token. */
  invalidate(route: Route, sent: ServiceParameters): boolean {
    return this.authenticator.invalidate(route, sent);
  }

  /** A new way out that reaches the route, with the client certificate if it may have it. The caller closes it. */
  egressFor(route: Route): Egress {
    return this.authenticator.egressFor(route);
  }

  report(event: UsageEvent): void {
    if (event.type === "mismatch" || (event.type === "fallback" && event.kind === "route"))
      this.watch.doubt();
    this.emit(event);
  }

  /** Waits for a check that is under way, after which nothing more is written to `baselines`. */
  async close(): Promise<void> {
    await this.watch.settled();
  }

  private contractOn(standing: Standing, needs: Needs, askedAt?: number): Contract {
    const { contract, refusal } = this.outcomeOn(standing, needs, askedAt);
    if (contract) return contract;
    throw standing.failure ?? refusalError(refusal);
  }

  private outcomeOn(standing: Standing, needs: Needs, askedAt?: number): Outcome {
    if (standing !== this.outcomesRestOn) {
      this.outcomes.clear();
      this.outcomesRestOn = standing;
    }
    const key = needs === NO_NEEDS ? "{}" : JSON.stringify(needs);
    const cached = this.outcomes.get(key);
    if (cached) return cached;

    const startedAt = askedAt ?? performance.now();
    const outcome: Outcome = standing.offer
      ? negotiate(standing.offer, this.abilities, this.policy, needs)
      : { refusal: refusalIn(standing.failure) };
    if (this.outcomes.size === MOST_CONTRACTS) this.outcomes.clear();
    this.outcomes.set(key, outcome);
    const durationMs = performance.now() - startedAt;
    const { contract, refusal } = outcome;
    this.emit(
      contract ? { type: "negotiated", contract, durationMs } : { type: "refused", refusal, durationMs },
    );
    return outcome;
  }

  private emit(event: NegotiationEvent): void {
    try {
      this.onEvent?.(event);
    } catch (error) {
      // An observer's fault must neither fail a call nor go unseen.
      process.emitWarning(error as Error);
    }
  }
}

/** Any other failure, such as a missing file, is no outcome of negotiation. */
function refusalIn(failure: A2AError): Refusal {
  if (failure.reason !== "NEGOTIATION_FAILED") throw failure;
  return {
    code: failure.rule as RefusalCode,
    message: failure.message,
    hint: failure.hint ?? "",
    matrix: [],
  };
}
