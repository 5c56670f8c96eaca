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

/** Gives nothing for a token that is forged or has expired, or whose file is gone. */
export async function followLink(
  blobs: BlobStore,
  token: string,
): Promise<{ link: Link; blob: BlobContent } | undefined> {
  const [, claims, signature] = /^([\w-]+)\.([\w-]{43})$/.exec(token) ?? [];
  if (claims === undefined || signature === undefined) return undefined;
  if (!timingSafeEqual(Buffer.from(signature), Buffer.from(await signatureOf(blobs, claims))))
    return undefined;
  const link: Link = JSON.parse(Buffer.from(claims, "base64url").toString());
  const blob = link.expiresAt > Date.now() ? await blobs.get(link) : undefined;
  return blob && { link, blob };
}
