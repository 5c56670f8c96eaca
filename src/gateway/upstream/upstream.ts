import { type LinkInput, linkOptions, openLink } from "../../client/open-link.ts";
import { sourceOf } from "../../negotiation/card/source.ts";
import type { AcceptedCard } from "../../negotiation/card-watch.ts";
import type { Outcome } from "../../negotiation/contract.ts";
import type { Baseline, BaselineStore } from "../../negotiation/downgrade.ts";
import type { Negotiator } from "../../negotiation/negotiator.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { AgentCard } from "../../protocol/model.ts";
import { type Service, serviceFrom } from "../../protocol/operations.ts";
import { checkSettings } from "../../protocol/settings/check.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import { namesSecurity } from "../../server/card/describe.ts";
import type { Backend, BackendContext, CardDraft } from "../../server/hosted-agent.ts";
import type { AdmittedCall, Executor } from "../../tasks/executor.ts";
import type { TaskService } from "../../tasks/runtime.ts";
import { Concealment } from "./concealment.ts";
import { Delegation } from "./delegation.ts";
import { publicCard } from "./public-card.ts";
import { RemoteAgent } from "./remote-agent.ts";
import { RemoteExecutor } from "./remote-executor.ts";
import { type UpstreamSettings, upstreamOnly } from "./settings.ts";

export interface UpstreamOptions
  extends Omit<LinkInput, "needs">,
    Pick<UpstreamSettings, keyof typeof upstreamOnly> {}

/** For operators only: it names the upstream's address. */
export interface UpstreamStatus {
  /** `refused`: the agent has a card, but no terms can be agreed with it. */
  readonly health: "up" | "down" | "refused";
  readonly problem?: A2AError;
  /** The upstream's own card, with its repairs and the state of its signature. */
  readonly card?: AcceptedCard | undefined;
  /** The contract or the refusal, each with its matrix. */
  readonly outcome?: Outcome | undefined;
}

const upstreamOptions = linkOptions.extend(upstreamOnly);
const PROBE_TIMEOUT_MS = 3000;
const NOBODY = { caller: { principal: "", tenant: "" }, extensions: [], parameters: {} };

/** A remote agent as the backend of a hosted one. Making it touches no network. */
export class Upstream implements Backend {
  readonly executor: Executor;
  private readonly agent: RemoteAgent;
  private readonly negotiator: Negotiator;
  /** The gateway neither checks credentials nor holds any, so any that the upstream wants are the callers'. */
  private readonly delegates: boolean;
  private readonly address: string;
  private readonly baselines: BaselineStore | undefined;
  /** The card accepted before a restart or reload, for as long as no other can be had. */
  private remembered: Baseline | undefined;
  private published: { readonly from: AgentCard; readonly draft: CardDraft } | undefined;

  constructor(
    options: UpstreamOptions,
    { authenticates, port }: Pick<BackendContext, "authenticates" | "port">,
  ) {
    const { url, ca, forwardCredentials, giveUpAfter, ...settings } = checkSettings(upstreamOptions, options);
    const holdsCredentials = Object.entries(settings.credentials ?? {}).some(
      ([name, held]) => held && name !== "origins",
    );
    this.delegates = !authenticates && (forwardCredentials || !holdsCredentials);
    const role = {
      extensions: "forwarded",
      ownPort: port,
      forwardCredentials: forwardCredentials || this.delegates,
    } as const;
    const egress = ca ? { ...settings.egress, tls: { ca } } : settings.egress;
    const link = openLink(url, { ...settings, egress }, role);
    this.address = url;
    this.baselines = settings.baselines;
    this.negotiator = link.negotiator;
    this.agent = new RemoteAgent(link, url, role.forwardCredentials, settings.credentials);
    this.executor = new RemoteExecutor(this.agent, giveUpAfter);
  }

  /** The upstream's own card, as last accepted. */
  get accepted(): AcceptedCard | undefined {
    return this.negotiator.current;
  }

  get legacy(): boolean {
    const interfaces = this.known?.card.supportedInterfaces ?? [];
    return interfaces.some(({ protocolVersion }) => protocolVersion.startsWith("0."));
  }

  /** The last card accepted stays on show while the upstream is down or refused, so that tasks stay readable. */
  card(): MaybePromise<CardDraft> {
    const { known } = this;
    if (known === undefined) return this.firstCard();
    this.keepFresh();
    if (this.published?.from !== known.card) {
      const draft = publicCard(known.card, new Concealment(this.address, known), this.delegates);
      this.published = { from: known.card, draft };
    }
    return this.published.draft;
  }

  async extendedCard(call: AdmittedCall): Promise<CardDraft> {
    const card = await this.agent.ask("getExtendedAgentCard", {}, call, { signal: call.signal });
    return publicCard(card, this.agent.concealment, this.delegates);
  }

  wrap(service: TaskService): TaskService {
    if (!this.delegates) return service;
    const delegated = new Delegation(service, this.agent).service;
    return serviceFrom<AdmittedCall>((operation, request, call) => {
      const card = this.known?.card;
      const chosen = card && !namesSecurity(card) ? service : delegated;
      return (chosen as Service<AdmittedCall>)[operation](request, call);
    });
  }

  /** The contract or the refusal. At most the card is fetched. */
  outcome(): Promise<Outcome> {
    return this.negotiator.outcome();
  }

  /** Asks the upstream now. */
  async status(): Promise<UpstreamStatus> {
    const outcome = await this.outcome().catch(() => undefined);
    const facts = { card: this.accepted, outcome };
    try {
      await this.agent.probe(NOBODY, PROBE_TIMEOUT_MS);
    } catch (error) {
      if (!(error instanceof A2AError)) throw error;
      if (error.reason === "UNAUTHENTICATED") return { ...facts, health: "up" };
      const problem = error.cause instanceof A2AError ? error.cause : error;
      return { ...facts, health: error.reason === "NEGOTIATION_FAILED" ? "refused" : "down", problem };
    }
    return { ...facts, health: "up" };
  }

  close(): Promise<void> {
    return this.agent.link.close();
  }

  /** Asking for a contract has a stale card checked. A refusal is for the calls that need one. */
  private keepFresh(): void {
    try {
      const contract = this.negotiator.contract();
      if (contract instanceof Promise) contract.catch(() => {});
    } catch {}
  }

  private get known(): Baseline | undefined {
    return this.accepted ?? this.remembered;
  }

  private async firstCard(): Promise<CardDraft> {
    await this.agent.presentTerms().catch(async (error: unknown) => {
      // The store's own trouble must not take the place of the upstream's.
      const baseline = await this.baselines?.load().catch(() => undefined);
      if (baseline?.typed === sourceOf(this.address).url?.href) this.remembered = baseline;
      if (this.known === undefined) throw error;
    });
    return this.card();
  }
}
