import type { BindingClient, RenewedToken, Target } from "../bindings/binding.ts";
import { isAnswer } from "../bindings/failures.ts";
import type { Needs, Route, Terms } from "../negotiation/contract.ts";
import type { Negotiator } from "../negotiation/negotiator.ts";
import { toProtobuf } from "../protocol/codec/protobuf-writer.ts";
import { A2AError, hasReason, isInDoubt } from "../protocol/errors.ts";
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
import { Failover, routeAt } from "./failover.ts";
import { isSend } from "./resending.ts";
import { abandoned, unlessAborted, Watchdog } from "./watchdog.ts";

export interface LinkOptions
  extends Pick<Target, "limits" | "legacyFileBytes" | "onWire" | "onUpload" | "broker"> {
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
    const { bindings, limits, legacyFileBytes, onWire, onUpload, broker } = options;
    const egressFor = negotiator.egressFor.bind(negotiator);
    const renewToken = this.renewToken.bind(this);
    this.negotiator = negotiator;
    this.options = options;
    this.connections = new Connections({
      bindings,
      limits,
      legacyFileBytes,
      onWire,
      onUpload,
      broker,
      egressFor,
      renewToken,
    });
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
    const first = this.startingIndex(errand.terms);
    let failover: Failover | undefined;
    for (let index = first; ; index = failover.index) {
      const route = routeAt(errand.terms, index);
      try {
        const result = await this.attempt(route, operation, request, errand, signal);
        errand.route = route;
        if (index === 0) this.negotiator.report({ type: "first-choice", route, succeeded: true });
        if (index !== first) this.detour = { termsId: errand.terms.id, index, until: Date.now() + DETOUR_MS };
        return result;
      } catch (error) {
        if (!(error instanceof A2AError)) throw error;
        if (failover && operation === "cancelTask" && error.reason === "TASK_NOT_CANCELABLE") {
          // The attempt whose answer was lost may be what ended the task.
          const { id, tenant } = request as RequestOf<"cancelTask">;
          const task = await this.deliver("getTask", { id, tenant }, errand, signal);
          if (task.status.state === "TASK_STATE_CANCELED") return task as ResultOf<Op>;
        }
        failover ??= new Failover(this, errand, operation, request, first);
        await failover.after(error, signal);
      }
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
        if (isSend(operation) && isInDoubt(error)) throw error;
      }
    }
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all([this.connections.close(), this.negotiator.close()]);
  }

  private async renewToken(route: Route, old: string): Promise<RenewedToken | undefined> {
    const scheme = route.security.schemes.find(({ parameter }) => parameter === "authorization")?.name;
    if (!scheme || !this.negotiator.invalidate(route, { authorization: old })) return undefined;
    const { authorization } = await this.negotiator.parameters(route);
    return authorization && authorization !== old ? { scheme, authorization } : undefined;
  }

  private parametersFor(route: Route, errand: Errand, credentials: ServiceParameters): ServiceParameters {
    const { terms, onBehalfOf } = errand;
    const parameters: Record<string, string | undefined> = {
      ...this.options.parameters,
      ...errand.parameters,
      ...credentials,
    };
    if (onBehalfOf && route.security.sendsCredentials) {
      for (const name of route.security.forwarded) if (onBehalfOf[name]) parameters[name] = onBehalfOf[name];
    }
    parameters[VERSION_PARAMETER] = route.interface.protocolVersion;
    if (terms.extensions.length > 0) {
      const uris = new Set([...terms.extensions, ...extensionsIn(parameters)]);
      parameters[EXTENSIONS_PARAMETER] = [...uris].join(",");
    }
    return parameters;
  }

  private startingIndex(terms: Terms): number {
    const { detour } = this;
    return detour?.termsId === terms.id && Date.now() < detour.until ? detour.index : 0;
  }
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
