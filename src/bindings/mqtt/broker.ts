// One connection to a broker. It has no session and is never reopened, so nothing is sent twice from here.
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { type IClientOptions, type IPublishPacket, MqttClient, ReasonCodes } from "mqtt";
import type { Egress } from "../../egress/egress.ts";
import { socketOrigin } from "../../egress/guard.ts";
import { A2AError } from "../../protocol/errors.ts";
import { connectionLost } from "../failures.ts";
import type { BrokerLogin } from "./settings.ts";

export type Properties = NonNullable<IPublishPacket["properties"]>;

export interface Publication {
  readonly topic: string;
  readonly payload: Buffer;
  readonly properties: Properties;
  readonly retain?: boolean;
}

export interface BrokerOptions {
  readonly url: URL;
  readonly egress: Egress;
  readonly clientId: string;
  readonly login: Partial<Pick<BrokerLogin, "username" | "password">> | undefined;
  /** Left out if it is larger than MQTT lets a Will be. */
  readonly will?: Publication;
}

export const UNHEARD = "transport.unheard";
export const TOO_LARGE = "transport.packet_size";

const NO_SUBSCRIBERS = 0x10;
const MALFORMED_PACKET = 0x81;
const PACKET_TOO_LARGE = 0x95;
const LARGEST_PACKET = 2 ** 28 - 1;
const LARGEST_WILL = 0xffff;
const MOST_IN_FLIGHT = 0xffff;
/** More than the fixed header and the small properties of any packet take. */
const PACKET_OVERHEAD = 32;
/** A property's identifier and its two lengths. */
const PROPERTY_OVERHEAD = 5;
const CONNECT_TIMEOUT_MS = 10_000;
const KEEP_ALIVE_S = 30;
const FLUSH_MS = 1000;
const SKIP_RETAINED = 2;

/** The library's pings must not keep a process alive. */
const TIMERS = {
  set: (tick: () => void, ms: number) => setInterval(tick, ms).unref(),
  clear: clearInterval,
} as unknown as IClientOptions["timerVariant"];

export function loginAt(url: URL, login: BrokerLogin | undefined): BrokerLogin | undefined {
  return login && socketOrigin(new URL(login.url)) === socketOrigin(url) ? login : undefined;
}

export class Broker {
  /** Resolves, to the reason, once the connection has ended. */
  readonly closed: Promise<A2AError>;
  onMessage: (message: Publication) => void = () => {};
  private readonly client: MqttClient;
  private readonly socket: Socket;
  /** Waiting for the broker's Receive Maximum, which the library does not keep to. */
  private readonly waiting = new Set<() => void>();
  private readonly unsettled = new Set<(failure: A2AError | undefined) => void>();
  private readonly unheard = new Set<number | undefined>();
  private failure: A2AError | undefined;
  private cause: unknown;

  private constructor(socket: Socket, { clientId, login, will }: BrokerOptions) {
    this.socket = socket;
    this.client = new MqttClient(() => socket, {
      protocolVersion: 5,
      clientId,
      username: login?.username,
      password: login?.password,
      will: will && will.payload.length <= LARGEST_WILL ? { ...will, qos: 1 } : undefined,
      reconnectPeriod: 0,
      connectTimeout: CONNECT_TIMEOUT_MS,
      keepalive: KEEP_ALIVE_S,
      timerVariant: TIMERS,
      // A broker drops what overflows its queue, so it is asked to queue nothing.
      properties: { receiveMaximum: MOST_IN_FLIGHT },
    });
    this.closed = new Promise((resolve) => socket.once("close", () => resolve(this.conclude())));
    this.client
      .on("error", (error) => {
        this.cause = error;
      })
      .on("disconnect", ({ reasonCode }) => {
        this.cause = { code: reasonCode };
        socket.destroy();
      })
      .on("packetreceive", (packet) => {
        if (packet.cmd === "puback" && packet.reasonCode === NO_SUBSCRIBERS)
          this.unheard.add(packet.messageId);
      })
      .on("message", (topic, payload, { properties = {}, retain }) => {
        this.onMessage({ topic, payload, properties, retain });
      });
  }

  /** A failure is an A2AError marked `unsent`. */
  static async connect(options: BrokerOptions): Promise<Broker> {
    const broker = new Broker(await options.egress.connect(options.url), options);
    await broker.unlessClosed(new Promise((resolve) => broker.client.once("connect", resolve)));
    return broker;
  }

  /** The publications that the broker has not acknowledged yet. */
  get backlog(): number {
    return this.unsettled.size;
  }

  /** How many bytes of payload a packet has room for. */
  roomIn({ topic, properties }: Omit<Publication, "payload">): number {
    const { responseTopic = "", correlationData, userProperties = {} } = properties;
    let used = PACKET_OVERHEAD + topic.length + responseTopic.length + (correlationData?.length ?? 0);
    for (const name in userProperties)
      used += PROPERTY_OVERHEAD + Buffer.byteLength(name + userProperties[name]);
    return (this.client.serverProperties?.maximumPacketSize ?? LARGEST_PACKET) - used;
  }

  /** In order, at QoS 1. It never rejects: a failure is its result, marked `unsent` if nobody can have got it. */
  publish(publication: Publication): Promise<A2AError | undefined> {
    if (this.failure) return Promise.resolve(this.failure.with({ unsent: true }));
    if (publication.payload.length > this.roomIn(publication)) return Promise.resolve(tooLarge());
    return new Promise((settle) => {
      const inFlight = this.unsettled.size - this.waiting.size;
      this.unsettled.add(settle);
      const send = (): void => this.send(publication, settle);
      if (inFlight < (this.client.serverProperties?.receiveMaximum ?? MOST_IN_FLIGHT)) send();
      else this.waiting.add(send);
    });
  }

  async subscribe(filter: string, { retained = false } = {}): Promise<void> {
    const subscribing = this.client.subscribeAsync(filter, { qos: 1, rh: retained ? 0 : SKIP_RETAINED });
    await this.unlessClosed(
      subscribing.catch((cause) => {
        throw refused("a subscription", cause.packet?.granted?.[0]) ?? connectionLost(cause, true);
      }),
    );
  }

  unsubscribe(filter: string): void {
    this.client.unsubscribe(filter);
  }

  /** Whether the connection keeps the process alive. */
  hold(isHeld: boolean): void {
    if (isHeld) this.socket.ref();
    else this.socket.unref();
  }

  /** Says goodbye, so that the broker discards the Will. */
  async close(): Promise<void> {
    this.client.end();
    await Promise.race([this.closed, sleep(FLUSH_MS, undefined, { ref: false })]);
    this.socket.destroy();
  }

  private send(
    { topic, payload, properties, retain = false }: Publication,
    settle: (failure: A2AError | undefined) => void,
  ): void {
    this.client.publish(topic, payload, { qos: 1, retain, properties }, (error, packet) => {
      const refusal = refused("a message", codeOf(error));
      if (error && !refusal) {
        // The connection is ending or of no use. Its end settles everything, with the real cause.
        this.cause ??= error;
        this.socket.destroy();
        return;
      }
      const isUnheard = this.unheard.delete(packet?.messageId) && !retain;
      this.unsettled.delete(settle);
      settle(isUnheard ? nobodyListens() : refusal);
      const [next] = this.waiting;
      if (next && this.waiting.delete(next)) next();
    });
  }

  private unlessClosed<T>(work: Promise<T>): Promise<T> {
    const failed = this.closed.then((failure) => Promise.reject(failure.with({ unsent: true })));
    return Promise.race([work, failed]);
  }

  private conclude(): A2AError {
    const refusal = refused("the connection", codeOf(this.cause));
    this.failure = refusal?.with({ unsent: undefined }) ?? connectionLost(this.cause, false);
    this.waiting.clear();
    for (const settle of this.unsettled) settle(this.failure);
    this.unsettled.clear();
    this.client.end(true);
    return this.failure;
  }
}

function codeOf(error: unknown): unknown {
  return (error as { code?: unknown } | undefined)?.code;
}

/** Gives nothing unless `code` is a broker's reason code. */
function refused(what: string, code: unknown): A2AError | undefined {
  if (typeof code !== "number") return undefined;
  if (code === PACKET_TOO_LARGE) return tooLarge();
  const why = (ReasonCodes as Record<number, string>)[code] || `code ${code}`;
  return new A2AError("UNAVAILABLE", `The broker refused ${what} (${why}).`, {
    rule: "transport.broker",
    hint:
      code === MALFORMED_PACKET
        ? "The broker may have a size limit that it does not announce as its Maximum Packet Size."
        : "Check the broker's username and password, and the topics that it allows.",
    unsent: true,
  });
}

function tooLarge(): A2AError {
  return new A2AError("REQUEST_TOO_LARGE", "A packet is larger than the broker allows.", {
    rule: TOO_LARGE,
    hint: "Raise the broker's limit, and have it announce that as its Maximum Packet Size.",
    unsent: true,
  });
}

function nobodyListens(): A2AError {
  return new A2AError("UNAVAILABLE", "The agent is not connected to the broker.", {
    rule: UNHEARD,
    unsent: true,
  });
}
