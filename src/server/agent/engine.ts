import type { Logger } from "../../protocol/logger.ts";
import type { Store } from "../../store/store.ts";
import type { RuntimeSettings } from "../../tasks/core.ts";
import { type DeliveryReport, Push } from "../../tasks/push/push.ts";
import { TaskRuntime } from "../../tasks/runtime.ts";
import type { Deployment } from "./deployment.ts";
import type { Offer } from "./offer.ts";

const CARD_RETRY_MS = 2000;

export interface EngineOptions {
  readonly store: Store;
  readonly logger: Logger;
  readonly onDelivery: (report: DeliveryReport) => void;
}

/** An agent's task runtime and push delivery, kept in step with the deployment and the card in force. */
export class Engine {
  readonly runtime: TaskRuntime;
  private readonly push: Push;
  private deployment: Deployment;
  private offer: Offer | undefined;
  private state: "new" | "running" | "stopping" = "new";
  private recovery: Promise<void> | undefined;
  private retry: NodeJS.Timeout | undefined;

  constructor(options: EngineOptions, first: Deployment) {
    const current = (): Deployment => this.deployment;
    this.deployment = first;
    this.push = new Push({
      ...options,
      get egress() {
        return current().webhooks;
      },
    });
    this.runtime = new TaskRuntime({ ...options, push: this.push, ...this.settings() });
  }

  /** Resolves once interrupted tasks are recovered, unless that must wait for a card to be fetched. */
  async run(deployment: Deployment): Promise<void> {
    this.state = "running";
    this.deployment = deployment;
    this.runtime.reconfigure(this.settings());
    this.push.start();
    this.seekCard();
    await this.recovery;
  }

  follow(deployment: Deployment, offer: Offer): void {
    if (offer === this.offer || deployment !== this.deployment || this.state !== "running") return;
    this.offer = offer;
    this.runtime.reconfigure(this.settings());
    this.recovery ??= this.runtime.start();
  }

  /** Gives running tasks time to finish, then ends the calls and streams that are left. */
  async stop(drainMs: number): Promise<void> {
    this.state = "stopping";
    clearTimeout(this.retry);
    await this.runtime.drain(drainMs);
    await this.runtime.close();
    await this.push.close();
  }

  private settings(): RuntimeSettings {
    const { deployment, offer } = this;
    return {
      pipeline: offer?.pipeline ?? deployment.pipelineWithoutCard,
      executor: deployment.executor,
      authenticates: deployment.authenticates || offer?.isDelegated === true,
    };
  }

  /** Output is judged by the card, so interrupted tasks wait for one. They must not wait for a caller too. */
  private async seekCard(): Promise<void> {
    clearTimeout(this.retry);
    const { deployment } = this;
    try {
      await deployment.offer();
    } catch {
      if (this.state !== "running" || deployment !== this.deployment) return;
      this.retry = setTimeout(() => this.seekCard(), CARD_RETRY_MS).unref();
    }
  }
}
