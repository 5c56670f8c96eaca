// Signed, expiring links to stored files. The link itself is the permission to read one.
import { createHmac, timingSafeEqual } from "node:crypto";
import type { BlobContent, BlobKey, BlobStore } from "./blobs.ts";

/** Below an agent's base URL. */
export const BLOB_PATH = "/blobs/";

export interface Link extends BlobKey {
  readonly mediaType: string;
  readonly filename?: string | undefined;
  /** In epoch milliseconds. */
  readonly expiresAt: number;
}

/** Keeps a link within what servers and proxies allow in a request line. */
const LONGEST_FILENAME = 255;

/** The token of a link that begins with the prefix. Anything more than a token is an ordinary URL. */
export function tokenIn(url: string | undefined, linkPrefix: string | undefined): string | undefined {
  const rest = linkPrefix && url?.startsWith(linkPrefix) ? url.slice(linkPrefix.length) : "";
  return /^[\w-]+\.[\w-]+$/.test(rest) ? rest : undefined;
}

async function signatureOf(blobs: BlobStore, claims: string): Promise<string> {
  return createHmac("sha256", await blobs.linkSecret())
    .update(claims)
    .digest("base64url");
}

export async function signLink(blobs: BlobStore, link: Link): Promise<string> {
  const filename = link.filename?.slice(-LONGEST_FILENAME).toWellFormed();
  const claims = Buffer.from(JSON.stringify({ ...link, filename })).toString("base64url");
  return `${claims}.${await signatureOf(blobs, claims)}`;
}

/** What a token says, whether or not it has expired. Gives nothing for a forged one. */
export async function readLink(blobs: BlobStore, token: string): Promise<Link | undefined> {
  const [, claims, signature] = /^([\w-]+)\.([\w-]{43})$/.exec(token) ?? [];
  if (claims === undefined || signature === undefined) return undefined;
  const isSigned = timingSafeEqual(Buffer.from(signature), Buffer.from(await signatureOf(blobs, claims)));
  return isSigned ? JSON.parse(Buffer.from(claims, "base64url").toString()) : undefined;
}

/** Gives nothing for a token that is forged or has expired, or whose file is gone. */
export async function followLink(
  blobs: BlobStore,
  token: string,
): Promise<{ link: Link; blob: BlobContent } | undefined> {
  const link = await readLink(blobs, token);
  const blob = link && link.expiresAt > Date.now() ? await blobs.get(link) : undefined;
  return link && blob && { link, blob };
}
