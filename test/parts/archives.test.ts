import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { MiB } from "../../src/protocol/limits.ts";
import { noise, tar, tarEntry, zip } from "../support/files.ts";
import { file, inspect, outcome } from "./support.ts";

const ZEROS = Buffer.alloc(17 * MiB);
const BOMB = gzipSync(ZEROS);
const archive = (content: Buffer) => file(content, "application/octet-stream");
const nest = (depth: number): Buffer => zip({ inner: depth === 1 ? "a" : nest(depth - 1) });

test.each([
  ["gzip", () => BOMB],
  ["a later gzip member", () => Buffer.concat([gzipSync("a"), BOMB])],
  ["zip", () => zip({ a: ZEROS })],
  ["a zip that claims to be small", () => zip({ a: ZEROS }, { claimedSize: 100 })],
  ["a stored zip entry", () => zip({ "a.txt": BOMB }, { stored: true })],
  ["a tar.gz in a zip", () => zip({ a: gzipSync(tar({ b: BOMB })) })],
  ["a tar after another's end", () => Buffer.concat([tar({ a: "a" }), tar({ b: BOMB })])],
  [
    "a sparse tar entry",
    () => Buffer.concat([tarEntry("p", "34 GNU.sparse.realsize=9999999999\n", "x"), tar({ a: "" })]),
  ],
])("a bomb is found in %s", async (_, make) => {
  expect(await outcome(archive(make()))).toBe("part.archive_limit");
});

test("a high ratio is harmless up to 16 MiB, and so is a large file that packs poorly", async () => {
  expect(await outcome(archive(gzipSync(ZEROS.subarray(MiB))))).toBe("accepted");
  expect(await outcome(archive(gzipSync(tar({ a: noise(MiB), b: ZEROS }))))).toBe("accepted");
});

test("a gzip may be padded with zeros, as tar pads what it writes to a pipe", async () => {
  expect(await outcome(archive(Buffer.concat([gzipSync(noise(300_000)), Buffer.alloc(300_000)])))).toBe(
    "accepted",
  );
});

test("a zip may be padded too, and is measured all the same", async () => {
  const padded = (content: Buffer) => archive(Buffer.concat([content, Buffer.alloc(10_000)]));
  expect(await outcome(padded(zip({ a: "a" })))).toBe("accepted");
  expect(await outcome(padded(zip({ a: ZEROS })))).toBe("part.archive_limit");
});

test("nesting stops at four, and a tar.gz is one level", async () => {
  expect(await outcome(archive(nest(4)))).toBe("accepted");
  expect(await outcome(archive(nest(5)))).toBe("part.archive_limit");
  expect(await outcome(archive(gzipSync(tar({ a: nest(3) }))))).toBe("accepted");
});

test("entries are counted at every level, and the size over the whole message", async () => {
  const part = archive(zip({ a: "12345", b: tar({ c: "", d: "" }) }));
  expect(await outcome(part, { limits: { archiveEntries: 4 } })).toBe("accepted");
  expect(await outcome(part, { limits: { archiveEntries: 3 } })).toBe("part.archive_limit");
  expect(await outcome(part, { limits: { archiveSize: 3000 } })).toBe("accepted");
  expect(await outcome([part, part], { limits: { archiveSize: 3000 } })).toBe("part.archive_limit");
});

test.each([
  ["encrypted", zip({ a: "a" }, { encrypted: true })],
  ["a zip cut short", zip({ a: noise(500) }).subarray(0, 300)],
  ["a gzip with another behind its padding", Buffer.concat([gzipSync("a"), Buffer.alloc(9), BOMB])],
  ["a gzip cut short", gzipSync(noise(500)).subarray(0, 300)],
])("an archive that is %s cannot be checked", async (_, content) => {
  expect(await outcome(archive(content))).toBe("part.archive_unreadable");
  expect(await outcome(archive(content), { relax: ["part.archive_unreadable"] })).toBe("accepted");
});

test("an unreadable entry does not hide a bomb after it", async () => {
  const content = tar({ a: zip({ a: "a" }, { encrypted: true }), b: BOMB });
  expect(await outcome(archive(content), { relax: ["part.archive_unreadable"] })).toBe("part.archive_limit");
});

interface Built {
  bytes: Buffer;
  entries: number;
  expandedSize: number;
}

function pack(kind: "zip" | "stored" | "tar" | "tgz", members: Built[]): Built {
  const named = Object.fromEntries(members.map(({ bytes }, at) => [`f${at}`, bytes]));
  const sum = (of: (member: Built) => number) => members.reduce((total, member) => total + of(member), 0);
  const entries = sum((member) => member.entries + 1);
  const within = sum((member) => member.expandedSize);
  if (kind === "tar") return { bytes: tar(named), entries, expandedSize: within };
  if (kind === "tgz")
    return { bytes: gzipSync(tar(named)), entries, expandedSize: within + tar(named).length };
  const expandedSize = within + sum((member) => member.bytes.length);
  return { bytes: zip(named, { stored: kind === "stored" }), entries, expandedSize };
}

function archives(depth: number): fc.Arbitrary<Built> {
  const leaf = fc.nat(2000).map((size) => ({ bytes: noise(size), entries: 0, expandedSize: 0 }));
  const member = depth === 1 ? leaf : fc.oneof(leaf, archives(depth - 1));
  return fc
    .tuple(fc.constantFrom("zip", "stored", "tar", "tgz"), fc.array(member, { minLength: 1, maxLength: 3 }))
    .map(([kind, members]) => pack(kind, members));
}

test("any nesting of formats is measured exactly", async () => {
  await fc.assert(
    fc.asyncProperty(archives(4), async ({ bytes, entries, expandedSize }) => {
      const { verdicts } = await inspect([archive(bytes)]);
      expect(verdicts).toMatchObject([{ accepted: true, archive: { entries, expandedSize } }]);
    }),
  );
});

test("any damage to an archive ends in a verdict", async () => {
  const edits = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.constantFrom(0, 255), fc.nat(255))), {
    maxLength: 8,
  });
  await fc.assert(
    fc.asyncProperty(archives(2), edits, fc.nat(40), async ({ bytes }, changes, cut) => {
      const damaged = Buffer.from(bytes.subarray(0, cut > 30 ? -cut : undefined));
      // Headers lie near the two ends.
      for (const [at, byte] of changes) damaged[at % 2 ? at % 200 : damaged.length - 1 - (at % 150)] = byte;
      expect(await outcome(archive(damaged))).toMatch(/^(accepted|part\.archive_(limit|unreadable))$/);
    }),
    { numRuns: 400 },
  );
});
