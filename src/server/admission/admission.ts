import type { Endpoint, InboundCall, LegacyFileBytes } from "../../bindings/binding.ts";
import type { Identity } from "../../protocol/caller.ts";
import type { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { AgentCard } from "../../protocol/model.ts";
import {
  type EventStream,
  OPERATIONS,
  type Operation,
  type RequestOf,
  type ResultOf,
} from "../../protocol/operations.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import { checkOrigin } from "../access/browser-guard.ts";
import type { RunningAgent } from "../agent/running-agent.ts";
import type { Shared } from "../shared.ts";
import { failureOf } from "../telemetry/failure.ts";
import { traceIdIn } from "./admitted.ts";
import { Refusals } from "./refusals.ts";
import { Standing } from "./standing.ts";
import { type AnyRequest, Visit } from "./visit.ts";
import { watched } from "./watched-stream.ts";

/** The agents that can be reached at one address. */
export interface Destination {
  readonly limits: WireLimits;
  /** Set when every call goes to the same agent, whatever its tenant. */
  readonly only: RunningAgent | undefined;
  choose(tenant: string | undefined): RunningAgent;
}

const UNKNOWN = "unknown";

/** Every check between a binding and an agent, the same for all bindings. */
export class Admission implements Endpoint {
  private readonly shared: Shared;
  private readonly destination: Destination;
  private readonly unrouted: Refusals;
  /** Failed calls that a Visit has recorded. Any other failed before it got that far. */
  private readonly recorded = new WeakSet<InboundCall>();
  private readonly identities = new WeakMap<object, Identity>();

  constructor(shared: Shared, destination: Destination) {
    this.shared = shared;
    this.destination = destination;
    this.unrouted = new Refusals(shared.logger);
  }

  get limits(): WireLimits {
    return this.destination.limits;
  }

  get keepAliveMs(): number {
    return this.shared.configuration.settings.timeouts.keepAlive;
  }

  get legacyFileBytes(): LegacyFileBytes | undefined {
    return this.shared.configuration.settings.legacyFileBytes;
  }

  get isStopped(): boolean {
    return this.destination.only?.isStopped ?? false;
  }

  /** With no authentication of its own, a gateway passes credentials on under its upstream's schemes. */
  async securitySchemes(): Promise<AgentCard["securitySchemes"]> {
    const { authentication } = this.shared.configuration;
    if (authentication.isOn) return authentication.advertise(undefined).securitySchemes;
    return (await this.destination.choose(undefined).deployment.offer()).card.securitySchemes;
  }

  identify(call: InboundCall): MaybePromise<Identity> {
    this.shared.load.check();
    const { authentication, origins } = this.shared.configuration;
    // The router judged only the handshake, and its connection can outlast the settings of that time.
    if (call.renewsCredentials) checkOrigin(call.parameters.origin, origins);
    const found = authentication.identify(call);
    if (!authentication.isOn) return found;
    // A call can still fail in its binding, and the audit trail should say whose it was.
    const remember = (identity: Identity): Identity => {
      this.identities.set(call, identity);
      return identity;
    };
    return found instanceof Promise ? found.then(remember) : remember(found);
  }

  async handle<Op extends Operation>(
    operation: Op,
    decode: () => RequestOf<Op>,
    call: InboundCall,
    identity: Identity,
  ): Promise<ResultOf<Op>> {
    this.shared.load.check();
    const { destination } = this;
    const routed = destination.only ? undefined : decode();
    const agent = destination.choose((routed as AnyRequest | undefined)?.tenant);
    const visit = new Visit(this.shared, agent, operation, call, identity);
    try {
      visit.enter();
      const found = visit.deployment.offer();
      const offer = found instanceof Promise ? await found : found;
      const [request, admitted] = visit.admit(offer, routed ? () => routed : decode);
      const service = call.namesTasks ? agent.engine.runtime.withAliases(offer.service) : offer.service;
      const perform = (): Promise<ResultOf<Op>> => service[operation](request, admitted);
      const result = await (visit.span ? visit.span.run(perform) : perform());
      if (OPERATIONS[operation].streams) {
        const { deployment } = visit;
        const standing = new Standing({ shared: this.shared, agent, deployment, operation, call, identity });
        return watched(result as EventStream, call.signal, standing, (error) =>
          this.end(visit, call, error),
        ) as ResultOf<Op>;
      }
      visit.end();
      return result;
    } catch (error) {
      this.end(visit, call, error);
      throw error;
    }
  }

  disclose(error: unknown, call: InboundCall): A2AError {
    const safe = this.refusals.disclose(error, this.principalOf(call), call);
    const isRefusal = safe.reason !== "CANCELED" && safe.reason !== "DEADLINE_EXCEEDED";
    if (isRefusal && !this.recorded.has(call)) this.recordEarlyFailure(safe, call);
    const challenge = this.shared.configuration.authentication.challengeFor(safe);
    if (challenge) call.replyParameters["www-authenticate"] ??= challenge;
    return safe;
  }

  private get refusals(): Refusals {
    return this.destination.only?.refusals ?? this.unrouted;
  }

  private principalOf(call: InboundCall): string {
    return this.identities.get(call)?.principal ?? "";
  }

  private end(visit: Visit, call: InboundCall, error: unknown): void {
    if (error !== undefined) this.recorded.add(call);
    visit.end(error);
  }

  private recordEarlyFailure(error: A2AError, call: InboundCall): void {
    const { only } = this.destination;
    const failure = failureOf(error);
    this.shared.metrics?.countCall(
      { agent: only?.name ?? "", binding: call.binding, operation: UNKNOWN },
      failure,
    );
    this.refusals.record({ principal: this.principalOf(call), tenant: "" }, call, {
      operation: UNKNOWN,
      traceId: traceIdIn(call.parameters),
      verdicts: [],
      ...failure,
    });
  }
}
