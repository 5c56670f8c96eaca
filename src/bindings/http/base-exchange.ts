// What the three exchanges have in common.
import type { X509Certificate } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import type { TLSSocket } from "node:tls";
import type { ServiceParameters } from "../../protocol/operations.ts";
import type { ResponseHeaders } from "./exchange.ts";

/** How long a refused upload is still read and dropped. Cut at once, its sender might miss the refusal. */
export const LINGER_MS = 5000;

export abstract class BaseExchange {
  readonly method: string;
  path: string;
  readonly query: string;
  commonHeaders: ResponseHeaders | undefined;
  private controller: AbortController | undefined;

  constructor(method: string, target: string) {
    const mark = target.indexOf("?");
    this.method = method;
    this.path = mark === -1 ? target : target.slice(0, mark);
    this.query = mark === -1 ? "" : target.slice(mark + 1);
  }

  get signal(): AbortSignal {
    if (this.controller === undefined) {
      this.controller = new AbortController();
      this.whenCallerLeaves(() => this.abort());
    }
    return this.controller.signal;
  }

  abort(): void {
    this.controller ??= new AbortController();
    this.controller.abort();
  }

  /** Calls the listener at once if the caller has left already. */
  protected abstract whenCallerLeaves(listener: () => void): void;

  protected withCommon(headers: ResponseHeaders): ResponseHeaders {
    return this.commonHeaders ? { ...this.commonHeaders, ...headers } : headers;
  }
}

/** Node joins every repeated header but this one. */
export function joinedHeaders(headers: IncomingHttpHeaders): ServiceParameters {
  const cookies = headers["set-cookie"];
  return (cookies ? { ...headers, "set-cookie": cookies.join(", ") } : headers) as ServiceParameters;
}

export function trustedCertificate(socket: Socket | undefined): X509Certificate | null | undefined {
  const secure = socket as TLSSocket | undefined;
  const presented = secure?.encrypted ? secure.getPeerX509Certificate() : undefined;
  return presented && !secure?.authorized ? null : presented;
}

/** Writes, and returns a promise if the reader is behind. */
export function writeOrWait(output: Writable, chunk: string | Uint8Array): Promise<void> | undefined {
  if (output.destroyed || output.writableEnded || output.write(chunk)) return undefined;
  return new Promise((resolve) => {
    const proceed = (): void => {
      output.off("drain", proceed).off("close", proceed);
      resolve();
    };
    output.on("drain", proceed).on("close", proceed);
  });
}
