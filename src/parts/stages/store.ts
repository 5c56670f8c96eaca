// Stage 7. It runs only once a whole message has passed, so that rejected content is never kept.
import type { Part } from "../../protocol/model.ts";
import { type BlobStore, scopeOf } from "../blobs.ts";
import type { Candidate } from "../candidate.ts";
import type { Content } from "../inspection.ts";
import { signLink } from "../links.ts";

/** Stores a file, and gives the Part that the agent is to receive. */
export async function store(candidate: Candidate): Promise<Part> {
  const { part, bytes, batch } = candidate;
  const { blobs, deliversInline, isSender } = batch.setup;
  if (bytes === undefined || isSender) return part;
  const isLinked = part.url !== undefined && !deliversInline;
  // A store that dies with the process adds nothing to bytes that travel inline.
  if (blobs && (isLinked || blobs.isDurable)) await put(candidate, blobs);
  if (part.url === undefined) return part;
  const { url: _address, ...labels } = { ...part, mediaType: candidate.findings.mediaType };
  return isLinked
    ? { ...labels, url: await linkTo(candidate) }
    : { ...labels, raw: await bytes.read(0, bytes.size) };
}

export async function put(candidate: Candidate, blobs: BlobStore): Promise<void> {
  const content = candidate.content as Content;
  try {
    await blobs.put({ scope: scopeOf(candidate.batch.inspection.owner), sha256: content.sha256 }, content);
  } catch (cause) {
    throw candidate.refusal("part.store", "could not be stored", { cause, hint: "Try again later." });
  }
  candidate.findings.stored = true;
}

export async function linkTo(candidate: Candidate): Promise<string> {
  const { setup, inspection } = candidate.batch;
  const { sha256, mediaType } = candidate.content as Content;
  const token = await signLink(setup.blobs as BlobStore, {
    scope: scopeOf(inspection.owner),
    sha256,
    mediaType,
    filename: candidate.part.filename,
    expiresAt: Date.now() + setup.policy.linkLifetime,
  });
  return setup.linkPrefix + token;
}
