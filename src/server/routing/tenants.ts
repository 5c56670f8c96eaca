import { invalidParams } from "../../protocol/errors.ts";
import { REQUEST_LIMITS, type WireLimits } from "../../protocol/limits.ts";
import type { Destination } from "../admission/admission.ts";
import type { RunningAgent } from "../agent/running-agent.ts";

/** The root of a host, where the tenant picks the agent. */
export class Tenants implements Destination {
  limits = REQUEST_LIMITS;
  only: RunningAgent | undefined;
  private atRoot: RunningAgent | undefined;
  private byTenant = new Map<string | undefined, RunningAgent>();

  arrange(agents: readonly RunningAgent[]): void {
    this.atRoot = agents.find((agent) => agent.deployment.settings.path === "");
    this.only = agents.length === 1 ? this.atRoot : undefined;
    this.byTenant = new Map(agents.map((agent) => [agent.deployment.settings.tenant, agent]));
    this.limits = agents.map((agent) => agent.deployment.limits).reduce(widest);
  }

  /** To the agent at the root, a tenant that names no other agent is a namespace of its own. */
  choose(tenant: string | undefined): RunningAgent {
    const agent = this.byTenant.get(tenant) ?? this.atRoot;
    if (agent) return agent;
    throw invalidParams("tenant", tenant ? "names no agent here." : "must say which agent is meant.", {
      rule: "tenant.unknown",
      hint: "Send the tenant that the Agent Card gives for this interface.",
    });
  }
}

/**
 * A request is read before its agent is known. Admission and the Part pipeline then apply that agent's own
 * bounds, but a fault that decoding let pass cannot be seen later, so a rule is relaxed only if all relax it.
 */
function widest(one: WireLimits, other: WireLimits): WireLimits {
  return {
    bytes: Math.max(one.bytes, other.bytes),
    jsonDepth: Math.max(one.jsonDepth, other.jsonDepth),
    jsonKeys: Math.max(one.jsonKeys, other.jsonKeys),
    jsonValues: Math.max(one.jsonValues, other.jsonValues),
    relaxed: new Set([...(one.relaxed ?? [])].filter((rule) => other.relaxed?.has(rule))),
  };
}
