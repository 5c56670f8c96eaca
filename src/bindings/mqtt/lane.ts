// One side of one call. QoS 1 repeats messages and a broker may drop them, so the two sides number their
// frames, pace each other and watch for silence. The caller and the agent do it alike.
import { A2AError } from "../../protocol/errors.ts";
import { Chunks } from "../http/chunks.ts";
import { type QuietWatch, watchForQuiet } from "../keep-alive.ts";
import type { Broker } from "./broker.ts";
import {
  type Frame,
  LARGEST_PIECE,
  NOTHING,
  type Path,
  signal,
  type UserProperties,
  WINDOW,
  writeFrame,
} from "./frames.ts";

const MOST_SILENT_INTERVALS = 3;

export interface LaneEnd {
  /** The most bytes that one incoming message may have. */
  readonly limit: number;
  /** A numbered frame, once and in order. A `data` frame has the `part` frames before it in its payload. */
  take(frame: Frame): void;
  tooLarge(): void;
  /** The other side is gone, or frames are. `seq` is that of a frame that the broker would not take. */
  broken(error: A2AError, seq?: number): void;
}

type Unsent = { -readonly [Key in Exclude<keyof Frame, "seq">]: Frame[Key] };

function lost(problem: string): A2AError {
  return new A2AError("UNAVAILABLE", `The call was lost: ${problem}.`, { rule: "transport.lost" });
}

export class Lane {
  /** The caller changes it to the inbox of the replica that takes the call. */
  path: Path;
  private readonly broker: Broker;
  private readonly end: LaneEnd;
  private readonly unsent: Unsent[] = [];
  private sent = 0;
  private mostUnacknowledged: number;
  /** The sizes of the frames that the other side has not consumed. */
  private readonly unacknowledged: number[] = [];
  private unacknowledgedBytes = 0;
  private onDrained: (() => void) | undefined;

  private readonly pieces = new Chunks();
  private received = 0;
  private consumed = 0;
  private unconsumedBytes = 0;
  private isPaused = false;

  private quiet: QuietWatch | undefined;
  private silentIntervals = 0;
  private isClosed = false;

  /** Until it is `widen`ed, a narrow lane sends one frame. */
  constructor(broker: Broker, path: Path, end: LaneEnd, width: "narrow" | "wide") {
    this.broker = broker;
    this.path = path;
    this.end = end;
    this.mostUnacknowledged = width === "narrow" ? 1 : WINDOW.frames;
  }

  widen(): void {
    this.mostUnacknowledged = WINDOW.frames;
    this.pump();
  }

  /** Gives up on the other side after a few silent intervals. With `pings`, it asks for a sign of life in each. */
  watch(intervalMs: number, { pings }: { pings: boolean }): void {
    this.quiet?.stop();
    this.quiet = watchForQuiet(intervalMs, () => {
      if (++this.silentIntervals > MOST_SILENT_INTERVALS) this.end.broken(lost("the other side fell silent"));
      else if (pings) this.transmit(signal("ping", this.sent));
    });
  }

  /** A payload goes in as many frames as it needs, with the properties on the first. */
  send(kind: "take" | "open" | "data" | "end", properties: UserProperties, payload: Buffer = NOTHING): void {
    if (this.isClosed) return;
    this.unsent.push({ kind, properties, payload });
    this.pump();
  }

  /** Gives nothing if everything has been sent, or never will be. */
  drained(): Promise<void> | undefined {
    if (this.unsent.length === 0) return undefined;
    return new Promise((resolve) => {
      this.onDrained = resolve;
    });
  }

  receive(frame: Frame): void {
    if (this.isClosed) return;
    this.silentIntervals = 0;
    this.quiet?.touch();
    const { kind, seq } = frame;
    if (kind === "stop") this.obeyStop();
    else if (kind === "ack") this.forgetUpTo(seq);
    else if (seq > this.received) this.end.broken(lost("the broker dropped a message"));
    else if (kind === "ping") this.acknowledge();
    else if (seq === this.received) this.accept(frame);
  }

  /** Withholds acknowledgements, which stops the other side once its window is full. */
  pause(): void {
    this.isPaused = true;
  }

  resume(): void {
    this.isPaused = false;
    this.acknowledgeIfDue();
  }

  /** Closes, and tells the other side. */
  stop(): void {
    if (this.isClosed) return;
    this.close();
    this.transmit(signal("stop"));
  }

  close(): void {
    this.isClosed = true;
    this.quiet?.stop();
    this.unsent.length = 0;
    this.onDrained?.();
  }

  /** Closing comes first, so that a stop is not answered with another. */
  private obeyStop(): void {
    this.close();
    this.end.broken(lost("the other side stopped it"));
  }

  private accept(frame: Frame): void {
    if (this.received - this.consumed >= WINDOW.frames || this.unconsumedBytes >= WINDOW.bytes) {
      this.end.broken(lost("the other side sent more than its window"));
      return;
    }
    const { kind, payload } = frame;
    this.received++;
    this.unconsumedBytes += payload.length;
    if (kind === "part" || kind === "data") this.pieces.add(payload);
    if (this.pieces.size > this.end.limit) {
      this.pieces.take();
      this.pause();
      this.end.tooLarge();
      return;
    }
    this.end.take(kind === "data" ? { ...frame, payload: this.pieces.take() } : frame);
    this.acknowledgeIfDue();
  }

  private acknowledgeIfDue(): void {
    const isDue =
      this.received - this.consumed >= WINDOW.frames / 2 || this.unconsumedBytes >= WINDOW.bytes / 2;
    if (isDue && !this.isPaused && !this.isClosed) this.acknowledge();
  }

  private acknowledge(): void {
    if (!this.isPaused) {
      this.consumed = this.received;
      this.unconsumedBytes = 0;
    }
    this.transmit(signal("ack", this.consumed));
  }

  private forgetUpTo(seq: number): void {
    const count = seq - (this.sent - this.unacknowledged.length);
    for (const size of this.unacknowledged.splice(0, count)) this.unacknowledgedBytes -= size;
    this.pump();
  }

  private pump(): void {
    for (let next = this.unsent[0]; next; next = this.unsent[0]) {
      if (this.unacknowledged.length >= this.mostUnacknowledged || this.unacknowledgedBytes >= WINDOW.bytes)
        return;
      const frame = this.cut(next);
      this.sent++;
      this.unacknowledged.push(frame.payload.length);
      this.unacknowledgedBytes += frame.payload.length;
      this.transmit(frame);
    }
    this.onDrained?.();
  }

  /** Takes as much of the first unsent message as a packet holds. With no room at all, the broker refuses it. */
  private cut(message: Unsent): Frame {
    const whole = { ...message, seq: this.sent };
    const room = Math.min(Math.max(this.broker.roomIn(writeFrame(this.path, whole)), 1), LARGEST_PIECE);
    if (whole.payload.length <= room) {
      this.unsent.shift();
      return whole;
    }
    message.payload = whole.payload.subarray(room);
    message.properties = {};
    return { ...whole, kind: "part", payload: whole.payload.subarray(0, room) };
  }

  private transmit(frame: Frame): void {
    const seq = frame.kind === "ack" ? undefined : frame.seq;
    this.broker.publish(writeFrame(this.path, frame)).then((failure) => {
      if (failure && !this.isClosed) this.end.broken(failure, seq);
    });
  }
}
