import { portOf } from "../../egress/guard.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { StreamItem } from "../../protocol/operations.ts";
import type { BindingServer } from "../binding.ts";
import type { Method, ProtobufCodec } from "../dialect.ts";
import type { ResponseHeaders, ResponseStream } from "../http/exchange.ts";
import { type ParsedRequest, ServedCall } from "../http/served-call.ts";
import { Deframer, frame, GRPC_FRAMING, type Outgoing } from "./framing.ts";
import {
  ACCEPTED_ENCODINGS,
  GRPC,
  GRPC_DIALECTS,
  GRPC_TYPE,
  isGrpc,
  pathOf,
  statusTrailers,
  timeoutMs,
} from "./protocol.ts";

/** Node's timers fire at once for anything longer. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

const METHODS = new Map(
  Object.values(GRPC_DIALECTS).flatMap((dialect) =>
    [...dialect.values()].map((method) => [pathOf(method), method] as const),
  ),
);

class GrpcCall extends ServedCall<ProtobufCodec, Outgoing> {
  readonly binding = GRPC;
  private deadline: NodeJS.Timeout | undefined;

  protected receive(): Promise<Buffer> {
    const timeout = this.exchange.headers["grpc-timeout"];
    if (timeout !== undefined) {
      this.deadline = setTimeout(() => this.expire(), Math.min(timeoutMs(timeout), LONGEST_TIMER_MS));
    }
    return this.exchange.body(this.limits.bytes, GRPC_FRAMING);
  }

  protected parse(body: Buffer): ParsedRequest<ProtobufCodec> {
    const method = METHODS.get(this.exchange.path);
    if (method === undefined) throw new A2AError("METHOD_NOT_FOUND", "There is no such service or method.");
    const deframer = new Deframer(this.limits.bytes, this.exchange.headers["grpc-encoding"]);
    let message: Buffer | undefined;
    deframer.push(body, (next) => {
      if (message) throw notOneMessage();
      message = next;
    });
    if (message === undefined || deframer.isMidMessage) throw notOneMessage();
    this.bytes = message.length;
    return { method, decode: () => method.request.read(message as Buffer, this) };
  }

  protected sendResult(method: Method<ProtobufCodec>, result: unknown): void {
    const body = frame([{ message: method.response.write(result, this) }]);
    this.exchange.respond(200, this.initialMetadata(), body, statusTrailers());
  }

  protected sendRefusal(error: A2AError): void {
    this.exchange.respond(200, { ...this.initialMetadata(), ...statusTrailers(error) });
  }

  protected openStream(): ResponseStream {
    return this.exchange.stream(200, this.initialMetadata());
  }

  protected encodeEvent(method: Method<ProtobufCodec>, { event, sequence }: StreamItem): Outgoing {
    return { message: method.response.write(event, this), sequence };
  }

  protected join(messages: readonly Outgoing[]): Buffer {
    return frame(messages);
  }

  protected showLife(output: ResponseStream): void {
    output.ping?.();
  }

  protected closeStream(output: ResponseStream, error?: A2AError): void {
    output.end(statusTrailers(error));
  }

  protected override conclude(): void {
    super.conclude();
    clearTimeout(this.deadline);
  }

  private initialMetadata(): ResponseHeaders {
    return this.withReplyParameters({
      "content-type": GRPC_TYPE,
      "grpc-accept-encoding": ACCEPTED_ENCODINGS,
    });
  }

  private expire(): void {
    this.fail(new A2AError("DEADLINE_EXCEEDED", "The call's deadline passed."));
    this.exchange.abort();
  }
}

function notOneMessage(): A2AError {
  return new A2AError("PARSE_ERROR", "A gRPC request must be exactly one whole message.");
}

export const grpcServer: BindingServer = {
  name: GRPC,
  versions: ["1.0", "0.3"],
  routesByTenant: true,
  // The JS and Go SDKs hand this string to gRPC as it is, which takes no scheme.
  address: (base) => `${base.hostname}:${portOf(base)}`,
  serve(exchange, endpoint) {
    if (!exchange.isHttp2 || exchange.method !== "POST" || !isGrpc(exchange.headers["content-type"]))
      return false;
    new GrpcCall(exchange, endpoint).answer();
    return true;
  },
};
