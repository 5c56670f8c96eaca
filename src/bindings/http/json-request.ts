// The client side of what JSON-RPC and HTTP+JSON share: one request, and a JSON body or events in reply.
import type { IncomingHttpHeaders } from "node:http";
import type { Dispatcher } from "undici";
import { A2AError } from "../../protocol/errors.ts";
import { KiB } from "../../protocol/limits.ts";
import { type Call, OPERATIONS, type StreamItem } from "../../protocol/operations.ts";
import type { Target } from "../binding.ts";
import type { JsonCodec, Method } from "../dialect.ts";
import {
  bareStatus,
  connectionLost,
  invalidReply,
  readingReply,
  replyTooLarge,
  unsendable,
} from "../failures.ts";
import { type Flow, PendingCall } from "../pending-call.ts";
import { watchedUpload } from "../upload.ts";
import { Chunks } from "./chunks.ts";
import { JSON_TYPE } from "./json-call.ts";
import { addRequestHeaders, takeReplyParameters } from "./parameters.ts";
import { createSseReader, SSE_TYPE, type SseFrame } from "./sse.ts";

/** A body or event with its binding's wrapping taken off. */
export type Unwrapped =
  { readonly result: unknown; readonly error?: undefined } | { readonly error: A2AError };

export interface JsonRequest {
  readonly method: Method<JsonCodec>;
  readonly verb: string;
  /** With any query. */
  readonly path: string;
  readonly body: string | undefined;
  /** `status` is 500 for a frame that calls itself an error. Throws if the input is malformed. */
  unwrap(input: Buffer | string, status: number): Unwrapped;
}

const LARGEST_ERROR_BODY = 1024 * KiB;
const STREAM_ACCEPT = `${SSE_TYPE}, ${JSON_TYPE}`;
const UNWANTED = new Error("The reply is no longer wanted");

/** Uses undici's lowest level, which spares each call a stream and several promises. */
export function sendJson(
  target: Target,
  request: JsonRequest,
  call: Call,
  inFlight: Set<PendingCall>,
): Promise<unknown> {
  const { verb, body } = request;
  const headers: Record<string, string> = {
    accept: OPERATIONS[request.method.operation].streams ? STREAM_ACCEPT : JSON_TYPE,
  };
  if (body !== undefined) headers["content-type"] = JSON_TYPE;
  const query = addRequestHeaders(headers, call.parameters, target.version);
  const path = query ? withQuery(request.path, query.toString()) : request.path;
  target.onWire?.("sent", `${verb} ${request.path}${body === undefined ? "" : `\n${body}`}`);
  const upload = watchedUpload(target, body);
  if (upload) headers["content-length"] = String(upload.size);
  const receiver = new JsonReceiver(target, request, call, inFlight);
  // Were it idempotent, undici could send it again.
  target.egress.dispatcher.dispatch(
    {
      origin: target.url.origin,
      method: verb,
      path,
      headers,
      body: upload?.slices ?? body,
      idempotent: false,
    },
    receiver,
  );
  return receiver.pending.result;
}

export function withQuery(path: string, query: string): string {
  return query ? `${path}${path.includes("?") ? "&" : "?"}${query}` : path;
}

class JsonReceiver implements Dispatcher.DispatchHandler, Flow {
  readonly pending: PendingCall;
  isSent = false;
  private readonly target: Target;
  private readonly method: Method<JsonCodec>;
  private readonly unwrap: JsonRequest["unwrap"];
  private controller: Dispatcher.DispatchController | undefined;
  private status = 0;
  private retryAfter: unknown;
  private readonly chunks = new Chunks();
  private readEvents: ((chunk: Buffer) => void) | undefined;
  private batch: StreamItem[] = [];

  constructor(target: Target, { method, unwrap }: JsonRequest, call: Call, inFlight: Set<PendingCall>) {
    this.target = target;
    this.method = method;
    this.unwrap = unwrap;
    this.pending = new PendingCall(call, this, inFlight);
  }

  pause(): void {
    this.controller?.pause();
  }

  resume(): void {
    this.controller?.resume();
  }

  release(): void {
    this.controller?.abort(UNWANTED);
  }

  /** undici calls this when it has a connection and is about to write. */
  onRequestStart(controller: Dispatcher.DispatchController): void {
    this.controller = controller;
    if (this.pending.isOver) controller.abort(UNWANTED);
    else this.isSent = true;
  }

  onResponseStart(_: unknown, status: number, headers: IncomingHttpHeaders): void {
    if (status < 200) return;
    this.status = status;
    this.retryAfter = headers["retry-after"];
    takeReplyParameters(this.pending.call, headers);
    if (
      status !== 200 ||
      !this.streams ||
      !String(headers["content-type"]).toLowerCase().startsWith(SSE_TYPE)
    )
      return;
    this.readEvents = createSseReader(this.target.limits.bytes, (frame) => this.onFrame(frame));
    this.pending.open();
  }

  onResponseData(_: unknown, chunk: Buffer): void {
    if (this.readEvents === undefined) {
      this.chunks.add(chunk);
      const { size } = this.chunks;
      if (this.status >= 300 && size > LARGEST_ERROR_BODY) this.refuse(bareStatus(this.status));
      else if (size > this.target.limits.bytes) this.pending.fail(replyTooLarge(this.target.limits.bytes));
      return;
    }
    let failure: unknown;
    try {
      this.readEvents(chunk);
    } catch (error) {
      failure = error;
    }
    this.pending.emit(this.batch);
    this.batch = [];
    if (failure) this.pending.fail(connectionLost(failure, false));
  }

  onResponseEnd(): void {
    this.controller = undefined;
    try {
      if (this.readEvents) this.pending.endStream();
      else if (this.status >= 300) this.refuse(this.refusalIn(this.body()));
      else this.accept(this.decode(this.body(), this.status));
    } catch (error) {
      this.refuse(connectionLost(error, false));
    }
  }

  onResponseError(_: unknown, error: Error & { code?: string }): void {
    this.controller = undefined;
    if (this.pending.isOver) return;
    if (this.status >= 400) this.refuse(bareStatus(this.status));
    else if (error.name === "HTTPParserError")
      this.pending.fail(invalidReply("is not HTTP/1.1").with({ cause: error.code }));
    else if (error.code === "UND_ERR_INVALID_ARG" && !this.isSent) this.pending.fail(unsendable(error));
    else this.pending.fail(connectionLost(error, !this.isSent));
  }

  private get streams(): boolean {
    return OPERATIONS[this.method.operation].streams;
  }

  private body(): Buffer {
    const body = this.chunks.take();
    this.target.onWire?.("received", `${this.status}\n${body}`);
    return body;
  }

  private accept(result: unknown): void {
    if (this.streams) {
      // Some agents answer a streaming call with its only event as an ordinary body.
      this.pending.emit([{ event: result as StreamItem["event"] }]);
      this.pending.endStream();
    } else {
      this.pending.succeed(result);
    }
  }

  private onFrame({ data, isError, sequence }: SseFrame): void {
    this.target.onWire?.("received", data);
    this.batch.push({ event: this.decode(data, isError ? 500 : 200) as StreamItem["event"], sequence });
  }

  private decode(input: Buffer | string, status: number): unknown {
    const unwrapped = readingReply(() => this.unwrap(input, status));
    if (unwrapped.error) throw unwrapped.error;
    return readingReply(() => this.method.response.read(unwrapped.result, this.target));
  }

  private refusalIn(body: Buffer): A2AError {
    try {
      return this.unwrap(body, this.status).error ?? bareStatus(this.status);
    } catch (error) {
      if (error instanceof A2AError) return bareStatus(this.status);
      throw error;
    }
  }

  private refuse(error: A2AError): void {
    const retryAfterMs = error.retryAfterMs ?? delayIn(this.retryAfter);
    this.pending.fail(retryAfterMs === error.retryAfterMs ? error : error.with({ retryAfterMs }));
  }
}

/** Retry-After is a number of seconds or a date. */
function delayIn(header: unknown): number | undefined {
  if (typeof header !== "string") return undefined;
  const delay = /^\d{1,9}$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(delay) ? undefined : Math.max(delay, 0);
}
