import { A2AError } from "../../protocol/errors.ts";
import type { ServiceParameters } from "../../protocol/operations.ts";
import { RESUME_PARAMETER } from "../../protocol/parameters.ts";
import { callerLeft, requestTooLarge } from "../http/request-body.ts";
import { EVENT, type Frame, KEEP_ALIVE, WIRE, WIRE_VERSION } from "./frames.ts";
import { Lane, type LaneEnd } from "./lane.ts";
import { type Arrival, ServedCall } from "./served-call.ts";

/** A call in the binding's own form. */
export class FramedCall extends ServedCall implements LaneEnd {
  readonly lane: Lane;
  protected readonly parameterBytesByDefault = undefined;
  /** The request or why there is none, until it is taken. */
  private body: Buffer | A2AError | undefined;
  private onBody: (() => void) | undefined;

  constructor(arrival: Arrival, first: Frame | undefined) {
    super(arrival);
    this.lane = new Lane(arrival.broker, arrival.path, this, "wide");
    if (first?.seq === 0 && (first.kind === "part" || first.kind === "data")) this.lane.receive(first);
    else this.settle(badFrame("A request must start with a part or data frame numbered 0."));
  }

  get limit(): number {
    return this.arrival.site.endpoint.limits.bytes;
  }

  take({ kind, payload }: Frame): void {
    if (kind === "data") this.settle(payload);
    else if (kind !== "part") this.settle(badFrame(`A caller must not send the frame ${kind}.`));
  }

  tooLarge(): void {
    this.settle(requestTooLarge(this.limit));
  }

  broken(error: A2AError): void {
    this.lane.stop();
    this.giveUp(error);
  }

  protected override readParameters(): ServiceParameters {
    if (this.arrival.properties[WIRE] === WIRE_VERSION) return super.readParameters();
    throw badFrame(`This agent speaks version ${WIRE_VERSION} of the wire, which ${WIRE} must name.`);
  }

  protected async receive(): Promise<Buffer> {
    const { keepAliveMs } = this.arrival.site.endpoint;
    if (this.signal.aborted) throw callerLeft();
    this.lane.send("take", { [KEEP_ALIVE]: String(keepAliveMs) });
    // A caller that stops in the middle of its request gets no ping to answer, and so runs out of time.
    if (this.body === undefined) {
      this.lane.watch(keepAliveMs, { pings: false });
      await new Promise<void>((resolve) => {
        this.onBody = resolve;
      });
    }
    if (this.signal.aborted) throw callerLeft();
    const { body } = this;
    this.body = undefined;
    this.lane.pause();
    this.lane.watch(keepAliveMs, { pings: true });
    if (Buffer.isBuffer(body)) return body;
    throw body;
  }

  protected sendResult(json: string, sequence?: number): Promise<void> | undefined {
    const properties = this.takeReplyParameters();
    if (sequence !== undefined) properties[EVENT] = String(sequence);
    this.lane.send("data", properties, Buffer.from(json));
    return this.lane.drained();
  }

  protected sendError(json: string): Promise<void> | undefined {
    return this.sendResult(json);
  }

  protected openStream(): void {
    if (this.parameters[RESUME_PARAMETER] !== undefined) this.lane.send("open", this.takeReplyParameters());
  }

  protected endStream(): Promise<void> | undefined {
    this.lane.send("end", this.takeReplyParameters());
    return this.lane.drained();
  }

  protected release(): void {
    this.lane.close();
    this.onBody?.();
  }

  private settle(body: Buffer | A2AError): void {
    this.body ??= body;
    this.onBody?.();
  }
}

function badFrame(message: string): A2AError {
  return new A2AError("INVALID_REQUEST", message, { rule: "mqtt.frame" });
}
