// Replicas divide requests by a shared subscription. Mosquitto 2.0 grants one for a topic that starts
// with $, and then never delivers on it. On such a broker every replica reads the request topic, and the
// foremost passes each request on to the same topic without the $, which they can share.
import { setTimeout as sleep } from "node:timers/promises";
import type { Broker, Publication } from "./broker.ts";
import { NOTHING } from "./frames.ts";
import type { Presence } from "./presence.ts";
import type { Topics } from "./topics.ts";

const PROBE_WAIT_MS = 1000;

export interface SharingOptions {
  readonly broker: Broker;
  readonly topics: Topics;
  readonly inbox: string;
  readonly presence: Presence;
  serve(request: Publication): void;
}

export class Sharing {
  private readonly options: SharingOptions;
  private readonly probeTopic: string;
  private readonly twinTopic: string;
  private onProbe: (() => void) | undefined;
  private isRelaying = false;
  private filter: string | undefined;

  constructor(options: SharingOptions) {
    this.options = options;
    this.probeTopic = `${options.inbox}/probe`;
    this.twinTopic = options.topics.request.slice(1);
  }

  async join(): Promise<void> {
    const { broker, topics } = this.options;
    this.isRelaying = !(await this.canShare());
    this.filter = topics.shared(this.isRelaying ? this.twinTopic : topics.request);
    await broker.subscribe(this.filter);
    if (this.isRelaying) await broker.subscribe(topics.request);
  }

  /** Leaves new requests to the other replicas. */
  withdraw(): void {
    if (this.filter) this.options.broker.unsubscribe(this.filter);
    this.filter = undefined;
  }

  hear(message: Publication): void {
    const { topics, presence, serve } = this.options;
    if (message.topic === this.probeTopic) this.onProbe?.();
    else if (!this.isRelaying || message.topic !== topics.request) serve(message);
    else if (presence.isForemost) this.relay(message);
  }

  private async relay(request: Publication): Promise<void> {
    const { responseTopic, correlationData, userProperties } = request.properties;
    const properties = { responseTopic, correlationData, userProperties };
    const failure = await this.options.broker.publish({
      topic: this.twinTopic,
      payload: request.payload,
      properties,
    });
    if (failure?.unsent) this.options.serve(request);
  }

  private async canShare(): Promise<boolean> {
    const { broker, topics } = this.options;
    const filter = topics.shared(this.probeTopic);
    const heard = new Promise<boolean>((resolve) => {
      this.onProbe = () => resolve(true);
    });
    await broker.subscribe(filter);
    const failure = await broker.publish({ topic: this.probeTopic, payload: NOTHING, properties: {} });
    const isHeard = !failure && (await Promise.race([heard, sleep(PROBE_WAIT_MS, false)]));
    broker.unsubscribe(filter);
    return isHeard;
  }
}
