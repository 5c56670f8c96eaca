import type { X509Certificate } from "node:crypto";
import type { ServiceParameters } from "../../protocol/operations.ts";

export type ResponseHeaders = Record<string, string | number>;

/** One HTTP request and its response, alike over HTTP/1.1, HTTP/2 and the fetch API. */
export interface HttpExchange {
  readonly method: string;
  /** Still percent-encoded. A router shortens it to what lies below the agent's base. */
  path: string;
  /** Without the question mark. */
  readonly query: string;
  /** Repeated headers are joined by commas. `host` is set on HTTP/2 too. */
  readonly headers: ServiceParameters;
  /** Whether the response can end in trailers, as gRPC needs. */
  readonly isHttp2: boolean;
  readonly remoteAddress: string | undefined;
  readonly certificate: X509Certificate | undefined;
  /** Aborts if the caller leaves before the response is complete. Created on first use. */
  readonly signal: AbortSignal;
  /** Sent with whichever response follows; CORS uses it. */
  commonHeaders: ResponseHeaders | undefined;
  /** The bytes as sent. Rejects with REQUEST_TOO_LARGE as soon as they are known to pass the limit. */
  body(limit: number): Promise<Buffer>;
  respond(
    status: number,
    headers: ResponseHeaders,
    body?: string | Uint8Array,
    trailers?: ResponseHeaders,
  ): void;
  /** Sends the headers now and the body piece by piece. */
  stream(status: number, headers: ResponseHeaders): ResponseStream;
}

export interface ResponseStream {
  /** Returns a promise when the reader is behind. It resolves once there is room or the reader has left. */
  write(chunk: string | Uint8Array): Promise<void> | undefined;
  end(trailers?: ResponseHeaders): void;
  /** Cuts the response short, so that the reader cannot take it for complete. */
  destroy(): void;
}
