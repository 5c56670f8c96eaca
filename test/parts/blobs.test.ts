import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { openBlobs } from "../../src/store/blobs/open.ts";
import { TemporaryBlobs } from "../../src/store/blobs/temporary.ts";
import { EXE, noise, png } from "../support/files.ts";
import { blobContract, holds, put } from "./blob-contract.ts";
import { file, inspect, owner } from "./support.ts";

const folder = mkdtempSync(join(tmpdir(), "parley-"));
afterAll(() => rmSync(folder, { recursive: true }));

describe("on disk", () => {
  blobContract(() => join(folder, "contract"), { isShared: true });

  test("keeps accepted files privately, and nothing of a refused message", async () => {
    const root = join(folder, "private");
    const blobs = openBlobs(root, { agent: "a" });
    await inspect([file(png(), "image/png"), file(EXE, "image/png")], { blobs });
    expect(statSync(root, { throwIfNoEntry: false })).toBeUndefined();
    expect((await inspect([file(png(), "image/png")], { blobs })).verdicts).toMatchObject([{ stored: true }]);
    expect(await holds(blobs, owner, png())).toBe(true);
    const modes = readdirSync(root, { recursive: true }).map(
      (name) => statSync(join(root, String(name))).mode & 0o777,
    );
    expect(modes).toEqual([0o700, 0o700, 0o600]);
  });
});

describe("temporary", () => {
  blobContract(() => "memory", { isShared: false });

  test("drops the files least recently put, to stay within its capacity", async () => {
    const blobs = new TemporaryBlobs(250);
    onTestFinished(() => blobs.close());
    for (const seed of [1, 2, 1, 3]) await put(blobs, owner, noise(100, seed));
    expect(await Promise.all([1, 2, 3].map((seed) => holds(blobs, owner, noise(100, seed))))).toEqual([
      true,
      false,
      true,
    ]);
  });
});
