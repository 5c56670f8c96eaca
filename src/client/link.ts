import type { BindingClient, Target } from "../bindings/binding.ts";
import { isAnswer } from "../bindings/failures.ts";
import type { Needs, Route, Terms } from "../negotiation/contract.ts";
import type { Negotiator } from "../negotiation/negotiator.ts";
import { toProtobuf } from "../protocol/codec/protobuf-writer.ts";
import { A2AError, hasReason } from "../protocol/errors.ts";
import type { SendMessageRequest } from "../protocol/model.ts";
import {
  type Call,
  OPERATIONS,
  type Operation,
  type RequestOf,
  type ResultOf,
  type ServiceParameters,
} from "../protocol/operations.ts";
import { EXTENSIONS_PARAMETER, extensionsIn, VERSION_PARAMETER } from "../protocol/parameters.ts";
import { Connections } from "./connections.ts";
import { backOff, inDoubt, isRepeatable, isSend } from "./resending.ts";
import { abandoned, unlessAborted, Watchdog } from "./watchdog.ts";

export interface LinkOptions extends Pick<Target, "limits" | "legacyFileBytes" | "onWire"> {
  readonly bindings: readonly BindingClient[];
  readonly needs?: Needs | undefined;
  readonly timeout: number;
  readonly parameters?: ServiceParameters | undefined;
  readonly reconnectTimeout: number;
}

/** One piece of business with the agent, which may take several requests. */
export interface Errand extends Call {
  /** A link replaces these when it renegotiates. */
  terms: Terms;
  /** The terms belong to a task, so they may not be renegotiated. */
  isBound: boolean;
  readonly timeoutMs: number;
  /** A gateway's caller's parameters. Those that the route names as credentials are passed on. */
  readonly onBehalfOf?: ServiceParameters | undefined;
  /** The link notes here which route answered. */
  route?: Route;
}

/** How often a request that is safe to repeat is sent again after a connection broke under it. */
const MOST_RESENDS = 5;
/** How long a fallback that worked is tried before the first choice. */
const DETOUR_MS = 30_000;

/** Carries requests to one agent, by whichever route its contract allows, and never runs a message twice. */
export class Link {
  readonly negotiator: Negotiator;
  readonly options: LinkOptions;
  private readonly connections: Connections;
  private detour: { readonly termsId: string; readonly index: number; readonly until: number } | undefined;
  private isClosed = false;

  constructor(negotiator: Negotiator, options: LinkOptions) {
    const { bindings, limits, legacyFileBytes, onWire } = options;
    const egressFor = negotiator.egressFor.bind(negotiator);
    this.negotiator = negotiator;
    this.options = options;
    this.connections = new Connections({ bindings, limits, legacyFileBytes, onWire, egressFor });
  }

  /** An operation that does not stream, within the errand's timeout. */
  async request<Op extends Operation>(
    operation: Op,
    request: RequestOf<Op>,
    errand: Errand,
  ): Promise<ResultOf<Op>> {
    const watchdog = new Watchdog(errand.timeoutMs, errand.signal);
    try {
      return await this.deliver(operation, request, errand, watchdog.signal);
    } catch (error) {
      throw watchdog.explain(error);
    } finally {
      watchdog.dismiss();
    }
  }

  /** Any operation, for as long as `signal` allows. */
  async deliver<Op extends Operation>(
    operation: Op,
    request: RequestOf<Op>,
    errand: Errand,
    signal: AbortSignal,
  ): Promise<ResultOf<Op>> {
    let index = this.startingIndex(errand.terms);
    let untried = errand.terms.alternatives.length;
    let resends = 0;
    let mayRenegotiate = !errand.isBound;
    /** Set once the request may have reached the agent. From then on no refusal proves that it did not run. */
    let doubt: A2AError | undefined;
    for (;;) {
      const { terms } = errand;
      const route = routeAt(terms, index);
      let error: A2AError;
      try {
        const result = await this.attempt(route, operation, request, errand, signal);
        this.noteSuccess(errand, index, untried < terms.alternatives.length);
        return result;
      } catch (caught) {
        if (!(caught instanceof A2AError)) throw caught;
        error = caught;
      }

      const wasRefused = isAnswer(error);
      const isLost = !wasRefused && !error.unsent;
      const isMismatch = wasRefused && contradictsCard(operation, error);
      const isUnreachable = error.unsent === true && hasReason(error, "UNAVAILABLE");
      if (isLost) doubt = error;
      if (signal.aborted || this.isClosed) throw conclusion(error, doubt, terms, operation, request);
      this.noteFailure(route, index, error, isMismatch, wasRefused && !isMismatch);

      const mayResend =
        isLost &&
        hasReason(error, "UNAVAILABLE") &&
        resends < MOST_RESENDS &&
        isRepeatable(terms, operation, request);
      if (mayResend || ((isMismatch || isUnreachable) && untried > 0)) {
        if (mayResend) await backOff(resends++, 1000, signal).catch(() => {});
        else untried--;
        index = (index + 1) % (terms.alternatives.length + 1);
      } else if (
        (isMismatch || isUnreachable) &&
        mayRenegotiate &&
        !doubt &&
        (await unlessAborted(this.renegotiate(errand), signal).catch(() => false))
      ) {
        mayRenegotiate = false;
        index = 0;
        untried = errand.terms.alternatives.length;
      } else {
        throw conclusion(error, doubt, terms, operation, request);
      }
      const to = routeAt(errand.terms, index);
      if (to !== route)
        this.negotiator.report({ type: "fallback", kind: "route", from: route, to, reason: error.reason });
    }
  }

  /** One request by one route. It is repeated only if the agent refused a token that can be renewed. */
  async attempt<Op extends Operation>(
    route: Route,
    operation: Op,
    request: RequestOf<Op>,
    errand: Errand,
    signal: AbortSignal | undefined,
  ): Promise<ResultOf<Op>> {
    if (isSend(operation)) checkSize(request as SendMessageRequest, errand.terms);
    const { tenant } = route.interface;
    const addressed = tenant ? { ...request, tenant } : request;
    for (let isRenewed = false; ; isRenewed = true) {
      const pending = this.negotiator.parameters(route);
      const credentials =
        pending instanceof Promise ? await unlessAborted(pending, signal).catch(failUnsent) : pending;
      if (this.isClosed) throw new A2AError("CANCELED", "The client has been closed.", { unsent: true });
      if (signal?.aborted) throw abandoned(signal).with({ unsent: true });
      const parameters = this.parametersFor(route, errand, credentials);
      try {
        const call = { parameters, signal, replyParameters: errand.replyParameters };
        return await this.connections.transportFor(route).invoke(operation, addressed, call);
      } catch (error) {
        const isRefusedToken = hasReason(error, "UNAUTHENTICATED") && isAnswer(error);
        if (isRenewed || !isRefusedToken || !this.negotiator.invalidate(route, credentials)) throw error;
      }
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([this.connections.close(), this.negotiator.close()]);
  }

  private parametersFor(route: Route, errand: Errand, credentials: ServiceParameters): ServiceParameters {
    const { terms, onBehalfOf } = errand;
    const parameters: Record<string, string | undefined> = {
      ...this.options.parameters,
      ...errand.parameters,
    };
    if (onBehalfOf && route.security.sendsCredentials) {
      for (const name of route.security.forwarded) if (onBehalfOf[name]) parameters[name] = onBehalfOf[name];
    }
    Object.assign(parameters, credentials);
    parameters[VERSION_PARAMETER] = route.interface.protocolVersion;
    if (terms.extensions.length > 0) {
      parameters[EXTENSIONS_PARAMETER] = [
        ...new Set([...terms.extensions, ...extensionsIn(parameters)]),
      ].join(",");
    }
    return parameters;
  }

  /** The card may have changed since it was read. Returns whether that gave the errand new terms. */
  private async renegotiate(errand: Errand): Promise<boolean> {
    await this.negotiator.refresh();
    const { contract } = await this.negotiator.outcome(this.options.needs);
    if (contract === undefined || contract.id === errand.terms.id) return false;
    errand.terms = contract;
    return true;
  }

  private startingIndex(terms: Terms): number {
    const { detour } = this;
    return detour?.termsId === terms.id && Date.now() < detour.until ? detour.index : 0;
  }

  private noteSuccess(errand: Errand, index: number, hasMoved: boolean): void {
    const route = routeAt(errand.terms, index);
    errand.route = route;
    if (index === 0) this.negotiator.report({ type: "first-choice", route, succeeded: true });
    if (hasMoved) this.detour = { termsId: errand.terms.id, index, until: Date.now() + DETOUR_MS };
  }

  /** An ordinary refusal, such as an unknown task, shows that the route itself works. */
  private noteFailure(
    route: Route,
    index: number,
    { reason }: A2AError,
    isMismatch: boolean,
    works: boolean,
  ): void {
    if (isMismatch) this.negotiator.report({ type: "mismatch", route, reason });
    if (index === 0) this.negotiator.report({ type: "first-choice", route, succeeded: works });
    else this.negotiator.report({ type: "error-after-fallback", route, reason });
  }
}

function routeAt(terms: Terms, index: number): Route {
  return index === 0 ? terms : (terms.alternatives[index - 1] as Route);
}

function contradictsCard(operation: Operation, error: A2AError): boolean {
  return (
    hasReason(error, "VERSION_NOT_SUPPORTED", "EXTENSION_SUPPORT_REQUIRED") ||
    (isSend(operation) && hasReason(error, "METHOD_NOT_FOUND"))
  );
}

function conclusion(
  error: A2AError,
  doubt: A2AError | undefined,
  terms: Terms,
  operation: Operation,
  request: RequestOf<Operation>,
): A2AError {
  if (doubt === undefined) return error;
  if (isSend(operation)) return inDoubt(doubt, (request as SendMessageRequest).message.messageId);
  return isRepeatable(terms, operation, request) ? error : inDoubt(doubt);
}

function checkSize({ message }: SendMessageRequest, { maxContentBytes }: Terms): void {
  if (maxContentBytes === undefined) return;
  const size = toProtobuf(OPERATIONS.sendMessage.request, { message }).length;
  if (size <= maxContentBytes) return;
  throw new A2AError(
    "REQUEST_TOO_LARGE",
    `The message is ${size} bytes, and policy allows ${maxContentBytes}.`,
    {
      rule: "policy.max_content_size",
      field: "message",
      hint: "Send large files as links.",
      unsent: true,
    },
  );
}

function failUnsent(error: unknown): never {
  throw error instanceof A2AError ? error.with({ unsent: true }) : error;
}
