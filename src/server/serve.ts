import { z } from "zod";
import type { Caller } from "../protocol/caller.ts";
import { checkSettings } from "../protocol/settings/check.ts";
import type { MaybePromise } from "../protocol/values.ts";
import type { Agent } from "../tasks/agent.ts";
import { localExecutor } from "../tasks/local-executor.ts";
import { namesSecurity } from "./card/describe.ts";
import { type HostOptions, startHost } from "./host.ts";
import type { Backend, CardDraft } from "./hosted-agent.ts";
import { type AgentOptions, agentOptions } from "./settings/agent.ts";
import { hostOptions } from "./settings/host.ts";
import { misconfigured } from "./settings/misconfigured.ts";

/** Only `name` and `description` are needed. Interfaces, security and signatures follow from the options. */
export type Card = Omit<
  CardDraft,
  "supportedInterfaces" | "securitySchemes" | "securityRequirements" | "signatures"
>;

export interface ServeOptions extends Omit<HostOptions, "agents">, Omit<AgentOptions, "path" | "tenant"> {
  readonly card: Card;
  readonly agent: Agent;
  /** What callers who have signed in are told instead. Members that it leaves out are the card's. */
  readonly extendedCard?: Partial<Card> | ((caller: Caller) => MaybePromise<Partial<Card>>) | undefined;
  /** States that it is safe to run the agent again on a message that a crash interrupted. */
  readonly resumable?: boolean | undefined;
}

export interface Server extends AsyncDisposable {
  /** What to give a client. */
  readonly url: string;
  readonly port: number;
  /** Where metrics and health are, if `operator` is set. */
  readonly operatorUrl: string | undefined;
  /** Stops taking calls, gives running tasks `timeouts.drain` to finish, and releases everything. */
  close(): Promise<void>;
}

const agentShape = agentOptions.omit({ path: true, tenant: true }).shape;

const described = z.looseObject({ name: z.string().min(1), description: z.string().min(1) });

const serveOptions = hostOptions.extend({
  ...agentShape,
  card: described.extend({ skills: z.array(described.extend({ id: z.string().min(1) })).optional() }),
  agent: z.custom((value) => typeof value === "function", "must be a function or an async generator"),
  extendedCard: z.unknown().optional(),
  resumable: z.boolean().optional(),
});

/** Serves one agent on every binding. */
export async function serve(options: ServeOptions): Promise<Server> {
  const host = await startHost(hostOptionsFor(options));
  host.logger.info({ url: host.url }, `${options.card.name} is listening`);
  return host;
}

/** A host of one agent, at its root. */
export function hostOptionsFor(options: ServeOptions): HostOptions {
  // Checked as one, so that a misspelled option is compared with all that there are.
  checkSettings(serveOptions, options);
  const { card, agent, extendedCard, resumable, ...settings } = options;
  const among = (isAgents: boolean): object =>
    Object.fromEntries(Object.entries(settings).filter(([key]) => key in agentShape === isAgents));
  const backend = localBackend(options);
  return { ...among(false), agents: [{ ...among(true), name: card.name, path: "/", open: () => backend }] };
}

function localBackend({ card, agent, extendedCard, resumable, auth }: ServeOptions): Backend {
  if ([card as CardDraft, ...(card.skills ?? [])].some(namesSecurity)) {
    throw misconfigured(
      "card",
      "declares security, which would protect nothing",
      "Set the auth and access options instead. The card then says what they enforce.",
    );
  }
  if ((extendedCard || card.capabilities?.extendedAgentCard) && !auth) {
    throw misconfigured("extendedCard", "needs auth, since it is only for callers who have signed in");
  }
  const draft = extendedCard
    ? { ...card, capabilities: { ...card.capabilities, extendedAgentCard: true } }
    : card;
  return {
    card: () => draft,
    extendedCard:
      extendedCard &&
      (async ({ caller }) => ({
        ...draft,
        ...(typeof extendedCard === "function" ? await extendedCard(caller) : extendedCard),
      })),
    executor: localExecutor(agent, { resumable }),
  };
}
