import type { InboundCall } from "../../bindings/binding.ts";
import { requestTooLarge } from "../../bindings/http/request-body.ts";
import type { Identity } from "../../protocol/caller.ts";
import { checkDepth } from "../../protocol/codec/json-depth.ts";
import type { SendMessageRequest } from "../../protocol/model.ts";
import { OPERATIONS, type Operation, type ServiceParameters } from "../../protocol/operations.ts";
import { EXTENSIONS_PARAMETER } from "../../protocol/parameters.ts";
import { extended } from "../../protocol/values.ts";
import { challengeOf } from "../access/authenticator.ts";
import { checkRules } from "../access/rules.ts";
import type { Deployment } from "../agent/deployment.ts";
import type { Offer } from "../agent/offer.ts";
import type { RunningAgent } from "../agent/running-agent.ts";
import type { Shared } from "../shared.ts";
import { failureOf } from "../telemetry/failure.ts";
import type { OpenSpan } from "../telemetry/tracing.ts";
import { Admitted, traceIdIn } from "./admitted.ts";
import {
  activateExtensions,
  checkCapability,
  checkOperation,
  checkParameterSize,
  checkTenant,
  checkVersion,
} from "./checks.ts";
import { callerKey } from "./refusals.ts";

/** The members of a request that admission reads. */
export type AnyRequest = Partial<
  Pick<SendMessageRequest, "tenant" | "message" | "configuration" | "metadata">
>;

/** One call to one agent, from its first check until its result or the end of its stream. */
export class Visit {
  readonly deployment: Deployment;
  readonly span: OpenSpan | undefined;
  private readonly shared: Shared;
  private readonly agent: RunningAgent;
  private readonly operation: Operation;
  private readonly call: InboundCall;
  private readonly identity: Identity;
  private readonly parameters: ServiceParameters;
  private readonly began = performance.now();
  private quotaKey: string | undefined;
  private offer: Offer | undefined;
  private request: AnyRequest | undefined;
  private admitted: Admitted | undefined;
  private isOver = false;

  constructor(
    shared: Shared,
    agent: RunningAgent,
    operation: Operation,
    call: InboundCall,
    identity: Identity,
  ) {
    this.shared = shared;
    this.agent = agent;
    this.operation = operation;
    this.call = call;
    this.identity = identity;
    this.deployment = agent.deployment;
    this.span = shared.tracing?.startCall(operation, call.parameters, {
      "parley.agent": agent.name,
      "parley.binding": call.binding,
    });
    this.parameters = this.span ? this.span.inject({ ...call.parameters }) : call.parameters;
    this.deployment.hold();
    shared.load.enter();
  }

  /** The checks that need no card. They come first, so that a caller they refuse sets off no work. */
  enter(): void {
    const { call, identity } = this;
    const { access, limits } = this.deployment.settings;
    const { authentication } = this.shared.configuration;
    this.shared.load.checkBacklog(this.agent.store.backlogMs());
    checkParameterSize(call.parameters);
    authentication.checkStillGood(identity);
    if (limits.rate || limits.concurrency) {
      const key = callerKey(identity.principal, call);
      this.agent.quotas.enter(key, limits);
      this.quotaKey = key;
    }
    if (access) checkRules(access, identity, this.operation, authentication.isOn);
    // At the root, the request was read under the widest limit of any agent.
    const { bytes } = this.deployment.limits;
    if (call.bytes > bytes) throw requestTooLarge(bytes);
  }

  /** The checks against what the card offers. Gives the request and the call for the agent's service. */
  admit<Request>(offer: Offer, decode: () => Request): [Request, Admitted] {
    const { call } = this;
    const { capabilities } = offer.card;
    this.offer = offer;
    checkVersion(call, offer.versions);
    checkOperation(this.operation, capabilities);
    const extensions = activateExtensions(call.parameters, capabilities.extensions ?? []);
    const request = decode() as Request & AnyRequest;
    this.request = request;
    const { jsonDepth } = this.deployment.limits;
    if (request.metadata) checkDepth(request.metadata, jsonDepth, ["metadata"]);
    if (request.message?.metadata) checkDepth(request.message.metadata, jsonDepth, ["message", "metadata"]);
    if (request.configuration?.taskPushNotificationConfig) checkCapability("pushNotifications", capabilities);

    // The tenant that routes to this agent is only its address, so its tasks are the same as by its path.
    if (request.tenant !== undefined && request.tenant === this.deployment.settings.tenant)
      request.tenant = undefined;
    if (request.tenant) checkTenant(request.tenant);
    if (extensions.length > 0) call.replyParameters[EXTENSIONS_PARAMETER] = extensions.join(",");
    const caller = extended(this.identity, { tenant: request.tenant ?? "" });
    this.admitted = new Admitted(call, this.parameters, caller, extensions);
    return [request, this.admitted];
  }

  /** Gives back what the call held, and records how it went. Only the first time counts. */
  end(error?: unknown): void {
    if (this.isOver) return;
    this.isOver = true;
    const { shared, agent, call } = this;
    shared.load.leave();
    this.deployment.release();
    if (this.quotaKey !== undefined) agent.quotas.leave(this.quotaKey);

    const failure = error === undefined ? undefined : failureOf(error);
    const ms = performance.now() - this.began;
    const { binding, version } = call;
    const { method } = OPERATIONS[this.operation];
    this.span?.end(failure);
    if (failure?.reason === "UNAUTHENTICATED" && this.offer?.isDelegated) {
      const challenges = Object.values(this.offer.card.securitySchemes ?? {}).map(challengeOf);
      call.replyParameters["www-authenticate"] = [...new Set(challenges)].join(", ");
    }
    shared.metrics?.countCall({ agent: agent.name, binding, operation: method }, failure, ms);
    if (failure && this.wasRefused()) {
      agent.refusals.record(
        this.admitted?.caller ?? { principal: this.identity.principal, tenant: "" },
        call,
        {
          operation: this.operation,
          messageId: this.request?.message?.messageId,
          traceId: traceIdIn(this.parameters),
          verdicts: this.admitted?.verdicts ?? [],
          ...failure,
        },
      );
    } else if (shared.configuration.settings.logLevel === "debug") {
      const { principal } = this.identity;
      const traceId = this.admitted?.traceId;
      agent.logger.debug(
        { operation: method, binding, version, principal, traceId, ms, ...failure },
        "Call ended",
      );
    }
  }

  /** Whether a failure was admission's or the pipeline's. The runtime audits a message that passed both. */
  private wasRefused(): boolean {
    if (!this.admitted) return true;
    const { verdicts } = this.admitted;
    return this.request?.message?.parts.some((_, at) => !verdicts[at]?.accepted) ?? false;
  }
}
