import type { Reason } from "../protocol/errors.ts";
import type { Contract, Route } from "./contract.ts";
import type { Loss } from "./downgrade.ts";
import type { Refusal } from "./refusal.ts";

/** What a Negotiator sees by itself. A contract taken from its cache is no event. */
type NegotiatorEvent =
  | { readonly type: "card"; readonly outcome: "changed" | "unchanged" | "failed" }
  | { readonly type: "negotiated"; readonly contract: Contract; readonly durationMs: number }
  | { readonly type: "refused"; readonly refusal: Refusal; readonly durationMs: number }
  | { readonly type: "downgrade"; readonly approved: boolean; readonly losses: readonly Loss[] };

/** What only the client sees, as it uses a contract. It passes these to `Negotiator.report`. */
export type UsageEvent =
  | { readonly type: "first-choice"; readonly route: Route; readonly succeeded: boolean }
  | {
      readonly type: "fallback";
      readonly kind: "route" | "polling";
      readonly from: Route;
      readonly to: Route;
      readonly reason?: Reason | undefined;
    }
  | { readonly type: "error-after-fallback"; readonly route: Route; readonly reason: Reason }
  /** The agent refused something that its card offers. */
  | { readonly type: "mismatch"; readonly route: Route; readonly reason: Reason };

export type NegotiationEvent = NegotiatorEvent | UsageEvent;
