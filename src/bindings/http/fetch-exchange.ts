import { PassThrough, Readable } from "node:stream";
import type { ReadableStream as NodeReadableStream } from "node:stream/web";
import type { ServiceParameters } from "../../protocol/operations.ts";
import { BaseExchange, writeOrWait } from "./base-exchange.ts";
import type { BodyFraming, HttpExchange, ResponseHeaders, ResponseStream } from "./exchange.ts";
import { collectBody } from "./request-body.ts";

/** An exchange over the fetch API, as Hono and Next.js use it. */
export class FetchExchange extends BaseExchange implements HttpExchange {
  readonly isHttp2 = false;
  readonly certificate = undefined;
  readonly remoteAddress: string | undefined;
  readonly headers: ServiceParameters;
  /** Resolves as soon as the headers are known. */
  readonly response: Promise<Response>;
  private readonly request: Request;
  private deliver!: (response: Response) => void;

  constructor(request: Request, remoteAddress?: string) {
    const url = new URL(request.url);
    super(request.method, url.pathname + url.search);
    this.request = request;
    this.remoteAddress = remoteAddress;
    this.headers = { host: url.host, ...Object.fromEntries(request.headers) };
    this.response = new Promise((resolve) => {
      this.deliver = resolve;
    });
  }

  async body(limit: number, framing?: BodyFraming): Promise<Buffer> {
    if (this.request.body === null) return Buffer.alloc(0);
    // A failed upload also closes the stream, which is what gets reported.
    const input = Readable.fromWeb(this.request.body as NodeReadableStream).on("error", () => {});
    try {
      return await collectBody(input, this.headers["content-length"], limit, framing);
    } finally {
      input.pause();
    }
  }

  respond(status: number, headers: ResponseHeaders, body?: string | Uint8Array): void {
    this.send(status, headers, body?.length && this.method !== "HEAD" ? body : null);
  }

  stream(status: number, headers: ResponseHeaders): ResponseStream {
    const output = new PassThrough();
    this.signal.addEventListener("abort", () => output.destroy());
    const chunks = output[Symbol.asyncIterator]();
    const body = new ReadableStream<Uint8Array>({
      async pull(controller) {
        const { done, value } = await chunks.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: () => this.abort(),
    });
    this.send(status, headers, body);
    return {
      write: (chunk) => writeOrWait(output, chunk),
      end: () => output.end(),
      destroy: () => output.destroy(),
    };
  }

  protected whenCallerLeaves(listener: () => void): void {
    if (this.request.signal.aborted) listener();
    else this.request.signal.addEventListener("abort", listener);
  }

  private send(
    status: number,
    headers: ResponseHeaders,
    body: ConstructorParameters<typeof Response>[0],
  ): void {
    const entries = Object.entries(this.withCommon(headers)).map(([name, value]) => [name, String(value)]);
    this.deliver(new Response(body, { status, headers: Object.fromEntries(entries) }));
  }
}
