import type { X509Certificate } from "node:crypto";
import type { A2AError } from "../../protocol/errors.ts";
import type { WireLimits } from "../../protocol/limits.ts";
import {
  type EventStream,
  OPERATIONS,
  type Operation,
  type RequestOf,
  type ServiceParameters,
  type StreamItem,
} from "../../protocol/operations.ts";
import type { ProtocolVersion } from "../../protocol/parameters.ts";
import type { Endpoint, InboundCall, LegacyFileBytes } from "../binding.ts";
import type { Method, Peer } from "../dialect.ts";
import { watchForQuiet } from "../keep-alive.ts";
import { fileBytesOfCaller, isFinal } from "../legacy/conventions.ts";
import type { HttpExchange, ResponseHeaders, ResponseStream } from "./exchange.ts";
import { inboundParameters, replyHeaders } from "./parameters.ts";

export interface ParsedRequest<C> {
  readonly method: Method<C>;
  decode(): unknown;
}

/**
 * One call over one HTTP exchange, from its headers to its last byte. The order of the steps is fixed
 * here, and a binding fills in only how each is spelled.
 */
export abstract class ServedCall<C, Piece> implements InboundCall, Peer {
  abstract readonly binding: string;
  readonly parameters: ServiceParameters;
  readonly replyParameters: Record<string, string> = {};
  version: ProtocolVersion = "1.0";
  bytes = 0;
  protected readonly exchange: HttpExchange;
  private readonly endpoint: Endpoint;
  private output: ResponseStream | undefined;
  /** Set while the reader is behind. */
  private backlog: Promise<void> | undefined;
  private isOver = false;

  constructor(exchange: HttpExchange, endpoint: Endpoint) {
    this.exchange = exchange;
    this.endpoint = endpoint;
    this.parameters = inboundParameters(exchange);
  }

  get signal(): AbortSignal {
    return this.exchange.signal;
  }

  get remoteAddress(): string | undefined {
    return this.exchange.remoteAddress;
  }

  get certificate(): X509Certificate | null | undefined {
    return this.exchange.certificate;
  }

  get limits(): WireLimits {
    return this.endpoint.limits;
  }

  get legacyFileBytes(): LegacyFileBytes {
    return this.endpoint.legacyFileBytes ?? fileBytesOfCaller(this.parameters);
  }

  /** Never rejects. */
  async answer(): Promise<void> {
    try {
      const identified = this.endpoint.identify(this);
      const identity = identified instanceof Promise ? await identified : identified;
      const { method, decode } = this.parse(await this.receive());
      if (this.isOver) return;
      this.version = method.version;
      const result = await this.endpoint.handle(
        method.operation,
        decode as () => RequestOf<Operation>,
        this,
        identity,
      );
      // Not awaited, so that an open stream does not keep the request in memory.
      if (OPERATIONS[method.operation].streams) return void this.relay(method, result as EventStream);
      this.sendResult(method, result);
      this.conclude();
    } catch (error) {
      this.fail(error);
    }
  }

  protected abstract receive(): Promise<Buffer>;
  protected abstract parse(body: Buffer): ParsedRequest<C>;
  protected abstract sendResult(method: Method<C>, result: unknown): void;
  protected abstract sendRefusal(error: A2AError): void;
  protected abstract openStream(): ResponseStream;
  protected abstract encodeEvent(method: Method<C>, item: StreamItem): Piece;
  protected abstract join(pieces: readonly Piece[]): string | Uint8Array;
  protected abstract showLife(output: ResponseStream): void;
  protected abstract closeStream(output: ResponseStream, error?: A2AError): void;

  protected withReplyParameters(headers: ResponseHeaders): ResponseHeaders {
    return replyHeaders(headers, this.replyParameters, this.version);
  }

  protected conclude(): void {
    this.isOver = true;
  }

  protected fail(failure: unknown): void {
    const error = this.endpoint.disclose(failure, this);
    if (this.isOver) return;
    this.conclude();
    if (this.output) this.closeStream(this.output, error);
    else this.sendRefusal(error);
  }

  private async relay(method: Method<C>, events: EventStream): Promise<void> {
    const { signal } = this;
    const watch = watchForQuiet(this.endpoint.keepAliveMs, () => {
      if (this.output && !this.backlog) this.showLife(this.output);
    });
    try {
      // A call that ended while it was being handled still has a stream to release.
      if (this.isOver) return void (await events[Symbol.asyncIterator]().return?.());
      const output = this.openStream();
      this.output = output;
      for await (const batch of events) {
        if (signal.aborted || this.writeBatch(output, method, batch) === "final") break;
        if (this.backlog) await this.backlog;
        this.backlog = undefined;
        watch.touch();
      }
      if (this.isOver) return;
      this.conclude();
      if (signal.aborted) output.destroy();
      else this.closeStream(output);
    } catch (error) {
      this.fail(error);
    } finally {
      watch.stop();
    }
  }

  /** One write. If an event cannot be encoded, those before it still go out. */
  private writeBatch(
    output: ResponseStream,
    method: Method<C>,
    batch: readonly StreamItem[],
  ): "final" | "more" {
    const pieces: Piece[] = [];
    try {
      for (const item of batch) {
        pieces.push(this.encodeEvent(method, item));
        if (method.version === "0.3" && isFinal(item.event)) return "final";
      }
      return "more";
    } finally {
      if (pieces.length > 0) this.backlog = output.write(this.join(pieces));
    }
  }
}
