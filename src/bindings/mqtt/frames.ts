// A frame is one MQTT message of a call. Its kind and number are User Properties.
import { KiB, MiB } from "../../protocol/limits.ts";
import type { Properties, Publication } from "./broker.ts";

export const WIRE_VERSION = "1";

/** Every User Property that starts with this is the binding's own, and no service parameter. */
export const OWN_PREFIX = "mqtt-";
export const WIRE = "mqtt-wire";
export const KIND = "mqtt-frame";
const SEQ = "mqtt-seq";
export const EVENT = "mqtt-event";
export const KEEP_ALIVE = "mqtt-keep-alive";

/** What a sender may have unacknowledged. The last frame may overdraw the bytes. */
export const WINDOW = { frames: 256, bytes: MiB };
/** Small enough for hosted brokers, and for other calls to get their turn. */
export const LARGEST_PIECE = 64 * KiB;

export const NOTHING = Buffer.alloc(0);

const KINDS = ["take", "open", "part", "data", "end", "ack", "ping", "stop"] as const;

export type UserProperties = NonNullable<Properties["userProperties"]>;

export interface Frame {
  readonly kind: (typeof KINDS)[number];
  /** In `ack`, the first frame not yet consumed. In `ping`, the next to be sent. In `stop`, nothing. */
  readonly seq: number;
  readonly payload: Buffer;
  readonly properties: UserProperties;
}

/** Where one side of a call publishes. */
export interface Path {
  readonly topic: string;
  readonly responseTopic: string;
  readonly correlationData: Buffer;
}

export function signal(kind: "ack" | "ping" | "stop", seq = 0): Frame {
  return { kind, seq, payload: NOTHING, properties: {} };
}

export function writeFrame({ topic, responseTopic, correlationData }: Path, frame: Frame): Publication {
  const userProperties = { [KIND]: frame.kind, [SEQ]: String(frame.seq), ...frame.properties };
  return { topic, payload: frame.payload, properties: { responseTopic, correlationData, userProperties } };
}

/** Gives nothing for a message that is no frame. */
export function readFrame({ payload, properties: { userProperties = {} } }: Publication): Frame | undefined {
  const kind = KINDS.find((known) => known === userProperties[KIND]);
  const seq = numberIn(userProperties[SEQ]);
  return kind && seq !== undefined ? { kind, seq, payload, properties: userProperties } : undefined;
}

export function numberIn(value: string | string[] | undefined): number | undefined {
  return typeof value === "string" && /^\d{1,15}$/.test(value) ? Number(value) : undefined;
}
