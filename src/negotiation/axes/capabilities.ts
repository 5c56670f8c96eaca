// Features, extensions and the signature: each is offered or not, and required or only convenient.
import { isHopExtension } from "../../protocol/parameters.ts";
import { FEATURES, type Feature, type MatrixRow, type Terms } from "../contract.ts";
import { type Obstacle, printable } from "../refusal.ts";
import type { Situation, Weighed } from "../situation.ts";

export function chooseFeatures(situation: Situation): Weighed<Pick<Terms, "features" | "polling">> {
  const { card, abilities, policy, needs } = situation;
  const required = [...policy.requiredFeatures, ...(needs.features ?? [])];
  let obstacle: Obstacle | undefined;
  const rows = FEATURES.map((feature): MatrixRow => {
    const offered = card.capabilities[feature] === true;
    const supported = abilities.features?.includes(feature) ?? true;
    const chosen = offered && supported;
    const lack = `The ${offered ? "client does not implement" : "agent does not offer"} ${feature}.`;
    if (!chosen && required.includes(feature)) {
      const hint = `Use another agent, or stop requiring ${feature} in the policy or the job's needs.`;
      obstacle ??= { code: "feature.missing", message: lack, hint };
    }
    const reason = chosen ? "Advertised; the agent may still refuse a call." : lack;
    return { axis: "feature", subject: feature, offered, supported, allowed: true, chosen, reason };
  });
  const features = Object.fromEntries(rows.map(({ subject, chosen }) => [subject, chosen])) as Record<
    Feature,
    boolean
  >;

  const bar = whyNoPolling(situation, required.includes("streaming"));
  if (bar && needs.updates && !features.streaming) {
    const hint = "Use an agent that streams, or change the policy's fallbacks.";
    obstacle ??= { code: "feature.missing", message: `Streaming is not to be had. ${bar}`, hint };
  }
  rows.push({
    axis: "feature",
    subject: "polling",
    offered: true,
    supported: true,
    allowed: bar === undefined,
    chosen: bar === undefined && !features.streaming,
    reason: bar ?? (features.streaming ? "A fallback for streaming." : "Stands in for streaming."),
  });
  const polling = { intervalMs: policy.fallbacks.pollInterval };
  return { choice: bar ? { features } : { features, polling }, rows, obstacle };
}

function whyNoPolling({ policy, needs }: Situation, isStreamingRequired: boolean): string | undefined {
  const { polling, pollInterval, latencyBudget } = policy.fallbacks;
  const budget = needs.latencyBudgetMs ?? latencyBudget ?? Number.POSITIVE_INFINITY;
  if (!polling) return "Policy does not allow polling.";
  if (isStreamingRequired) return "Streaming itself is required.";
  return pollInterval > budget
    ? `Polling every ${pollInterval} ms misses the budget of ${budget} ms.`
    : undefined;
}

/** An extension that policy or the job requires counts as understood: its author asked for it by name. */
export function chooseExtensions({ card, abilities, policy, needs }: Situation): Weighed<string[]> {
  const { extensions = [] } = abilities;
  const declared = card.capabilities.extensions ?? [];
  const offers = new Set(declared.map(({ uri = "" }) => uri));
  const demanded = new Set(declared.filter(({ required }) => required).map(({ uri = "" }) => uri));
  const wanted = new Set([...policy.requiredExtensions, ...(needs.extensions ?? [])]);
  const understood = new Set([...wanted, ...(extensions === "forwarded" ? [] : extensions)]);

  const choice: string[] = [];
  let obstacle: Obstacle | undefined;
  const rows = [...new Set([...offers, ...understood])].map((uri): MatrixRow => {
    const subject = printable(uri);
    const offered = offers.has(uri);
    const supported = understood.has(uri);
    const row = {
      axis: "extension",
      subject,
      offered,
      supported,
      allowed: true,
      chosen: offered && supported,
    } as const;
    if (row.chosen) {
      choice.push(uri);
      return { ...row, reason: "Requested with every call." };
    }
    if (!offered) {
      const message = `The agent does not offer the extension ${subject}.`;
      const hint = "Have the agent declare it, or stop requiring it.";
      if (wanted.has(uri)) obstacle ??= { code: "extension.missing", message, hint };
      return { ...row, reason: message };
    }
    if (isHopExtension(uri) && !demanded.has(uri))
      return {
        ...row,
        supported: true,
        chosen: true,
        reason: "Used after a lost connection; it needs no request.",
      };
    if (extensions === "forwarded") return { ...row, reason: "Left to each caller." };
    if (!demanded.has(uri)) return { ...row, reason: "Optional, and the client does not implement it." };
    const message = `The agent requires the extension ${subject}, which the client does not implement.`;
    const hint =
      "Implement it, and list its URI in the client's extensions or the policy's requiredExtensions.";
    obstacle ??= { code: "extension.unsupported", message, hint };
    return { ...row, reason: message };
  });
  return { choice, rows, obstacle };
}

const SIGNATURE_REASONS = {
  none: "The card is not signed.",
  unverified: "The card is signed, but not by a key that policy trusts.",
  verified: "The card is signed by a key that policy trusts.",
};

export function weighSignature({ signature, policy }: Situation): Weighed<Terms["signature"]> {
  const chosen = signature === "verified";
  const allowed = chosen || policy.signature === undefined;
  const reason = SIGNATURE_REASONS[signature];
  const hint = "Have the card signed by one of the keys in the policy's signature.";
  return {
    choice: signature,
    rows: [
      {
        axis: "signature",
        subject: "card",
        offered: signature !== "none",
        supported: true,
        allowed,
        chosen,
        reason,
      },
    ],
    obstacle: allowed ? undefined : { code: "card.signature", message: reason, hint },
  };
}
