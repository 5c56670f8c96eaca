import { A2AError } from "../../protocol/errors.ts";
import { type Call, OPERATIONS, type StreamItem } from "../../protocol/operations.ts";
import { isRecord } from "../../protocol/values.ts";
import { Batcher } from "../batcher.ts";
import type { Target } from "../binding.ts";
import type { JsonCodec, Method } from "../dialect.ts";
import { invalidReply, readingReply } from "../failures.ts";
import { takeReplyParameters } from "../http/parameters.ts";
import { isErrorObject } from "../jsonrpc/envelope.ts";
import { type Flow, PendingCall } from "../pending-call.ts";
import { readFailure } from "./errors.ts";
import { ABANDON, CANCEL_STREAM, CREDIT, STREAM_END, STREAM_OPEN, WINDOW_BYTES } from "./protocol.ts";

/** How far a server that knows nothing of windows may run ahead of a reader. */
const MOST_UNREAD_BYTES = 8 * WINDOW_BYTES;

/** What a request needs of its connection. */
export interface Carrier {
  readonly target: Target;
  notify(method: string, params: object): void;
  forget(request: OutboundRequest): void;
}

export interface Outgoing {
  readonly id: number;
  readonly method: Method<JsonCodec>;
  readonly call: Call;
  readonly inFlight: Set<PendingCall>;
}

/** One client call on a shared connection. Pausing it withholds credit, so the other calls go on. */
export class OutboundRequest implements Flow {
  readonly id: number;
  readonly pending: PendingCall;
  isSent = false;
  private readonly carrier: Carrier;
  private readonly method: Method<JsonCodec>;
  private readonly events: Batcher;
  /** Received, and not yet given back as credit. */
  private owedBytes = 0;
  private isPaused = false;
  private isAnswered = false;

  constructor(carrier: Carrier, { id, method, call, inFlight }: Outgoing) {
    this.carrier = carrier;
    this.id = id;
    this.method = method;
    this.pending = new PendingCall(call, this, inFlight);
    this.events = new Batcher(this.pending, () => this.giveCredit());
  }

  pause(): void {
    this.isPaused = true;
  }

  resume(): void {
    this.isPaused = false;
    this.giveCredit();
  }

  release(): void {
    const { id } = this;
    if (this.isSent && !this.isAnswered) this.carrier.notify(this.streams ? CANCEL_STREAM : ABANDON, { id });
    this.carrier.forget(this);
  }

  /** Takes a response or notification that has this request's id. */
  receive(envelope: Record<string, unknown>, bytes: number): void {
    const { method, error, serviceParams } = envelope;
    if (isRecord(serviceParams)) takeReplyParameters(this.pending.call, textMembers(serviceParams));
    try {
      if (method === undefined) this.takeResponse(envelope, error);
      else if (method === STREAM_END && this.streams) this.conclude();
      else if (method === STREAM_OPEN && this.streams) this.pending.open();
      else return;
      this.owedBytes += bytes;
    } catch (failure) {
      this.fail(failure as A2AError);
    }
  }

  fail(error: A2AError): void {
    this.events.fail(error);
  }

  private get streams(): boolean {
    return OPERATIONS[this.method.operation].streams;
  }

  private takeResponse(envelope: Record<string, unknown>, error: unknown): void {
    this.isAnswered = isErrorObject(error) || !this.streams;
    if (isErrorObject(error)) throw readFailure(error);
    if (error != null || !("result" in envelope)) throw invalidReply("is not a JSON-RPC response");
    if (this.isPaused && this.owedBytes > MOST_UNREAD_BYTES) throw overrun();
    const result = readingReply(() => this.method.response.read(envelope.result, this.carrier.target));
    if (!this.streams) return void this.pending.succeed(result);
    const sequence = Number.isSafeInteger(envelope.sequence) ? (envelope.sequence as number) : undefined;
    this.events.add({ event: result as StreamItem["event"], sequence });
  }

  private conclude(): void {
    this.isAnswered = true;
    this.events.end();
  }

  private giveCredit(): void {
    if (this.isPaused || this.isAnswered || this.pending.isOver || this.owedBytes < WINDOW_BYTES / 2) return;
    this.carrier.notify(CREDIT, { id: this.id, bytes: this.owedBytes });
    this.owedBytes = 0;
  }
}

function textMembers(json: Record<string, unknown>): Record<string, unknown> {
  const texts = Object.entries(json).filter(([, value]) => typeof value === "string");
  return Object.fromEntries(texts.map(([name, value]) => [name.toLowerCase(), value]));
}

/** Of unknown outcome like a lost connection, so that the client subscribes again once it has caught up. */
function overrun(): A2AError {
  return new A2AError("UNAVAILABLE", "The stream was dropped, since its reader was too far behind.", {
    rule: "transport.overrun",
  });
}
