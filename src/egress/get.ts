import type { Dispatcher } from "undici";
import { A2AError } from "../protocol/errors.ts";
import type { Egress } from "./egress.ts";
import { isEncrypted } from "./guard.ts";

export interface GetOptions {
  readonly headers?: Record<string, string> | undefined;
  /** Sent to the first URL's origin, and to no other that a redirect leads to. */
  readonly credentials?: Record<string, string> | undefined;
  readonly maxRedirects?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

export interface GetResponse extends Pick<Dispatcher.ResponseData, "statusCode" | "headers" | "body"> {
  /** Where the redirects ended. */
  readonly url: URL;
}

const REDIRECTS = new Set([301, 302, 303, 307, 308]);

/** A GET that holds every redirect to the guard, and never follows one from TLS to plain text. */
export async function get(
  egress: Egress,
  address: string | URL,
  options: GetOptions = {},
): Promise<GetResponse> {
  const { maxRedirects = 5, signal } = options;
  const first = egress.guard.checkUrl(address);
  let url = first;
  for (let redirects = 0; ; redirects++) {
    const { statusCode, headers, body } = await egress.dispatcher.request({
      method: "GET",
      origin: url.origin,
      path: url.pathname + url.search,
      headers: url.origin === first.origin ? { ...options.headers, ...options.credentials } : options.headers,
      signal,
    });
    if (!REDIRECTS.has(statusCode) || typeof headers.location !== "string")
      return { url, statusCode, headers, body };
    discard(body);
    if (redirects === maxRedirects) {
      throw new A2AError("INVALID_PARAMS", `The URL redirects more than ${maxRedirects} times.`, {
        rule: "egress.redirects",
      });
    }
    const next = egress.guard.checkUrl(URL.parse(headers.location, url.href) ?? "");
    if (isEncrypted(url) && !isEncrypted(next)) {
      throw new A2AError("INVALID_PARAMS", "The URL redirects to one without TLS.", {
        rule: "egress.scheme",
      });
    }
    url = next;
  }
}

/** Drops a body that nobody will read, however long it is. */
export function discard(body: GetResponse["body"]): void {
  body.on("error", () => {}).destroy();
}

/** Reads a whole body, giving up as soon as it passes the limit. */
export async function readBounded(body: AsyncIterable<Uint8Array>, limit: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > limit) {
      throw new A2AError("INVALID_AGENT_RESPONSE", `The response is larger than ${limit} bytes.`, {
        rule: "egress.size",
      });
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}
