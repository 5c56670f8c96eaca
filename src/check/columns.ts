// Negotiates each interface of a card on its own, so that the check goes only where a client would be allowed to.
import type { BindingClient } from "../bindings/binding.ts";
import { cardFetcher, EXPERIMENTAL_CLIENTS } from "../bindings/experimental.ts";
import { STANDARD_CLIENTS } from "../bindings/standard.ts";
import { unlessAborted } from "../client/watchdog.ts";
import { Egress } from "../egress/egress.ts";
import { sourceOf } from "../negotiation/card/source.ts";
import type { AcceptedCard } from "../negotiation/card-watch.ts";
import type { BindingAbility, HeldCredentials, Outcome } from "../negotiation/contract.ts";
import { heldIn } from "../negotiation/credentials/authenticator.ts";
import { negotiate } from "../negotiation/negotiate.ts";
import { Negotiator } from "../negotiation/negotiator.ts";
import { policySchema } from "../negotiation/policy.ts";
import { printable, type Refusal } from "../negotiation/refusal.ts";
import type { AgentInterface } from "../protocol/model.ts";
import { majorMinor } from "../protocol/parameters.ts";
import { checkSettings } from "../protocol/settings/check.ts";
import { Lane } from "./lane.ts";
import { failed, type Observation, untested } from "./observation.ts";
import type { CheckedInterface } from "./report.ts";
import type { Settings } from "./settings.ts";

export interface Column {
  readonly heading: CheckedInterface;
  /** The way in, with the caller's credentials. */
  readonly lane?: Lane | undefined;
  /** The same without them, if the card requires some. */
  readonly stranger?: Lane | undefined;
  /** Why there is no lane. */
  readonly obstacle?: Observation | undefined;
}

const CLIENTS: readonly (BindingClient & BindingAbility)[] = [...STANDARD_CLIENTS, ...EXPERIMENTAL_CLIENTS];
const MOST_LANES = 16;
const LONGEST_NAME = 16;

export async function openColumns(
  source: string | URL | object,
  settings: Settings,
): Promise<{ accepted: AcceptedCard; columns: Column[] }> {
  const { credentials, egress, broker, onWire, signal, timeout: timeoutMs } = settings;
  const policy = checkSettings(policySchema, settings.policy ?? {});
  const negotiator = new Negotiator({
    source,
    abilities: { bindings: CLIENTS },
    policy,
    credentials,
    egress,
    fetchCard: cardFetcher(broker),
  });
  await unlessAborted(negotiator.refresh(), signal);
  // With no card, asking for a contract throws the reason.
  if (negotiator.current === undefined) await negotiator.contract();
  const accepted = negotiator.current as AcceptedCard;
  const { card, url, movedPorts, software, signature } = accepted;

  // An agent that requires an extension answers nobody who leaves it out.
  const required = (card.capabilities.extensions ?? []).flatMap(
    ({ uri, required }) => (required && uri) || [],
  );
  const extensions = [...required, ...(settings.extensions ?? [])];
  const offer = {
    typed: sourceOf(source).url?.href,
    url,
    movedPorts,
    software,
    verified: signature === "verified",
  };
  const outcomeFor = (entry: AgentInterface, held?: HeldCredentials): Outcome =>
    negotiate(
      { ...offer, card: { ...card, supportedInterfaces: [entry] } },
      { bindings: CLIENTS, extensions, credentials: held },
      policy,
    );
  const tenant = policy.tenant ?? card.supportedInterfaces.find((entry) => entry.tenant)?.tenant;
  const labels = labelsFor(card.supportedInterfaces);

  const columns = card.supportedInterfaces.map((entry, at): Column => {
    const { protocolBinding, protocolVersion } = entry;
    const heading = { label: labels[at] as string, protocolBinding, protocolVersion, url: entry.url };
    if (at >= MOST_LANES)
      return { heading, obstacle: untested(`Only ${MOST_LANES} interfaces are checked.`) };
    if (entry.tenant && entry.tenant !== tenant)
      return { heading, obstacle: untested("It is another tenant's. Choose it with the policy's tenant.") };

    const binding = CLIENTS.find(({ name }) => name === protocolBinding) as BindingClient;
    const shared = { label: heading.label, binding, broker, onWire, timeoutMs, signal };
    const { contract, refusal } = outcomeFor(entry, heldIn(credentials ?? {}));
    const planned = outcomeFor(entry).contract;
    return {
      heading,
      obstacle: refusal && obstacleIn(refusal),
      lane:
        contract &&
        new Lane({
          ...shared,
          route: contract,
          extensions: contract.extensions,
          egress: negotiator.egressFor(contract),
          credentials: () => negotiator.parameters(contract),
        }),
      stranger: planned?.security.required
        ? new Lane({
            ...shared,
            route: planned,
            extensions: planned.extensions,
            egress: new Egress(egress).derive({ allow: planned.allow }),
            credentials: () => ({}),
          })
        : undefined,
    };
  });
  return { accepted, columns };
}

/** An address that nobody could dial is the agent's fault. Any other refusal is this side's choice or lack. */
function obstacleIn({ code, message, hint }: Refusal): Observation {
  return code === "interface.address" ? failed(message) : untested(`${message} ${hint}`);
}

function labelsFor(entries: readonly AgentInterface[]): string[] {
  const counts = new Map<string, number>();
  return entries.map(({ protocolBinding, protocolVersion }) => {
    const known = CLIENTS.find(({ name }) => name === protocolBinding)?.shortName;
    const name = known?.toUpperCase() ?? protocolBinding.slice(-LONGEST_NAME);
    const label = printable(`${name} ${majorMinor(protocolVersion) ?? "?"}`);
    const count = (counts.get(label) ?? 0) + 1;
    counts.set(label, count);
    return count === 1 ? label : `${label} #${count}`;
  });
}
