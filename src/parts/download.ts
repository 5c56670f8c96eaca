// One GET through the address guard, with every way for a body to misbehave bounded.
import type { Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { discard, type GetResponse, get } from "../egress/get.ts";
import { A2AError } from "../protocol/errors.ts";
import { KiB } from "../protocol/limits.ts";
import { exceedsRatio, through } from "./archives/walk.ts";
import type { Candidate } from "./candidate.ts";
import { Deadline } from "./deadline.ts";
import { isRule } from "./rule-codes.ts";

export interface Source {
  readonly mediaType: string | undefined;
  /** If it is announced. */
  readonly size?: number | undefined;
  stream(): AsyncIterable<Uint8Array>;
}

/** A download that gains less than this within `downloadStall` is dripping. */
const LEAST_PROGRESS = 16 * KiB;

const DECODERS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** Restates the guard's refusal, or a failure of the network, as one about the Part. */
export function urlRefusal(candidate: Candidate, error: unknown): A2AError {
  if (error instanceof A2AError) {
    const rule = error.rule?.replace("egress.", "part.url_");
    if (isRule(rule))
      return candidate.refusal(rule, error.message.replace(/^The URL (.*)\.$/, "has a URL that $1"));
  }
  return candidate.refusal("part.url_fetch", "could not be downloaded", { cause: error });
}

/** `read` is given the body, and the connection lasts until it has finished. */
export async function download<T>(
  candidate: Candidate,
  signal: AbortSignal,
  read: (source: Source) => Promise<T>,
): Promise<T> {
  const { limits, egress: template } = candidate.batch.setup;
  const egress = template.derive({});
  const stall = new Deadline(limits.downloadStall, signal, () =>
    candidate.refusal("part.url_time", "is being sent too slowly"),
  );
  try {
    const response = await get(egress, ...requestFor(candidate, stall.signal));
    try {
      return await read(sourceOf(candidate, response, stall));
    } finally {
      discard(response.body);
    }
  } catch (error) {
    stall.signal.throwIfAborted();
    throw error instanceof A2AError && error.field ? error : urlRefusal(candidate, error);
  } finally {
    stall.end();
    await egress.close();
  }
}

function requestFor({ part, batch }: Candidate, signal: AbortSignal): [URL, Parameters<typeof get>[2]] {
  const url = new URL(part.url as string);
  // They can be here only if their rule is relaxed.
  const user = `${decodeURIComponent(url.username)}:${decodeURIComponent(url.password)}`;
  const credentials =
    user === ":" ? undefined : { authorization: `Basic ${Buffer.from(user).toString("base64")}` };
  url.username = url.password = "";
  const headers = { accept: "*/*", "accept-encoding": "identity", "user-agent": "parley" };
  return [url, { headers, credentials, maxRedirects: batch.setup.limits.redirects, signal }];
}

function sourceOf(candidate: Candidate, { statusCode, headers, body }: GetResponse, stall: Deadline): Source {
  if (statusCode !== 200)
    throw candidate.refusal("part.url_fetch", `has a URL that answers with status ${statusCode}`);
  const encoding = String(headers["content-encoding"] ?? "").toLowerCase();
  // Servers mark a .gz file as gzip-encoded, and then the encoding is the file.
  const decoder = candidate.type?.essence === "application/gzip" ? undefined : DECODERS.get(encoding);
  let received = 0;

  async function* watched(): AsyncGenerator<Uint8Array> {
    let milestone = LEAST_PROGRESS;
    for await (const chunk of body) {
      received += chunk.length;
      if (received >= milestone) {
        milestone = received + LEAST_PROGRESS;
        stall.renew();
      }
      if (received > candidate.batch.setup.limits.downloadSize) {
        throw candidate.refusal("part.url_size", "is larger than a download may be");
      }
      yield chunk;
    }
  }

  async function* decoded(transform: Transform): AsyncGenerator<Uint8Array> {
    const { archiveRatio } = candidate.batch.setup.limits;
    let size = 0;
    for await (const chunk of through(watched(), transform)) {
      size += chunk.length;
      if (exceedsRatio(size, received, archiveRatio)) {
        candidate.breach("part.url_size", `expands to more than ${archiveRatio} times what was sent`);
      }
      yield chunk;
    }
  }

  const mediaType = headers["content-type"];
  return {
    mediaType: typeof mediaType === "string" ? mediaType : undefined,
    size: (!decoder && Number(headers["content-length"])) || undefined,
    stream: () => (decoder ? decoded(decoder()) : watched()),
  };
}
