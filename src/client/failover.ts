import { isAnswer } from "../bindings/failures.ts";
import type { Route, Terms } from "../negotiation/contract.ts";
import { refusalError } from "../negotiation/refusal.ts";
import { type A2AError, hasReason, isInDoubt } from "../protocol/errors.ts";
import type { SendMessageRequest } from "../protocol/model.ts";
import type { Operation, RequestOf } from "../protocol/operations.ts";
import type { Errand, Link } from "./link.ts";
import { backOffMs, inDoubt, isRepeatable, isSend, pause } from "./resending.ts";
import { unlessAborted } from "./watchdog.ts";

/** How often a request that is safe to repeat is sent again after a connection broke under it. */
const MOST_RESENDS = 5;
const LONGEST_PAUSE_MS = 1000;

export function routeAt(terms: Terms, index: number): Route {
  return index === 0 ? terms : (terms.alternatives[index - 1] as Route);
}

/** Decides, each time one request fails, whether it may be sent again and by which route. */
export class Failover {
  /** The route in use: 0 for the first choice, and then the alternatives. */
  index: number;
  private readonly link: Link;
  private readonly errand: Errand;
  private readonly operation: Operation;
  private readonly request: RequestOf<Operation>;
  private routesLeft: number;
  private resends = 0;
  private mayRenegotiate: boolean;
  /** Set once the request may have reached the agent. From then on no refusal proves that it did not run. */
  private doubt: A2AError | undefined;

  constructor(
    link: Link,
    errand: Errand,
    operation: Operation,
    request: RequestOf<Operation>,
    index: number,
  ) {
    this.link = link;
    this.errand = errand;
    this.operation = operation;
    this.request = request;
    this.index = index;
    this.routesLeft = errand.terms.alternatives.length;
    this.mayRenegotiate = !errand.isBound;
  }

  /** Moves on to the next attempt, or throws what the caller should be told. */
  async after(error: A2AError, signal: AbortSignal): Promise<void> {
    const from = routeAt(this.errand.terms, this.index);
    if (!isAnswer(error) && !error.unsent) this.doubt = error;
    if (signal.aborted) throw this.conclusion(error);
    this.observe(from, error);
    if (!(await this.advance(error, signal))) throw this.conclusion(error);
    const to = routeAt(this.errand.terms, this.index);
    if (to !== from)
      this.link.negotiator.report({ type: "fallback", kind: "route", from, to, reason: error.reason });
  }

  private async advance(error: A2AError, signal: AbortSignal): Promise<boolean> {
    const { terms } = this.errand;
    const isUnavailable = hasReason(error, "UNAVAILABLE");
    if (error === this.doubt) {
      if (
        !isUnavailable ||
        this.resends === MOST_RESENDS ||
        !isRepeatable(terms, this.operation, this.request)
      )
        return false;
      await pause(backOffMs(this.resends++, LONGEST_PAUSE_MS), signal);
    } else if (!(error.unsent ? isUnavailable : this.contradictsCard(error))) {
      return false;
    } else if (this.routesLeft === 0) {
      return this.renegotiate(signal);
    } else {
      this.routesLeft--;
    }
    this.index = (this.index + 1) % (terms.alternatives.length + 1);
    return true;
  }

  /** The card may have changed since it was read. Returns whether that gave the errand new terms. */
  private async renegotiate(signal: AbortSignal): Promise<boolean> {
    if (!this.mayRenegotiate || this.doubt) return false;
    this.mayRenegotiate = false;
    const { negotiator, options } = this.link;
    const outcome = negotiator.refresh().then(() => negotiator.outcome(options.needs));
    const { contract, refusal } = (await unlessAborted(outcome, signal).catch(() => undefined)) ?? {};
    // That the new card is not let in tells more than how the old route failed.
    if (refusal?.code === "card.downgraded" || refusal?.code === "card.signature")
      throw refusalError(refusal);
    if (contract === undefined || contract.id === this.errand.terms.id) return false;
    this.errand.terms = contract;
    this.index = 0;
    this.routesLeft = contract.alternatives.length;
    return true;
  }

  private contradictsCard(error: A2AError): boolean {
    const { reason } = error;
    const isMissing = reason === "METHOD_NOT_FOUND" && isSend(this.operation);
    return (
      isAnswer(error) &&
      !isInDoubt(error) &&
      (isMissing || reason === "VERSION_NOT_SUPPORTED" || reason === "EXTENSION_SUPPORT_REQUIRED")
    );
  }

  private observe(route: Route, error: A2AError): void {
    const { negotiator } = this.link;
    const { reason } = error;
    const isMismatch = this.contradictsCard(error);
    if (isMismatch) negotiator.report({ type: "mismatch", route, reason });
    if (this.index > 0) negotiator.report({ type: "error-after-fallback", route, reason });
    // An ordinary refusal, such as an unknown task, shows that the route itself works.
    else negotiator.report({ type: "first-choice", route, succeeded: isAnswer(error) && !isMismatch });
  }

  private conclusion(error: A2AError): A2AError {
    const { doubt, operation, request } = this;
    if (doubt === undefined) return error;
    if (isSend(operation)) return inDoubt(doubt, (request as SendMessageRequest).message.messageId);
    return isRepeatable(this.errand.terms, operation, request) ? error : inDoubt(doubt);
  }
}
