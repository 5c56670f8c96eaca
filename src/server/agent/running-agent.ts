import { setTimeout as sleep } from "node:timers/promises";
import type { Endpoint } from "../../bindings/binding.ts";
import { publicKeySet } from "../../negotiation/card/signature.ts";
import type { BlobStore } from "../../parts/blobs.ts";
import type { Logger } from "../../protocol/logger.ts";
import type { AgentCard, AgentInterface } from "../../protocol/model.ts";
import { blobLocationFor, openBlobs } from "../../store/blobs/open.ts";
import { openStore } from "../../store/open.ts";
import type { Store } from "../../store/store.ts";
import type { DeliveryReport } from "../../tasks/push/push.ts";
import { Quotas } from "../access/quotas.ts";
import { Admission } from "../admission/admission.ts";
import { Refusals } from "../admission/refusals.ts";
import type { PlacedAgent } from "../settings/agent.ts";
import { checkSame } from "../settings/misconfigured.ts";
import type { Configuration, Shared } from "../shared.ts";
import { loggerFor } from "../telemetry/logger.ts";
import { Deployment } from "./deployment.ts";
import { Engine } from "./engine.ts";

const PROBE_TIMEOUT_MS = 2000;

function succeedsInTime(check: () => Promise<unknown>): Promise<boolean> {
  const outcome = check().then(
    () => true,
    () => false,
  );
  return Promise.race([outcome, sleep(PROBE_TIMEOUT_MS, false, { ref: false })]);
}

/** What an agent keeps through every update: its store, its tasks and its callers' counts. */
export class RunningAgent {
  readonly name: string;
  readonly logger: Logger;
  readonly store: Store;
  readonly blobs: BlobStore;
  readonly quotas = new Quotas();
  readonly refusals: Refusals;
  /** Serves the calls that name it by its path. */
  readonly endpoint: Endpoint;
  /** The one that takes new calls. */
  deployment!: Deployment;
  /** Undefined only until the first deployment has been made. */
  engine!: Engine;
  isStopped = false;
  private readonly shared: Shared;
  private readonly opened: PlacedAgent;
  /** With those that still have work from before an update. */
  private readonly deployments = new Set<Deployment>();
  private readonly detachers: (() => Promise<void>)[] = [];

  private constructor(shared: Shared, settings: PlacedAgent, logger: Logger, store: Store) {
    this.name = settings.name;
    this.shared = shared;
    this.opened = settings;
    this.logger = logger;
    this.store = store;
    const { name, retention, blobs = blobLocationFor(settings.store) } = settings;
    this.blobs = openBlobs(blobs, { agent: name, retention, logger });
    this.refusals = new Refusals(logger, store);
    const limits = (): Deployment["limits"] => this.deployment.limits;
    this.endpoint = new Admission(shared, {
      only: this,
      choose: () => this,
      get limits() {
        return limits();
      },
    });
  }

  static async open(shared: Shared, settings: PlacedAgent): Promise<RunningAgent> {
    const { name, retention } = settings;
    const logger = loggerFor(name, shared.logger);
    const store = await openStore(settings.store, { agent: name, retention, logger });
    return new RunningAgent(shared, settings, logger, store);
  }

  get url(): string {
    return this.shared.url + this.deployment.settings.path;
  }

  get tenant(): string | undefined {
    return this.deployment.settings.tenant;
  }

  async card(): Promise<AgentCard> {
    return (await this.deployment.offer()).publication.at(this.shared.url);
  }

  interfaces(): AgentInterface[] {
    return this.deployment.interfacesAt(this.shared.url);
  }

  /** "ready", or what the agent lacks. */
  async state(): Promise<string> {
    if (!(await succeedsInTime(() => this.store.checkHealth()))) return "store unavailable";
    return (await succeedsInTime(async () => this.deployment.offer())) ? "ready" : "no card";
  }

  /** Makes a deployment ready, without touching the one in force. */
  async prepare(configuration: Configuration, settings: PlacedAgent): Promise<Deployment> {
    const { shared, store, logger, name } = this;
    for (const key of ["store", "blobs", "retention"] as const)
      checkSame(key, this.opened[key], settings[key]);
    if (settings.signingKey) await publicKeySet(settings.signingKey);
    const backend = await settings.open({
      store,
      logger,
      authenticates: configuration.authentication.isOn,
      port: shared.port,
      countNegotiation: (outcome) => shared.metrics?.countNegotiation(name, outcome),
    });
    try {
      const deployment = new Deployment(this, { shared, configuration, settings, backend });
      const onDelivery = ({ outcome }: DeliveryReport): void => shared.metrics?.countDelivery(name, outcome);
      this.engine ??= new Engine({ store, logger, onDelivery }, deployment);
      deployment.checkCard();
      return deployment;
    } catch (error) {
      await backend.close?.();
      throw error;
    }
  }

  /** New calls go to `deployment` from the moment this is called. */
  async activate(deployment: Deployment): Promise<void> {
    const previous: Deployment | undefined = this.deployment;
    this.deployment = deployment;
    this.deployments.add(deployment);
    deployment.closed.then(() => this.deployments.delete(deployment));
    const started = this.engine.run(deployment);
    previous?.release();
    await started;
    if (!previous) await this.attachBindings();
  }

  /** Gives running tasks time to finish, then ends the calls and streams that are left. */
  async stop(drainMs: number): Promise<void> {
    this.isStopped = true;
    await this.engine?.stop(drainMs);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.detachers.map((detach) => detach()));
    await Promise.all([...this.deployments].map((deployment) => deployment.close()));
    await Promise.all([this.blobs.close(), this.store.close()]);
  }

  private async attachBindings(): Promise<void> {
    for (const binding of this.shared.configuration.bindings) {
      if (binding.attach) this.detachers.push(await binding.attach(this));
    }
  }
}
