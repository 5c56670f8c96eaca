import type { X509Certificate } from "node:crypto";
import type { Http2Session, IncomingHttpHeaders, ServerHttp2Stream } from "node:http2";
import type { ServiceParameters } from "../../protocol/operations.ts";
import { BaseExchange, joinedHeaders, LINGER_MS, trustedCertificate, writeOrWait } from "./base-exchange.ts";
import type { BodyFraming, HttpExchange, ResponseHeaders, ResponseStream } from "./exchange.ts";
import { collectBody } from "./request-body.ts";

const WITH_TRAILERS = { waitForTrailers: true };
/** Only gRPC answers in one piece with trailers, and it has no use for a date. */
const UNDATED_WITH_TRAILERS = { waitForTrailers: true, sendDate: false };
const WITHOUT_BODY = { endStream: true };

const awaitingPong = new WeakSet<Http2Session>();

function ignore(): void {}

/** An exchange over a raw stream of node:http2, whose compatibility layer costs more than a whole call. */
export class Http2Exchange extends BaseExchange implements HttpExchange {
  readonly isHttp2 = true;
  readonly headers: ServiceParameters;
  private readonly raw: ServerHttp2Stream;
  private isComplete = false;

  constructor(stream: ServerHttp2Stream, headers: IncomingHttpHeaders) {
    super(headers[":method"] as string, headers[":path"] ?? "");
    headers.host = headers[":authority"] ?? headers.host;
    this.headers = joinedHeaders(headers);
    // A reset is the caller leaving, which "close" reports.
    this.raw = stream.on("error", ignore);
  }

  get remoteAddress(): string | undefined {
    return this.raw.session?.socket?.remoteAddress;
  }

  get certificate(): X509Certificate | null | undefined {
    return trustedCertificate(this.raw.session?.socket);
  }

  body(limit: number, framing?: BodyFraming): Promise<Buffer> {
    return collectBody(this.raw, this.headers["content-length"], limit, framing);
  }

  respond(
    status: number,
    headers: ResponseHeaders,
    body?: string | Uint8Array,
    trailers?: ResponseHeaders,
  ): void {
    const { raw } = this;
    const isBare = body === undefined && trailers === undefined;
    if (!this.start(status, headers, isBare ? WITHOUT_BODY : trailers && UNDATED_WITH_TRAILERS)) return;
    this.finish(body, trailers);
    if (!raw.readableEnded && !raw.endAfterHeaders) {
      raw.resume();
      setTimeout(() => raw.readableEnded || raw.close(), LINGER_MS).unref();
    }
  }

  stream(status: number, headers: ResponseHeaders): ResponseStream {
    const { raw } = this;
    this.start(status, headers, WITH_TRAILERS);
    raw.resume();
    return {
      write: (chunk) => writeOrWait(raw, chunk),
      ping: () => ping(raw.session),
      end: (trailers = {}) => this.finish(undefined, trailers),
      // `close` would end the body cleanly before it reset the stream.
      destroy: () => raw.destroy(new Error("The response was cut short")),
    };
  }

  protected whenCallerLeaves(listener: () => void): void {
    const check = (): void => {
      if (!this.isComplete) listener();
    };
    if (this.raw.closed || this.raw.destroyed) check();
    else this.raw.on("close", check);
  }

  private start(status: number, headers: ResponseHeaders, options: object | undefined): boolean {
    const { raw } = this;
    if (raw.closed || raw.destroyed || raw.headersSent) return false;
    raw.respond({ ":status": status, ...this.withCommon(headers) }, options);
    return true;
  }

  private finish(body: string | Uint8Array | undefined, trailers: ResponseHeaders | undefined): void {
    const { raw } = this;
    this.isComplete = !raw.closed && !raw.destroyed;
    if (raw.writableEnded || !this.isComplete) return;
    if (trailers) raw.on("wantTrailers", () => raw.sendTrailers(trailers));
    raw.end(body);
  }
}

/** One ping serves all the streams of a connection. */
function ping(session: Http2Session | undefined): void {
  if (session === undefined || session.destroyed || session.closed || awaitingPong.has(session)) return;
  awaitingPong.add(session);
  session.ping(() => awaitingPong.delete(session));
}
