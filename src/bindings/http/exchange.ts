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
  readonly certificate: X509Certificate | null | undefined;
  /** Aborts if the caller leaves before the response is complete. Created on first use. */
  readonly signal: AbortSignal;
  /** Sent with whichever response follows; CORS uses it. */
  commonHeaders: ResponseHeaders | undefined;
  /** Aborts the signal, as if the caller had left. */
  abort(): void;
  /** The bytes as sent. Rejects with REQUEST_TOO_LARGE as soon as they are known to pass the limit. */
  body(limit: number, framing?: BodyFraming): Promise<Buffer>;
  /** Does nothing once a response has begun or the caller has left. */
  respond(
    status: number,
    headers: ResponseHeaders,
    body?: string | Uint8Array,
    trailers?: ResponseHeaders,
  ): void;
  /** Sends the headers now and the body piece by piece. */
  stream(status: number, headers: ResponseHeaders): ResponseStream;
}

/** A prefix that announces the size of what follows it, and does not count towards the limit. */
export interface BodyFraming {
  readonly prefixBytes: number;
  announcedSize(prefix: Buffer): number;
}

export interface ResponseStream {
  /** Returns a promise when the reader is behind. It resolves once there is room or the reader has left. */
  write(chunk: string | Uint8Array): Promise<void> | undefined;
  /** Shows life without adding to the body, where the protocol has a way to. */
  ping?(): void;
  end(trailers?: ResponseHeaders): void;
  /** Cuts the response short, so that the reader cannot take it for complete. */
  destroy(): void;
}
