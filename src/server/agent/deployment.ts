import { Egress } from "../../egress/egress.ts";
import type { Pipeline } from "../../parts/inspection.ts";
import { createPipeline } from "../../parts/pipeline.ts";
import { wireLimitsFor } from "../../parts/policy.ts";
import { withSchemas } from "../../parts/schema-extension.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import type { AgentCard, AgentInterface } from "../../protocol/model.ts";
import type { ProtocolVersion } from "../../protocol/parameters.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import type { AdmittedCall, Executor } from "../../tasks/executor.ts";
import { signInRequired } from "../access/authenticator.ts";
import { baseUrlFor, linkBaseOf } from "../card/base-url.ts";
import { describe, interfacesOf, namesSecurity } from "../card/describe.ts";
import { Publication } from "../card/publication.ts";
import type { Backend, CardDraft } from "../hosted-agent.ts";
import type { PlacedAgent } from "../settings/agent.ts";
import type { Configuration, Shared } from "../shared.ts";
import { observedExecutor, observedPipeline } from "../telemetry/observed.ts";
import type { Offer } from "./offer.ts";
import type { RunningAgent } from "./running-agent.ts";

export interface DeploymentParts {
  readonly shared: Shared;
  readonly configuration: Configuration;
  readonly settings: PlacedAgent;
  readonly backend: Backend;
}

/** One agent under one configuration. After an update it lives on until the work it began has ended. */
export class Deployment {
  readonly settings: PlacedAgent;
  readonly executor: Executor;
  readonly limits: WireLimits;
  readonly authenticates: boolean;
  /** The way out to callers' webhooks. */
  readonly webhooks: Egress;
  /** Making it checks the Part policy, even while there is no card. */
  readonly pipelineWithoutCard: Pipeline;
  /** Settles once it has been retired and has closed. */
  readonly closed: Promise<void>;
  private readonly agent: RunningAgent;
  private readonly shared: Shared;
  private readonly configuration: Configuration;
  private readonly backend: Backend;
  private latest: { readonly draft: CardDraft; readonly offer: Offer } | undefined;
  /** Its calls and turns, and one more until it is retired. */
  private holds = 1;
  private beginClosing!: () => void;

  constructor(agent: RunningAgent, { shared, configuration, settings, backend }: DeploymentParts) {
    this.agent = agent;
    this.shared = shared;
    this.configuration = configuration;
    this.settings = settings;
    this.backend = backend;
    this.limits = wireLimitsFor(settings.parts);
    this.authenticates = configuration.authentication.isOn;
    this.webhooks = new Egress({ allow: settings.webhooks.allow });
    this.pipelineWithoutCard = this.pipelineFor(undefined);
    this.executor = observedExecutor(backend.executor, this, settings.name, shared.tracing);
    this.closed = new Promise<void>((resolve) => {
      this.beginClosing = resolve;
    })
      .then(() => Promise.all([backend.close?.(), this.webhooks.close()]))
      .then(
        () => {},
        (err: unknown) => agent.logger.warn({ err }, "The agent did not close cleanly"),
      );
  }

  get versions(): readonly ProtocolVersion[] {
    return this.settings.versions ?? (this.backend.legacy ? ["1.0", "0.3"] : ["1.0"]);
  }

  /** What the agent offers now. It fails while the backend has no card to give. */
  offer(): MaybePromise<Offer> {
    const draft = this.backend.card();
    return draft instanceof Promise ? draft.then((found) => this.offerFor(found)) : this.offerFor(draft);
  }

  /** Throws for a card that is at hand and wrong. One that must be fetched may turn up later. */
  checkCard(): void {
    let draft: MaybePromise<CardDraft>;
    try {
      draft = this.backend.card();
    } catch {
      return;
    }
    if (draft instanceof Promise) draft.catch(() => {});
    else this.offerFor(draft);
  }

  interfacesAt(baseUrl: string, versions = this.versions): AgentInterface[] {
    const { name, path, tenant } = this.settings;
    const address = { name, url: baseUrl + path, tenant: path === "" ? undefined : tenant };
    return interfacesOf(address, this.configuration.bindings, versions);
  }

  hold(): void {
    this.holds++;
  }

  release(): void {
    if (--this.holds === 0) this.beginClosing();
  }

  /** Closes without waiting for the work that is left. */
  close(): Promise<void> {
    this.beginClosing();
    return this.closed;
  }

  private offerFor(draft: CardDraft): Offer {
    if (draft !== this.latest?.draft) this.latest = { draft, offer: this.makeOffer(draft) };
    this.agent.engine.follow(this, this.latest.offer);
    return this.latest.offer;
  }

  private makeOffer(draft: CardDraft): Offer {
    const { backend, versions } = this;
    const isDelegated = !this.authenticates && backend.wrap !== undefined && namesSecurity(draft);
    const card = this.describe(draft, isDelegated);
    const { service } = this.agent.engine.runtime;
    const offer: Offer = {
      card,
      versions,
      isDelegated,
      pipeline: this.pipelineFor(card),
      publication: new Publication(card, (url) => this.interfacesAt(url, versions), this.settings.signingKey),
      service: {
        ...(backend.wrap?.(service) ?? service),
        getExtendedAgentCard: (_, call) => this.extendedCard(offer, call),
      },
    };
    return offer;
  }

  private describe(draft: CardDraft, isDelegated: boolean): AgentCard {
    const security = isDelegated
      ? undefined
      : this.configuration.authentication.advertise(this.settings.access);
    return describe(withSchemas(draft, this.settings.parts?.schemas), security);
  }

  private pipelineFor(card: AgentCard | undefined): Pipeline {
    const { agent, settings, shared } = this;
    const pipeline = createPipeline({
      policy: settings.parts,
      card,
      blobs: agent.blobs,
      baseUrl: linkBaseOf(shared.url, this.configuration.settings) + settings.path,
      inline: this.backend.inlineParts,
      logger: agent.logger,
    });
    return observedPipeline(pipeline, settings.name, shared);
  }

  private async extendedCard(
    { card, isDelegated, publication }: Offer,
    call: AdmittedCall,
  ): Promise<AgentCard> {
    if (call.caller.principal === "" && !isDelegated) throw signInRequired();
    if (!this.backend.extendedCard) {
      throw new A2AError("EXTENDED_AGENT_CARD_NOT_CONFIGURED", "This agent has no extended card.");
    }
    const extended = this.describe(await this.backend.extendedCard(call), isDelegated);
    // Admission goes by the public card, whoever calls.
    const { capabilities, securitySchemes, securityRequirements } = card;
    const baseUrl = baseUrlFor(this.shared, call.parameters.host);
    return publication.at(baseUrl, { ...extended, capabilities, securitySchemes, securityRequirements });
  }
}
