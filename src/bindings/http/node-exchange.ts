import type { X509Certificate } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { A2AError } from "../../protocol/errors.ts";
import { KiB } from "../../protocol/limits.ts";
import type { ServiceParameters } from "../../protocol/operations.ts";
import { asBuffer } from "../../protocol/values.ts";
import { BaseExchange, joinedHeaders, LINGER_MS, trustedCertificate, writeOrWait } from "./base-exchange.ts";
import type { BodyFraming, HttpExchange, ResponseHeaders, ResponseStream } from "./exchange.ts";
import { collectBody, requestTooLarge } from "./request-body.ts";

const LONG_BODY = 64 * KiB;

/** An exchange over node:http, also inside a framework whose body parser has run. */
export class NodeExchange extends BaseExchange implements HttpExchange {
  readonly isHttp2 = false;
  readonly headers: ServiceParameters;
  private readonly request: IncomingMessage;
  private readonly response: ServerResponse;
  private readonly parsedBody: unknown;

  /** `parsedBody` is what a parser made of a body that it consumed. Express leaves it on the request. */
  constructor(
    request: IncomingMessage & { body?: unknown },
    response: ServerResponse,
    parsedBody = request.body,
  ) {
    super(request.method as string, request.url as string);
    this.request = request;
    this.response = response;
    this.parsedBody = parsedBody;
    const headers = joinedHeaders(request.headers);
    // A parser has also undone any compression.
    this.headers = request.readableEnded ? { ...headers, "content-encoding": undefined } : headers;
  }

  get remoteAddress(): string | undefined {
    return this.request.socket.remoteAddress;
  }

  get certificate(): X509Certificate | null | undefined {
    return trustedCertificate(this.request.socket);
  }

  body(limit: number, framing?: BodyFraming): Promise<Buffer> {
    if (this.request.readableEnded) return restoredBody(this.parsedBody, limit);
    return collectBody(this.request, this.headers["content-length"], limit, framing);
  }

  respond(status: number, headers: ResponseHeaders, content: string | Uint8Array = ""): void {
    const { request, response } = this;
    if (response.headersSent) return;
    // Node would join a string to the headers and measure it again, which for a long one is two more passes.
    const body = typeof content === "string" && content.length > LONG_BODY ? Buffer.from(content) : content;
    const hasBody = status !== 204 && status !== 304;
    const all = hasBody ? { "content-length": Buffer.byteLength(body), ...headers } : headers;
    response.writeHead(status, this.withCommon(all)).end(body);
    if (!request.complete && (this.headers["content-length"] || this.headers["transfer-encoding"])) {
      setTimeout(() => request.complete || request.socket.destroy(), LINGER_MS).unref();
    }
  }

  stream(status: number, headers: ResponseHeaders): ResponseStream {
    const { response } = this;
    // Corked, the headers share a packet with whatever is ready to follow them. It is the socket that is
    // corked, since Node 22 and 24 end a corked response ahead of the chunks that it holds.
    const { socket } = response;
    socket?.cork();
    response.writeHead(status, this.withCommon(headers)).flushHeaders();
    process.nextTick(() => socket?.uncork());
    return {
      write: (chunk) => writeOrWait(response, chunk),
      end: () => response.end(),
      destroy: () => response.destroy(),
    };
  }

  protected whenCallerLeaves(listener: () => void): void {
    const { response } = this;
    const check = (): void => {
      if (!response.writableEnded) listener();
    };
    if (response.destroyed) check();
    else response.on("close", check);
  }
}

async function restoredBody(parsed: unknown, limit: number): Promise<Buffer> {
  const text =
    typeof parsed === "string" || parsed instanceof Uint8Array ? parsed : JSON.stringify(parsed, exactly);
  const bytes = text instanceof Uint8Array ? asBuffer(text) : Buffer.from(text ?? "");
  if (bytes.length > limit) throw requestTooLarge(limit);
  return bytes;
}

/** The digits that were sent are gone, so a number that parsing may have changed cannot be let through. */
function exactly(_key: string, value: unknown): unknown {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  throw new A2AError("INVALID_PARAMS", "The request holds a number too large to be read exactly.", {
    rule: "request.number_range",
    hint: "Send it as a string.",
  });
}
