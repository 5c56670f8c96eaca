import type { InboundCall } from "../../bindings/binding.ts";
import type { Identity } from "../../protocol/caller.ts";
import { A2AError, hasReason } from "../../protocol/errors.ts";
import type { Operation } from "../../protocol/operations.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import { checkRules } from "../access/rules.ts";
import type { Deployment } from "../agent/deployment.ts";
import type { RunningAgent } from "../agent/running-agent.ts";
import type { Shared } from "../shared.ts";

export interface Admittance {
  readonly shared: Shared;
  readonly agent: RunningAgent;
  /** The one under which the caller was let in. */
  readonly deployment: Deployment;
  readonly operation: Operation;
  readonly call: InboundCall;
  readonly identity: Identity;
}

/** A caller's right to go on reading a stream, which can outlast its credentials and the settings that let it in. */
export class Standing {
  private readonly admittance: Admittance;
  private judgedUnder: Deployment;

  constructor(admittance: Admittance) {
    this.admittance = admittance;
    this.judgedUnder = admittance.deployment;
  }

  /** Comes before each delivery, so an idle stream costs no timer. */
  check(): MaybePromise<void> {
    const { agent, call, identity } = this.admittance;
    const { expiresAt } = identity;
    if (!call.renewsCredentials && expiresAt !== undefined && expiresAt <= Date.now()) throw lapsed();
    return agent.deployment === this.judgedUnder ? undefined : this.judgeUnder(agent.deployment);
  }

  private async judgeUnder(deployment: Deployment): Promise<void> {
    const { shared, operation, call, identity: first } = this.admittance;
    const { authentication } = shared.configuration;
    const { access } = deployment.settings;
    try {
      const identity = call.renewsCredentials ? first : await authentication.identify(call);
      if (identity.principal !== first.principal) throw lapsed();
      if (access) checkRules(access, identity, operation, authentication.isOn);
      this.judgedUnder = deployment;
    } catch (error) {
      if (hasReason(error, "UNAUTHENTICATED")) throw lapsed();
      // An issuer that is out of reach has revoked nothing. It is asked again at the next delivery.
      if (!hasReason(error, "UNAVAILABLE")) throw error;
    }
  }
}

function lapsed(): A2AError {
  return new A2AError("UNAUTHENTICATED", "The credentials of this stream are no longer valid.", {
    rule: "auth.lapsed",
    hint: "The task goes on. Subscribe to it with fresh ones, and Last-Event-ID to miss nothing.",
  });
}
