// Serves stored files to whoever holds a signed link, in a way that no browser will sniff or run.
import type { HttpExchange, ResponseHeaders } from "../bindings/http/exchange.ts";
import type { BlobStore } from "../parts/blobs.ts";
import { BLOB_PATH, followLink, type Link } from "../parts/links.ts";

const INERT: ResponseHeaders = {
  "x-content-type-options": "nosniff",
  "content-security-policy": "sandbox; default-src 'none'",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "cache-control": "private, no-store",
};

function percentEncoded(text: string): string {
  return encodeURIComponent(text).replace(/['()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
}

function headersFor({ mediaType, filename }: Link, size: number): ResponseHeaders {
  return {
    ...INERT,
    // A browser would read the last type of a list, and a header cannot hold other scripts.
    "content-type": mediaType.replace(/;[^;]*[^\x20-\x2b\x2d-\x7e].*$/s, ""),
    "content-length": size,
    "content-disposition": filename
      ? `attachment; filename*=UTF-8''${percentEncoded(filename)}`
      : "attachment",
  };
}

/** For a path that begins with BLOB_PATH. A forged link, an expired one and a deleted file look the same. */
export async function serveBlob(exchange: HttpExchange, blobs: BlobStore): Promise<void> {
  const { method, path } = exchange;
  if (method !== "GET" && method !== "HEAD") return exchange.respond(405, { ...INERT, allow: "GET, HEAD" });
  const found = await followLink(blobs, path.slice(BLOB_PATH.length));
  if (found === undefined) {
    const headers = { ...INERT, "content-type": "text/plain" };
    return exchange.respond(404, headers, "This link has expired or leads to no file.\n");
  }
  const response = exchange.stream(200, headersFor(found.link, found.blob.size));
  try {
    for await (const chunk of method === "GET" ? found.blob.stream() : []) {
      if (exchange.signal.aborted) break;
      await response.write(chunk);
    }
    response.end();
  } catch {
    // The status has gone out, so all that is left is to show the reader that the file is not whole.
    response.destroy();
  }
}
