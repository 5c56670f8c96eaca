// Stage 3. Decides what becomes of a URL, and fetches the ones that are to be checked.
import { createHash } from "node:crypto";
import { A2AError } from "../../protocol/errors.ts";
import type { BlobContent } from "../blobs.ts";
import { scopeOf } from "../blobs.ts";
import type { Candidate } from "../candidate.ts";
import { Spool } from "../content/spool.ts";
import { download, type Source, urlRefusal } from "../download.ts";
import { followLink, type Link, tokenIn } from "../links.ts";
import { OCTET_STREAM, parseMediaType } from "../media-types.ts";

const LONGEST_URL = 16_384;
const MUST_FIT_A_REQUEST =
  "This agent gets fetched files as bytes, which must fit a request. Its operator can give it links instead.";
/** These run code in whoever follows them, or point into that reader's own machine. */
const HAZARDOUS_SCHEMES = new Set([
  "javascript:",
  "vbscript:",
  "file:",
  "blob:",
  "filesystem:",
  "view-source:",
]);
/** Parsers disagree on what these mean, so a URL that is passed on could lead elsewhere than was checked. */
const AMBIGUOUS = /\p{Cc}|^ |^[^?#]*\\/u;

/** Applies all that can be known of a URL without the network. */
export function checkAddress(candidate: Candidate): void {
  const { url } = candidate.part;
  if (url === undefined) return;
  const { setup, direction } = candidate.batch;
  if (direction === "output" || setup.isSender) {
    checkUnfetched(candidate, url);
    return;
  }
  if (setup.policy.urls === "deny") {
    candidate.breach("part.url_denied", "is a URL, and this agent takes none", {
      hint: "Send the bytes inline.",
    });
  }
  // This agent's own link is read from the store, so it is never passed on unchecked.
  const isOwn = tokenIn(url, setup.linkPrefix) !== undefined;
  candidate.awaitsDownload = isOwn || setup.policy.urls !== "pass";
  if (!isOwn) checkGuarded(candidate, url);
}

/** Gives the URL without them. */
export function checkCredentials(candidate: Candidate, address: string): URL {
  const url = URL.parse(address);
  if (url === null) throw candidate.refusal("part.url_scheme", "is not an absolute URL");
  if (url.username !== "" || url.password !== "") {
    candidate.breach("part.url_credentials", "has credentials in its URL", { hint: "Use a signed link." });
    url.username = url.password = "";
  }
  return url;
}

/** A URL that nobody here will follow may be private, or of a scheme such as s3. */
function checkUnfetched(candidate: Candidate, address: string): void {
  const { protocol } = checkCredentials(candidate, address);
  if (HAZARDOUS_SCHEMES.has(protocol) && !allowsScheme(candidate, protocol)) {
    candidate.breach("part.url_scheme", `has a ${protocol} URL`);
  }
  // This one is no address but the content itself, which must not pass unseen.
  candidate.awaitsDownload = protocol === "data:";
}

function checkGuarded(candidate: Candidate, address: string): void {
  const { egress } = candidate.batch.setup;
  const url = checkCredentials(candidate, address);
  if (url.protocol !== "https:" && url.protocol !== "http:" && !candidate.awaitsDownload) {
    if (!allowsScheme(candidate, url.protocol)) candidate.breach("part.url_scheme", "must be an https URL");
    return;
  }
  try {
    egress.guard.checkUrl(url);
  } catch (error) {
    throw error instanceof A2AError ? urlRefusal(candidate, error) : error;
  }
  if (AMBIGUOUS.test(address) || !/^https?:\/\/[^/]/i.test(address)) {
    candidate.breach("part.url_scheme", "is not a well-formed https URL");
  }
  if (address.length > LONGEST_URL)
    candidate.breach("part.size", `has a URL of more than ${LONGEST_URL} characters`);
}

function allowsScheme({ batch }: Candidate, protocol: string): boolean {
  const schemes = batch.setup.policy.allow.schemes ?? [];
  return schemes.some((scheme) => scheme.toLowerCase().replace(/:?$/, ":") === protocol);
}

/** The stored file that one of this agent's own links leads to. Undefined for any other URL. */
export async function storedFileOf(
  candidate: Candidate,
): Promise<{ link: Link; blob: BlobContent } | undefined> {
  const { setup, inspection } = candidate.batch;
  const token = tokenIn(candidate.part.url, setup.linkPrefix);
  if (token === undefined || setup.blobs === undefined) return undefined;
  const found = await followLink(setup.blobs, token);
  if (found?.link.scope === scopeOf(inspection.owner)) return found;
  throw candidate.refusal("part.url_fetch", "is a link that has expired or leads to no file");
}

/** Fetches a Part's content, of which the message may have `limit` bytes. The caller releases the spool. */
export async function acquire(candidate: Candidate, limit: number, signal: AbortSignal): Promise<Spool> {
  const url = candidate.part.url as string;
  const keep = (source: Source): Promise<Spool> => take(candidate, source, limit, signal);
  const stored = await storedFileOf(candidate);
  if (stored) return keep({ mediaType: stored.link.mediaType, stream: () => stored.blob.stream() });
  if (URL.parse(url)?.protocol !== "data:") return download(candidate, signal, keep);
  const response = await fetch(url).catch(() => {
    throw candidate.refusal("part.base64", "has a data URL that cannot be decoded");
  });
  const mediaType = response.headers.get("content-type") ?? undefined;
  return keep({ mediaType, stream: () => response.body as AsyncIterable<Uint8Array> });
}

/** Makes a source the candidate's content. */
export async function take(
  candidate: Candidate,
  source: Source,
  limit: number,
  signal: AbortSignal,
): Promise<Spool> {
  const { batch, findings } = candidate;
  const tooLarge = (): A2AError =>
    candidate.refusal("part.url_size", `takes the download past ${limit} bytes`, {
      hint: limit < batch.setup.limits.downloadSize ? MUST_FIT_A_REQUEST : undefined,
    });
  if (batch.downloadedSize + (source.size ?? 0) > limit) throw tooLarge();
  const digest = createHash("sha256");
  const before = batch.downloadedSize;
  async function* measured(): AsyncGenerator<Uint8Array> {
    for await (const chunk of source.stream()) {
      signal.throwIfAborted();
      batch.downloadedSize += chunk.length;
      if (batch.downloadedSize > limit) throw tooLarge();
      digest.update(chunk);
      batch.inspection.onProgress?.(batch.downloadedSize - before, source.size);
      yield chunk;
    }
  }
  const spool = await Spool.from(measured(), before);
  candidate.bytes = spool;
  findings.size = spool.size;
  findings.sha256 = digest.digest("hex");
  // The sender's own label comes first: file servers know little of what they hold.
  const served = parseMediaType(source.mediaType ?? "");
  if (
    candidate.type === undefined &&
    served &&
    served.essence !== OCTET_STREAM &&
    !served.essence.includes("*")
  ) {
    candidate.type = served;
    findings.mediaType = source.mediaType;
  }
  return spool;
}
