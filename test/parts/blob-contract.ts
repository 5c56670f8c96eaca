import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { type BlobStore, scopeOf } from "../../src/parts/blobs.ts";
import { bytesOf, contentOf, sha256Of } from "../../src/parts/content/bytes.ts";
import type { Owner } from "../../src/protocol/caller.ts";
import { openBlobs } from "../../src/store/blobs/open.ts";
import type { BlobLocation } from "../../src/store/blobs/settings.ts";
import { noise } from "../support/files.ts";

const ann = { principal: "ann", tenant: "" };
const annElsewhere = { principal: "ann", tenant: "../other" };

export const keyOf = (owner: Owner, content: Buffer) => ({
  scope: scopeOf(owner),
  sha256: sha256Of(content),
});

export const put = (blobs: BlobStore, owner: Owner, content: Buffer) =>
  blobs.put(keyOf(owner, content), contentOf(bytesOf(content), "", ""));

export async function holds(blobs: BlobStore, owner: Owner, content: Buffer) {
  const blob = await blobs.get(keyOf(owner, content));
  return blob?.size === content.length && content.equals(await buffer(blob.stream()));
}

/** What every blob store must do. Each test uses an agent of its own. */
export function blobContract(location: () => BlobLocation, { isShared }: { isShared: boolean }) {
  const open = (agent: string, retention?: number) => {
    const blobs = openBlobs(location(), { agent, retention });
    onTestFinished(() => blobs.close());
    return blobs;
  };
  const content = noise(100);

  test.each([0, 1, 3_000_000])("gives back %i bytes, to their owner alone", async (size) => {
    const blobs = open(`size ${size}`);
    const bytes = noise(size);
    await Promise.all([put(blobs, ann, bytes), put(blobs, ann, bytes)]);
    expect(await holds(blobs, ann, bytes)).toBe(true);
    expect(await holds(blobs, annElsewhere, bytes)).toBe(false);
    expect(await holds(open("another agent"), ann, bytes)).toBe(false);
  });

  test("keeps nothing of a put that fails", async () => {
    const blobs = open("failing");
    async function* stream() {
      yield content.subarray(0, 50);
      throw new Error("cut");
    }
    await expect(blobs.put(keyOf(ann, content), { size: 100, stream })).rejects.toThrow();
    expect(await blobs.get(keyOf(ann, content))).toBeUndefined();
  });

  test("deletes one blob, whether or not it is there", async () => {
    const blobs = open("deleting one");
    await put(blobs, ann, content);
    await put(blobs, annElsewhere, content);
    await blobs.delete(keyOf(ann, content));
    await blobs.delete(keyOf(ann, content));
    expect([await holds(blobs, ann, content), await holds(blobs, annElsewhere, content)]).toEqual([
      false,
      true,
    ]);
  });

  test("deletes by owner and by age, and keeps its secret", async () => {
    const blobs = open("deleting");
    const secret = await blobs.linkSecret();
    await put(blobs, ann, content);
    await put(blobs, annElsewhere, content);
    expect(await blobs.deleteOwner(ann)).toBe(1);
    expect(await holds(blobs, ann, content)).toBe(false);
    expect(await blobs.sweep(Date.now() - 60_000)).toBe(0);
    expect(await holds(blobs, annElsewhere, content)).toBe(true);
    expect(await blobs.sweep(Date.now() + 60_000)).toBe(1);
    expect(await holds(blobs, annElsewhere, content)).toBe(false);
    expect(await (isShared ? open("deleting") : blobs).linkSecret()).toEqual(secret);
  });

  test("sweeps by itself under a retention", async () => {
    const blobs = open("retaining", 1);
    await put(blobs, ann, content);
    await expect.poll(() => blobs.get(keyOf(ann, content)), { timeout: 20_000 }).toBeUndefined();
  });

  if (!isShared) return;

  test("replicas that start together agree on one secret, and share their files", async () => {
    const replicas = [open("shared"), open("shared"), open("shared")] as const;
    const secrets = await Promise.all(
      replicas.map(async (one) => Buffer.from(await one.linkSecret()).toString("hex")),
    );
    expect(new Set(secrets).size).toBe(1);
    await put(replicas[0], ann, content);
    expect(await holds(replicas[1], ann, content)).toBe(true);
  });
}
