import { A2AError } from "../../protocol/errors.ts";
import type { StreamItem } from "../../protocol/operations.ts";
import { eventJson, type JsonCodec, type Method } from "../dialect.ts";
import { delayOf } from "../status.ts";
import type { ResponseHeaders, ResponseStream } from "./exchange.ts";
import { decompress } from "./request-body.ts";
import { type ParsedRequest, ServedCall } from "./served-call.ts";
import { SSE_HEADERS, SSE_KEEP_ALIVE, sseError, sseEvent } from "./sse.ts";

export const JSON_TYPE = "application/json";
export const CONTENT_TYPE_RULE = "request.content_type";

const JSON_CONTENT_TYPE = /^application\/(?:a2a\+)?json\s*(?:;|$)/i;

/** What JSON-RPC and HTTP+JSON share: a JSON body in, and a JSON body or Server-Sent Events out. */
export abstract class JsonCall extends ServedCall<JsonCodec, string> {
  protected abstract parseJson(body: Buffer): ParsedRequest<JsonCodec>;
  protected abstract resultBody(json: string): string;
  protected abstract errorBody(error: A2AError): string;
  protected abstract errorStatus(error: A2AError): number;

  protected get contentType(): string {
    return JSON_TYPE;
  }

  protected receive(): Promise<Buffer> {
    const type = this.exchange.headers["content-type"];
    if (type && type !== JSON_TYPE && !JSON_CONTENT_TYPE.test(type)) throw notJson();
    return this.exchange.body(this.limits.bytes);
  }

  protected parse(received: Buffer): ParsedRequest<JsonCodec> {
    if (received.length === 0) return this.parseJson(received);
    const { headers } = this.exchange;
    // A web page can send another origin a body with no type, as it can a form, without asking first.
    if (!headers["content-type"]) throw notJson();
    const body = decompress(received, headers["content-encoding"], this.limits.bytes);
    this.bytes = body.length;
    return this.parseJson(body);
  }

  protected sendResult(method: Method<JsonCodec>, result: unknown): void {
    const body = this.resultBody(method.response.write(result, this));
    this.exchange.respond(200, this.withReplyParameters({ "content-type": this.contentType }), body);
  }

  protected sendRefusal(error: A2AError): void {
    const headers = this.withReplyParameters({ "content-type": this.contentType, ...retryHeader(error) });
    this.exchange.respond(this.errorStatus(error), headers, this.errorBody(error));
  }

  protected openStream(): ResponseStream {
    return this.exchange.stream(200, this.withReplyParameters({ ...SSE_HEADERS }));
  }

  protected encodeEvent(method: Method<JsonCodec>, item: StreamItem): string {
    return sseEvent(this.resultBody(eventJson(method, item, this)), item.sequence);
  }

  protected join(events: readonly string[]): string {
    return events.join("");
  }

  protected showLife(output: ResponseStream): void {
    output.write(SSE_KEEP_ALIVE);
  }

  protected closeStream(output: ResponseStream, error?: A2AError): void {
    if (error) output.write(sseError(this.errorBody(error)));
    output.end();
  }
}

export function retryHeader({ retryAfterMs }: A2AError): ResponseHeaders {
  return retryAfterMs === undefined ? {} : { "retry-after": Math.ceil(delayOf(retryAfterMs) / 1000) };
}

function notJson(): A2AError {
  return new A2AError("CONTENT_TYPE_NOT_SUPPORTED", "The request's content type is not JSON.", {
    rule: CONTENT_TYPE_RULE,
    hint: `Send the header Content-Type: ${JSON_TYPE}.`,
  });
}
