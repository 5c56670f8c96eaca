import { createServer, type Server } from "node:http";
import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import type { JsonValue, Part } from "../../../src/index.ts";
import { KiB, MiB, REQUEST_LIMITS } from "../../../src/protocol/limits.ts";
import { noise, zip } from "../../../test/support/files.ts";

export interface LimitCase {
  readonly rule: string;
  /** A size at or just under the limit, and one past it. */
  readonly under: number;
  readonly past: number;
  /** For a case whose largest request does not fit the heap that Node takes under the cap. */
  readonly heapMiB?: number;
  parts(size: number, siteUrl: string): Part[];
}

const BINARY = "application/octet-stream";
/** The leading zero keeps it from being taken for any format. */
const opaque = (size: number): Buffer => Buffer.concat([Buffer.alloc(1), noise(size - 1)]);
const times = <T>(length: number, make: (at: number) => T): T[] =>
  Array.from({ length }, (_, at) => make(at));
const wrapped = <T>(depth: number, core: T, wrap: (inner: T) => T): T =>
  depth === 0 ? core : wrapped(depth - 1, wrap(core), wrap);

function gzipped(mebibytes: number, noisyBytesInEach: number): Part[] {
  const member = gzipSync(Buffer.concat([opaque(noisyBytesInEach), Buffer.alloc(MiB - noisyBytesInEach)]));
  return [{ raw: Buffer.concat(times(mebibytes, () => member)), mediaType: "application/gzip" }];
}

function exactly(limit: number): { under: number; past: number } {
  return { under: limit, past: limit + 1 };
}

export const LIMIT_CASES: Record<string, LimitCase> = {
  "request of text, KiB": {
    rule: "request.size",
    under: 32_767,
    past: 32_768,
    parts: (size) => [{ text: "x".repeat(size * KiB) }],
  },
  // In JSON, base64 makes 24 MiB of bytes fill a request.
  "request with a file, KiB": {
    rule: "request.size",
    under: 24_575,
    past: 32_768,
    parts: (size) => [{ raw: opaque(size * KiB), mediaType: BINARY }],
  },
  Parts: { rule: "part.count", ...exactly(1000), parts: (size) => times(size, (at) => ({ text: `${at}` })) },
  "JSON depth": {
    rule: "part.json_depth",
    ...exactly(REQUEST_LIMITS.jsonDepth),
    parts: (size) => [{ data: wrapped<JsonValue>(size, 0, (inner) => [inner]) }],
  },
  "JSON keys": {
    rule: "part.json_keys",
    ...exactly(REQUEST_LIMITS.jsonKeys),
    parts: (size) => [{ data: Object.fromEntries(times(size, (at) => [`k${at}`, at])) }],
  },
  "JSON values, numbers": {
    rule: "part.json_values",
    under: REQUEST_LIMITS.jsonValues - 100,
    past: REQUEST_LIMITS.jsonValues + 100,
    parts: (size) => [{ data: times(size, (at) => at) }],
  },
  "JSON values, objects": {
    rule: "part.json_values",
    under: REQUEST_LIMITS.jsonValues - 100,
    past: REQUEST_LIMITS.jsonValues + 100,
    heapMiB: 512,
    parts: (size) => [{ data: times(size, () => ({})) }],
  },
  "archive nesting": {
    rule: "part.archive_limit",
    ...exactly(4),
    parts: (size) => [
      { raw: wrapped(size, opaque(KiB), (inner) => zip({ inner })), mediaType: "application/zip" },
    ],
  },
  "archive entries": {
    rule: "part.archive_limit",
    ...exactly(10_000),
    parts: (size) => [
      {
        raw: zip(Object.fromEntries(times(size, (at) => [`${at}.txt`, "hello"]))),
        mediaType: "application/zip",
      },
    ],
  },
  "archive size, MiB": {
    rule: "part.archive_limit",
    ...exactly(512),
    parts: (size) => gzipped(size, 16 * KiB),
  },
  "archive past 200:1, MiB": {
    rule: "part.archive_limit",
    ...exactly(16),
    parts: (size) => gzipped(size, 1),
  },
  "URL Part, MiB": {
    rule: "part.url_size",
    ...exactly(1024),
    parts: (size, site) => [{ url: `${site}/?mebibytes=${size}`, mediaType: BINARY }],
  },
  redirects: {
    rule: "part.url_redirects",
    ...exactly(5),
    parts: (size, site) => [{ url: `${site}/?redirects=${size}`, mediaType: BINARY }],
  },
};

/** Where the cases' URLs lead. */
export function fileSite(): Server {
  const block = opaque(MiB);
  return createServer((request, response) => {
    const query = new URLSearchParams(request.url?.slice(1));
    const redirects = Number(query.get("redirects"));
    const mebibytes = Number(query.get("mebibytes") ?? 1);
    if (redirects > 0) response.writeHead(302, { location: `/?redirects=${redirects - 1}` }).end();
    else
      Readable.from(times(mebibytes, () => block)).pipe(
        response.setHeader("content-length", mebibytes * MiB),
      );
  });
}
