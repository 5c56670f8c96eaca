import { hash } from "node:crypto";
import { A2AError } from "../../protocol/errors.ts";
import type { Site } from "../binding.ts";
import type { Broker, Publication } from "./broker.ts";
import { FramedCall } from "./framed-call.ts";
import { KIND, NOTHING, type Path, readFrame, WIRE } from "./frames.ts";
import { isPrivate, VERSION } from "./parameters.ts";
import { ProfileCall } from "./profile-call.ts";
import type { ServedCall } from "./served-call.ts";
import { MQTT, type MqttSettings } from "./settings.ts";
import { isPlainTopic } from "./topics.ts";

const MOST_CALLS = 10_000;
/** Past this the broker is not taking replies, and even a refusal would only add to the pile. */
const MOST_UNSENT = 100_000;
const DELIVERIES_KEPT = 10_000;
const LONGEST_CORRELATION = 256;

function keyOf(replyTopic: unknown, correlationData: unknown): string {
  return `${Buffer.isBuffer(correlationData) && correlationData.toString("hex")} ${replyTopic}`;
}

/** The calls that one replica has taken on one connection. */
export class Switchboard {
  private readonly site: Site;
  private readonly settings: MqttSettings;
  private readonly broker: Broker;
  private readonly inbox: string;
  private readonly isLinkPrivate: boolean;
  private readonly calls = new Map<ServedCall, Promise<void>>();
  private readonly framed = new Map<string, FramedCall>();
  /** The latest requests, in two generations. The task runtime catches a repeated send that is older. */
  private seen = new Set<string>();
  private seenBefore = new Set<string>();

  constructor(site: Site, settings: MqttSettings, broker: Broker, inbox: string) {
    this.site = site;
    this.settings = settings;
    this.broker = broker;
    this.inbox = inbox;
    this.isLinkPrivate = isPrivate(new URL(settings.url));
  }

  /** Takes a message from the request topic. */
  answer(message: Publication): void {
    const { site, broker, isLinkPrivate } = this;
    const path = this.pathFor(message);
    if (!path || broker.backlog > MOST_UNSENT) return;
    const key = keyOf(path.topic, path.correlationData);
    const deliveryId = hash("sha256", key + hash("sha256", message.payload), "base64url");
    const refusal = this.refusalFor(path);
    if (!refusal && (this.framed.has(key) || this.isRepeat(deliveryId))) return;

    const { userProperties: properties = {} } = message.properties;
    const arrival = { site, broker, isLinkPrivate, path, properties, deliveryId, refusal };
    const isFramed = path.correlationData.length > 0 && (KIND in properties || WIRE in properties);
    const call = isFramed
      ? new FramedCall(arrival, readFrame(message))
      : new ProfileCall(arrival, message.payload);
    if (call instanceof FramedCall && !refusal) this.framed.set(key, call);
    const answered = call.answer().then(() => {
      this.calls.delete(call);
      if (this.framed.get(key) === call) this.framed.delete(key);
    });
    this.calls.set(call, answered);
  }

  /** Takes a message from the inbox. */
  forward(message: Publication): void {
    const { responseTopic, correlationData } = message.properties;
    const frame = readFrame(message);
    if (frame) this.framed.get(keyOf(responseTopic, correlationData))?.lane.receive(frame);
  }

  async idle(): Promise<void> {
    await Promise.all(this.calls.values());
  }

  /** Ends every call, and tells the callers that can still be told. Their tasks go on. */
  abort(): void {
    for (const { lane } of this.framed.values()) lane.stop();
    for (const call of this.calls.keys()) call.abort();
  }

  /** The agent publishes with its own rights, so a caller must not be able to aim it at just any topic. */
  private pathFor({ properties }: Publication): Path | undefined {
    const { responseTopic: topic, correlationData = NOTHING } = properties;
    const isAllowed =
      typeof topic === "string" &&
      isPlainTopic(topic) &&
      this.settings.replyTopics.some((prefix) => topic.startsWith(prefix));
    if (isAllowed && Buffer.isBuffer(correlationData) && correlationData.length <= LONGEST_CORRELATION)
      return { topic, responseTopic: this.inbox, correlationData };
    // There is nobody to tell, but this puts it in the log and the audit trail.
    this.site.endpoint.disclose(
      new A2AError("INVALID_REQUEST", "The request cannot be answered.", {
        rule: isAllowed ? "mqtt.correlation" : "mqtt.response_topic",
      }),
      { binding: MQTT, version: VERSION, bytes: 0, parameters: {}, replyParameters: {} },
    );
    return undefined;
  }

  private refusalFor({ correlationData }: Path): A2AError | undefined {
    if (correlationData.length === 0)
      return new A2AError("INVALID_REQUEST", "A request must have Correlation Data.", {
        rule: "mqtt.correlation",
      });
    if (this.calls.size < MOST_CALLS) return undefined;
    return new A2AError("RATE_LIMITED", `The agent has ${MOST_CALLS} MQTT calls in progress.`, {
      rule: "mqtt.calls",
      retryAfterMs: 1000,
    });
  }

  private isRepeat(deliveryId: string): boolean {
    if (this.seen.has(deliveryId) || this.seenBefore.has(deliveryId)) return true;
    if (this.seen.size === DELIVERIES_KEPT) [this.seenBefore, this.seen] = [this.seen, new Set()];
    this.seen.add(deliveryId);
    return false;
  }
}
