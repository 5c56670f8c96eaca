import { z } from "zod";
import type { BindingClient, Target } from "../bindings/binding.ts";
import { bindingAt, cardFetcher, clientsFor, EXPERIMENTAL_NAMES } from "../bindings/experimental.ts";
import { isNamed } from "../negotiation/card/interfaces.ts";
import type { Abilities, BindingAbility, Needs } from "../negotiation/contract.ts";
import type { Credentials } from "../negotiation/credentials/settings.ts";
import { Negotiator, type NegotiatorOptions } from "../negotiation/negotiator.ts";
import { listed, quoted } from "../negotiation/refusal.ts";
import { type PartOptions, wireLimitsFor } from "../parts/policy.ts";
import { A2AError } from "../protocol/errors.ts";
import { replyLimitsFor } from "../protocol/limits.ts";
import { Link } from "./link.ts";
import { linkSettings } from "./settings.ts";

/** The settings of a link, and what only code can give. */
export interface LinkInput
  extends Omit<z.input<typeof linkSettings>, "credentials">,
    Pick<NegotiatorOptions, "approve" | "baselines" | "egress" | "onEvent">,
    Pick<Target, "onWire" | "onUpload"> {
  readonly credentials?: Credentials | undefined;
  /** What the job cannot do without. An agent that lacks any of it is refused. */
  readonly needs?: Needs | undefined;
  /** The Part pipeline's rules and limits. */
  readonly parts?: PartOptions | undefined;
  /** Bindings to speak besides the standard three. */
  readonly bindings?: readonly (BindingClient & BindingAbility)[] | undefined;
}

/** Whoever uses one of these checks it. Naming them here lets a misspelled option be caught. */
function passedOn<Key extends keyof LinkInput>(): z.ZodOptional<z.ZodType<LinkInput[Key]>> {
  return z.custom<LinkInput[Key]>().optional();
}

export const linkOptions = linkSettings.extend({
  credentials: passedOn<"credentials">(),
  needs: passedOn<"needs">(),
  parts: passedOn<"parts">(),
  bindings: passedOn<"bindings">(),
  approve: passedOn<"approve">(),
  baselines: passedOn<"baselines">(),
  egress: passedOn<"egress">(),
  onEvent: passedOn<"onEvent">(),
  onWire: passedOn<"onWire">(),
  onUpload: passedOn<"onUpload">(),
});

interface Role
  extends Pick<Abilities, "extensions">,
    Pick<NegotiatorOptions, "forwardCredentials" | "ownPort"> {}

/** Touches no network. */
export function openLink(
  source: NegotiatorOptions["source"],
  options: z.output<typeof linkOptions>,
  { extensions, forwardCredentials, ownPort }: Role,
): Link {
  const {
    policy,
    credentials,
    approve,
    baselines,
    egress,
    onEvent,
    binding = bindingAt(source),
    version,
  } = options;
  const bindings = [...clientsFor(binding, policy), ...(options.bindings ?? [])];
  const abilities = { bindings: abilitiesOf(bindings, binding, version), extensions };
  const watch = { approve, baselines, egress, onEvent, ownPort, fetchCard: cardFetcher(options.broker) };
  const negotiator = new Negotiator({ source, abilities, policy, credentials, forwardCredentials, ...watch });
  return new Link(negotiator, { ...options, bindings, limits: replyLimitsFor(wireLimitsFor(options.parts)) });
}

/** Choosing a binding or version narrows what the client offers, so it can never widen what policy allows. */
export function abilitiesOf(
  all: readonly BindingAbility[],
  binding?: string,
  version?: string,
): BindingAbility[] {
  const chosen = all.filter((ability) => binding === undefined || isNamed(ability, binding));
  if (chosen.length === 0) {
    throw new A2AError("INVALID_CONFIGURATION", `There is no binding ${quoted(binding ?? "")}.`, {
      field: "binding",
      hint: `Choose one of: ${listed([...new Set([...all.map((one) => one.shortName ?? one.name), ...EXPERIMENTAL_NAMES])])}.`,
    });
  }
  return chosen.map(({ name, shortName, versions, schemes }) => ({
    name,
    shortName,
    schemes,
    versions: versions.filter((spoken) => version === undefined || spoken === version),
  }));
}
