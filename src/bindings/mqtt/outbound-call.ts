import type { A2AError } from "../../protocol/errors.ts";
import { type Call, OPERATIONS, type StreamItem } from "../../protocol/operations.ts";
import { Batcher } from "../batcher.ts";
import type { Target } from "../binding.ts";
import type { JsonCodec, Method } from "../dialect.ts";
import { invalidReply, readingReply, replyTooLarge } from "../failures.ts";
import { takeReplyParameters } from "../http/parameters.ts";
import { readResponse } from "../jsonrpc/envelope.ts";
import { type Flow, PendingCall } from "../pending-call.ts";
import type { Broker } from "./broker.ts";
import { EVENT, type Frame, KEEP_ALIVE, numberIn, type Path, type UserProperties } from "./frames.ts";
import { Lane, type LaneEnd } from "./lane.ts";

/** A lane waits about four intervals, and the profile gives a first reply 15 seconds. */
const FIRST_REPLY_INTERVAL_MS = 4000;
const KEEP_ALIVE_MS = { least: 100, most: 3_600_000 };

export interface Outgoing {
  readonly target: Target;
  readonly method: Method<JsonCodec>;
  readonly call: Call;
  readonly inFlight: Set<PendingCall>;
  /** Called once, when the call has ended. */
  forget(): void;
}

/** One client call. The first replica to answer has it, and no other is listened to. */
export class OutboundCall implements Flow, LaneEnd {
  readonly pending: PendingCall;
  /** Of the replica that has the call. */
  inbox: string | undefined;
  private readonly outgoing: Outgoing;
  private readonly events: Batcher;
  private lane: Lane | undefined;
  /** Of the event whose frames are arriving. */
  private sequence: number | undefined;
  private isAnswered = false;

  constructor(outgoing: Outgoing) {
    this.outgoing = outgoing;
    this.pending = new PendingCall(outgoing.call, this, outgoing.inFlight);
    this.events = new Batcher(this.pending);
  }

  get isSent(): boolean {
    return this.lane !== undefined;
  }

  get limit(): number {
    return this.outgoing.target.limits.bytes;
  }

  start(broker: Broker, path: Path, properties: UserProperties, text: string): void {
    if (this.pending.isOver) return;
    this.outgoing.target.onWire?.("sent", text);
    // Only the first frame may go to the shared topic, or the others would reach other replicas.
    this.lane = new Lane(broker, path, this, "narrow");
    this.lane.watch(FIRST_REPLY_INTERVAL_MS, { pings: false });
    this.lane.send("data", properties, Buffer.from(text));
  }

  /** Returns false for a frame from a replica that does not have the call. */
  receive(frame: Frame, inbox: string): boolean {
    const { lane } = this;
    if (lane && this.inbox === undefined) {
      this.inbox = inbox;
      lane.path = { ...lane.path, topic: inbox };
    }
    if (inbox === this.inbox) lane?.receive(frame);
    return inbox === this.inbox;
  }

  take({ kind, payload, properties }: Frame): void {
    takeReplyParameters(this.outgoing.call, properties);
    this.sequence ??= numberIn(properties[EVENT]);
    try {
      if (kind === "take") this.proceed(numberIn(properties[KEEP_ALIVE]) ?? FIRST_REPLY_INTERVAL_MS);
      else if (kind === "data") this.takeResponse(payload);
      else if (kind === "part") return;
      else if (!this.streams) throw invalidReply("is a stream");
      else if (kind === "open") this.pending.open();
      else this.conclude();
    } catch (error) {
      this.events.fail(error as A2AError);
    }
  }

  tooLarge(): void {
    this.events.fail(replyTooLarge(this.limit));
  }

  broken(error: A2AError, seq?: number): void {
    this.events.fail(seq === 0 ? error : error.with({ unsent: this.isSent ? undefined : true }));
  }

  pause(): void {
    this.lane?.pause();
  }

  resume(): void {
    this.lane?.resume();
  }

  /** A replica that has not answered yet is told to stop when it does. */
  release(): void {
    if (this.isAnswered || this.inbox === undefined) this.lane?.close();
    else this.lane?.stop();
    this.outgoing.forget();
  }

  private get streams(): boolean {
    return OPERATIONS[this.outgoing.method.operation].streams;
  }

  private proceed(keepAliveMs: number): void {
    this.lane?.watch(Math.min(Math.max(keepAliveMs, KEEP_ALIVE_MS.least), KEEP_ALIVE_MS.most), {
      pings: false,
    });
    this.lane?.widen();
  }

  private takeResponse(payload: Buffer): void {
    const { target, method } = this.outgoing;
    target.onWire?.("received", payload.toString());
    const response = readingReply(() => readResponse(payload, target.limits));
    this.isAnswered = response.error !== undefined || !this.streams;
    if (response.error) throw response.error;
    const result = readingReply(() => method.response.read(response.result, target));
    if (this.streams) this.collect(result as StreamItem["event"]);
    else this.pending.succeed(result);
  }

  private collect(event: StreamItem["event"]): void {
    this.events.add({ event, sequence: this.sequence });
    this.sequence = undefined;
  }

  private conclude(): void {
    this.isAnswered = true;
    this.events.end();
  }
}
