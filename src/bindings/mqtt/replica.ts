import { setTimeout as sleep } from "node:timers/promises";
import { Egress } from "../../egress/egress.ts";
import { allowanceFor } from "../../negotiation/trust.ts";
import type { Site } from "../binding.ts";
import { Broker } from "./broker.ts";
import { announcement, Presence } from "./presence.ts";
import type { MqttSettings } from "./settings.ts";
import { Sharing } from "./sharing.ts";
import { Switchboard } from "./switchboard.ts";
import { Topics, uniqueSuffix } from "./topics.ts";

const RETRY_MS = { first: 100, longest: 5000 };
/** How soon a changed card is republished, and how soon a draining replica withdraws. */
const UPKEEP_MS = 1000;
/** How long the last answers get to leave when the agent stops. */
const FLUSH_MS = 1000;

interface Session {
  readonly broker: Broker;
  readonly presence: Presence;
  readonly sharing: Sharing;
  readonly switchboard: Switchboard;
}

/** One agent's place on a broker, in one process. It comes back whenever the connection is lost. */
export class Replica {
  private readonly site: Site;
  private readonly settings: MqttSettings;
  private readonly url: URL;
  private readonly topics: Topics;
  private readonly egress: Egress;
  /** Kept across connections, so that a new one takes the place of one that the broker still believes in. */
  private readonly name = uniqueSuffix();
  private readonly inbox: string;
  private readonly stopping = new AbortController();
  private session: Session | undefined;
  private lastProblem: string | undefined;

  constructor(site: Site, settings: MqttSettings, address: URL) {
    this.site = site;
    this.settings = settings;
    this.url = new URL(settings.url);
    this.topics = new Topics(address);
    this.inbox = this.topics.inbox(this.name);
    this.egress = new Egress({ allow: allowanceFor(this.url), tls: settings.tls });
  }

  /** Resolves after the first attempt, even a failed one: the other bindings do not wait for a broker. */
  async start(): Promise<void> {
    await this.attempt();
    void this.keepUp();
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    const { session } = this;
    if (!session) return;
    const { broker, presence, sharing, switchboard } = session;
    sharing.withdraw();
    const finished = Promise.allSettled([presence.leave(), switchboard.idle()]);
    await Promise.race([finished, sleep(FLUSH_MS, undefined, { ref: false })]);
    switchboard.abort();
    await broker.close();
  }

  private async keepUp(): Promise<void> {
    const { signal: stopped } = this.stopping;
    let retryMs = RETRY_MS.first;
    while (!stopped.aborted) {
      await sleep(this.session ? UPKEEP_MS : retryMs, undefined, { signal: stopped }).catch(() => {});
      if (stopped.aborted) return;
      retryMs = this.session ? RETRY_MS.first : Math.min(retryMs * 2, RETRY_MS.longest);
      await (this.session ? this.tend(this.session) : this.attempt());
    }
  }

  private async tend({ sharing, presence }: Session): Promise<void> {
    if (this.site.endpoint.isStopped) return sharing.withdraw();
    try {
      await presence.show(await this.site.card());
    } catch (error) {
      this.report(error, "The card on the MQTT broker is out of date");
    }
  }

  private async attempt(): Promise<void> {
    try {
      this.session = await this.connect();
      this.lastProblem = undefined;
      this.site.logger.info({ topic: this.topics.request }, "Connected to the MQTT broker");
      if (this.stopping.signal.aborted) await this.stop();
    } catch (error) {
      this.report(error, "Not connected to the MQTT broker. Trying again");
    }
  }

  private async connect(): Promise<Session> {
    const { site, settings, url, egress, topics, inbox } = this;
    const card = await site.card();
    const announcer = { topic: topics.discovery, replica: this.name };
    const will = announcement(announcer, card, "offline", "lwt");
    const broker = await Broker.connect({
      url,
      egress,
      will,
      login: settings,
      clientId: topics.clientId(this.name),
    });
    const presence = new Presence(broker, announcer, card);
    const switchboard = new Switchboard(site, settings, broker, inbox);
    const sharing = new Sharing({
      broker,
      topics,
      inbox,
      presence,
      serve: (request) => switchboard.answer(request),
    });
    broker.onMessage = (message) => {
      if (message.topic === inbox) switchboard.forward(message);
      else if (message.topic === topics.discovery) presence.hear(message);
      else sharing.hear(message);
    };
    broker.closed.then((error) => {
      switchboard.abort();
      if (this.session?.broker !== broker || this.stopping.signal.aborted) return;
      this.session = undefined;
      this.report(error, "Lost the MQTT broker. Trying again");
    });
    try {
      await broker.subscribe(inbox);
      await presence.listen();
      await sharing.join();
      await presence.arrive();
    } catch (error) {
      await broker.close();
      throw error;
    }
    return { broker, presence, sharing, switchboard };
  }

  /** One line for an outage, however many attempts it takes. */
  private report(err: unknown, message: string): void {
    if (String(err) !== this.lastProblem) this.site.logger.warn({ err, broker: this.url.host }, message);
    this.lastProblem = String(err);
  }
}
