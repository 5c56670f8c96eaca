// Turns the flags that all calling commands share into the library's options.
import type { Credentials } from "../negotiation/credentials/settings.ts";
import { type Policy, policySchema } from "../negotiation/policy.ts";
import { majorMinor, type ProtocolVersion } from "../protocol/parameters.ts";
import { readSettingsFile } from "../protocol/settings/file.ts";
import { usageError } from "./failure.ts";
import type { OutputFlags } from "./terminal/output.ts";

export interface AgentFlags extends OutputFlags {
  readonly agentCard?: string;
  readonly bearer?: string;
  readonly apiKey?: string;
  readonly policy?: string;
  readonly transport?: readonly string[];
  readonly a2aVersion?: string;
  readonly extension?: readonly string[];
  readonly svcParam?: readonly string[];
  readonly relax?: string[];
  readonly timeout?: string;
}

export function agentIn(flags: Pick<AgentFlags, "agentCard">, operand?: string): string {
  const agent = operand ?? flags.agentCard;
  if (agent) return agent;
  throw usageError("No agent was named.", "Add -a <url>, or set PARLEY_AGENT_CARD.");
}

export function versionIn({ a2aVersion }: AgentFlags): ProtocolVersion | undefined {
  if (!a2aVersion) return undefined;
  const version = majorMinor(a2aVersion);
  if (version === "1.0" || version === "0.3") return version;
  throw usageError("Parley does not speak that --a2a-version.", "Choose 1.0 or 0.3.");
}

function parametersIn({ svcParam = [] }: AgentFlags): Record<string, string> {
  const pairs = svcParam.map((parameter) => {
    const [, name, value] = /^([^:=]+)[:=](.*)$/s.exec(parameter) ?? [];
    if (name && value) return [name.trim().toLowerCase(), value.trim()];
    throw usageError("A --svc-param lacks its name or its value.", "Write it like x-trace-id:abc123.");
  });
  return Object.fromEntries(pairs);
}

/** Any service parameter may be a secret, so each goes only where a credential would. */
export function credentialsIn(flags: AgentFlags): Credentials | undefined {
  const { bearer, apiKey, svcParam } = flags;
  if (!bearer && !apiKey && !svcParam) return undefined;
  return {
    bearer: bearer?.replace(/^bearer\s+/i, "") || undefined,
    apiKey: apiKey || undefined,
    headers: svcParam && parametersIn(flags),
  };
}

export async function policyIn({ policy }: Pick<AgentFlags, "policy">): Promise<Policy | undefined> {
  return policy ? readSettingsFile(policySchema, policy) : undefined;
}
