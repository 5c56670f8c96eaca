// The retained card, which says whether the agent is there. Replicas keep it between them.
import { toJsonText } from "../../protocol/codec/json-writer.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentCard } from "../../protocol/model.ts";
import type { Broker, Publication } from "./broker.ts";

const STATUS = "a2a-status";
const SOURCE = "a2a-status-source";
const REPLICA = "mqtt-replica";

export interface Announcer {
  readonly topic: string;
  readonly replica: string;
}

export function announcement(
  { topic, replica }: Announcer,
  card: AgentCard,
  status: "online" | "offline",
  source: "agent" | "lwt",
): Publication {
  const userProperties = { [STATUS]: status, [SOURCE]: source, [REPLICA]: replica };
  const payload = Buffer.from(toJsonText(schemas.AgentCard, card));
  return { topic, payload, retain: true, properties: { userProperties } };
}

/** The replica whose Will this is, if it is one. */
export function vanishedIn({ properties: { userProperties = {} } }: Publication): string | undefined {
  return userProperties[SOURCE] === "lwt" ? String(userProperties[REPLICA]) : undefined;
}

/** A card is signed anew each time it is asked for, so only the key's name counts as a change. */
function essenceOf(card: AgentCard): string {
  return JSON.stringify({ ...card, signatures: card.signatures?.map((signature) => signature.protected) });
}

export class Presence {
  private readonly broker: Broker;
  private readonly announcer: Announcer;
  private card: AgentCard;
  private isOnline = false;
  /** The replica that last said it is online. All replicas hear the same order, so they agree on it. */
  private foremost: unknown;

  constructor(broker: Broker, announcer: Announcer, card: AgentCard) {
    this.broker = broker;
    this.announcer = announcer;
    this.card = card;
  }

  /** True on one replica, and on all of them for the moment after that one has left. */
  get isForemost(): boolean {
    return this.foremost === undefined || this.foremost === this.announcer.replica;
  }

  /** Before requests are subscribed to, so that this replica knows whether another is foremost. */
  async listen(): Promise<void> {
    await this.broker.subscribe(this.announcer.topic, { retained: true });
  }

  async arrive(): Promise<void> {
    this.isOnline = true;
    await this.announce("online");
  }

  async show(card: AgentCard): Promise<void> {
    if (!this.isOnline || essenceOf(card) === essenceOf(this.card)) return;
    this.card = card;
    await this.announce("online");
  }

  async leave(): Promise<void> {
    this.isOnline = false;
    await this.announce("offline");
  }

  /** Takes a message from the discovery topic. One replica's leaving must not mark the whole agent offline. */
  hear({ properties: { userProperties = {} } }: Publication): void {
    const { [STATUS]: status, [REPLICA]: replica } = userProperties;
    if (replica === undefined) return;
    if (status === "online") {
      this.foremost = replica;
      return;
    }
    if (replica === this.foremost && replica !== this.announcer.replica) this.foremost = undefined;
    if (this.isOnline) this.announce("online").catch(() => this.broker.close());
  }

  private async announce(status: "online" | "offline"): Promise<void> {
    const failure = await this.broker.publish(announcement(this.announcer, this.card, status, "agent"));
    if (failure) throw failure;
  }
}
