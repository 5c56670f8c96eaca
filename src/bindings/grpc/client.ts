import { validateHeaderName, validateHeaderValue } from "node:http";
import {
  type ClientHttp2Stream,
  constants,
  type IncomingHttpHeaders,
  type IncomingHttpStatusHeader,
} from "node:http2";
import { A2AError, hasReason } from "../../protocol/errors.ts";
import { type Call, OPERATIONS, type StreamItem } from "../../protocol/operations.ts";
import type { BindingClient, Target } from "../binding.ts";
import { CURRENT_JSON, type Method, methodFor, type ProtobufCodec } from "../dialect.ts";
import {
  bareStatus,
  connectionLost,
  invalidReply,
  readingReply,
  replyTooLarge,
  unsendable,
} from "../failures.ts";
import { addRequestHeaders, takeReplyParameters } from "../http/parameters.ts";
import { type Flow, PendingCall } from "../pending-call.ts";
import { createTransport } from "../transport.ts";
import { watchedUpload } from "../upload.ts";
import { Channel, type Connection } from "./channel.ts";
import { Deframer, frame, sequenceIn } from "./framing.ts";
import { ACCEPTED_ENCODINGS, errorIn, GRPC, GRPC_DIALECTS, GRPC_TYPE, isGrpc, pathOf } from "./protocol.ts";

/** A peer that takes each new connection away at once must not keep a call dialling for ever. */
const MOST_CONNECTION_WAITS = 64;

export const grpcClient: BindingClient = {
  name: GRPC,
  versions: ["1.0", "0.3"],
  open(target) {
    const channel = new Channel(target);
    return createTransport(
      target,
      (operation, request, call, inFlight) => {
        const method = methodFor(GRPC_DIALECTS[target.version], operation);
        const headers = requestHeaders(method, call);
        const body = frame([{ message: method.request.write(request, target) }]);
        target.onWire?.(
          "sent",
          `${pathOf(method)}\n${methodFor(CURRENT_JSON, operation).request.write(request, target)}`,
        );
        const outbound = new GrpcRequest(target, method, call, inFlight);
        outbound.send(channel, headers, body);
        return outbound.pending.result;
      },
      () => channel.close(),
    );
  },
};

function requestHeaders(method: Method, call: Call): Record<string, string> {
  const headers = {
    ":method": "POST",
    ":path": pathOf(method),
    "content-type": GRPC_TYPE,
    te: "trailers",
    "grpc-accept-encoding": ACCEPTED_ENCODINGS,
  };
  if (addRequestHeaders(headers, call.parameters, method.version)) {
    throw new A2AError("UNSUPPORTED_OPERATION", "gRPC has no URL query to put a parameter in.");
  }
  // Node drops an invalid HTTP/2 header without a word, and a call must never run without one.
  for (const [name, value] of Object.entries(headers)) {
    if (!name.startsWith(":")) validateHeaderName(name);
    validateHeaderValue(name, value);
  }
  return headers;
}

class GrpcRequest implements Flow {
  readonly pending: PendingCall;
  isSent = false;
  private readonly target: Target;
  private readonly method: Method<ProtobufCodec>;
  private readonly streams: boolean;
  private connection: Connection | undefined;
  private stream: ClientHttp2Stream | undefined;
  private deframer: Deframer | undefined;
  private trailers: IncomingHttpHeaders | undefined;
  private reply: unknown;

  constructor(target: Target, method: Method<ProtobufCodec>, call: Call, inFlight: Set<PendingCall>) {
    this.target = target;
    this.method = method;
    this.streams = OPERATIONS[method.operation].streams;
    this.pending = new PendingCall(call, this, inFlight);
  }

  send(channel: Channel, headers: Record<string, string>, body: Buffer, waits = 0): void {
    if (this.pending.isOver) return;
    const connection = channel.available();
    if (connection) this.start(connection, headers, body);
    else if (waits === MOST_CONNECTION_WAITS) this.pending.fail(connectionLost(undefined, true));
    else {
      channel.grow().then(
        () => this.send(channel, headers, body, waits + 1),
        (error: unknown) => this.pending.fail(connectionLost(error, true)),
      );
    }
  }

  pause(): void {
    this.stream?.pause();
  }

  resume(): void {
    this.stream?.resume();
  }

  release(): void {
    const { stream } = this;
    if (stream === undefined) return;
    const isUnfinished = this.trailers === undefined || !stream.writableFinished;
    if (isUnfinished) stream.close(constants.NGHTTP2_CANCEL);
    stream.resume();
    this.connection?.release(isUnfinished);
  }

  private start(connection: Connection, headers: Record<string, string>, body: Buffer): void {
    let stream: ClientHttp2Stream;
    try {
      stream = connection.session.request(headers);
    } catch (error) {
      const isSpent = (error as NodeJS.ErrnoException).code === "ERR_HTTP2_OUT_OF_STREAMS";
      this.pending.fail(isSpent ? connectionLost(error, true) : unsendable(error));
      return;
    }
    this.isSent = true;
    this.stream = stream;
    this.connection = connection;
    connection.acquire();
    stream
      .on("response", (response) => this.onHeaders(response))
      .on("data", (chunk: Buffer) => this.onData(chunk))
      .on("trailers", (trailers) => {
        this.trailers = trailers;
      })
      .on("end", () => this.trailers && this.onEnd(this.trailers))
      .on("error", (error) => this.onLost(error))
      .on("close", () => this.onLost(undefined));
    const upload = watchedUpload(this.target, body);
    if (upload) upload.slices.pipe(stream);
    else stream.end(body);
  }

  private onHeaders(headers: IncomingHttpHeaders & IncomingHttpStatusHeader): void {
    takeReplyParameters(this.pending.call, headers);
    if (headers["grpc-status"] !== undefined) {
      this.trailers = headers;
      this.onEnd(headers);
    } else if (headers[":status"] !== 200) {
      this.pending.fail(bareStatus(headers[":status"] ?? 0));
    } else if (!isGrpc(headers["content-type"])) {
      this.pending.fail(invalidReply("is not gRPC"));
    } else {
      this.deframer = new Deframer(this.target.limits.bytes, headers["grpc-encoding"] as string | undefined);
      if (this.streams) this.pending.open();
    }
  }

  private onData(chunk: Buffer): void {
    if (this.pending.isOver) return;
    const batch: StreamItem[] = [];
    let failure: unknown;
    try {
      readingReply(() => this.deframer?.push(chunk, (message) => this.onMessage(message, batch)));
    } catch (error) {
      failure = error;
    }
    this.pending.emit(batch);
    if (!hasReason(failure, "INVALID_AGENT_RESPONSE")) return;
    this.pending.fail(failure.rule === "reply.size" ? replyTooLarge(this.target.limits.bytes) : failure);
  }

  private onMessage(message: Buffer, batch: StreamItem[]): void {
    const { method, target } = this;
    const value = method.response.read(message, target);
    target.onWire?.("received", methodFor(CURRENT_JSON, method.operation).response.write(value, target));
    if (this.streams) batch.push({ event: value as StreamItem["event"], sequence: sequenceIn(message) });
    else if (this.reply === undefined) this.reply = value;
    else throw new A2AError("PARSE_ERROR", "It holds more than one message.");
  }

  private onEnd(trailers: IncomingHttpHeaders): void {
    if (this.pending.isOver) return;
    // Python's SDK reports activated extensions here.
    takeReplyParameters(this.pending.call, trailers);
    const status = trailers["grpc-status"];
    if (status === undefined) this.pending.fail(invalidReply("has no gRPC status"));
    else if (status !== "0") this.pending.fail(errorIn(trailers));
    else if (this.deframer?.isMidMessage) this.pending.fail(invalidReply("ends inside a message"));
    else if (this.streams) this.pending.endStream();
    else if (this.reply === undefined) this.pending.fail(invalidReply("holds no message"));
    else this.pending.succeed(this.reply);
  }

  private onLost(cause: unknown): void {
    if (this.pending.isOver) return;
    // HTTP/2 promises that a refused stream was not processed.
    const wasRefused =
      this.stream?.rstCode === constants.NGHTTP2_REFUSED_STREAM && this.deframer === undefined;
    this.pending.fail(connectionLost(cause, wasRefused));
  }
}
