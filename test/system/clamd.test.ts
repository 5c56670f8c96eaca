import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { MiB } from "../../src/protocol/limits.ts";
import { file, inspect, outcome } from "../parts/support.ts";
import { noise, tar, zip } from "../support/files.ts";
import { freePort } from "../support/free-port.ts";
import { type Program, startProgram } from "../support/programs.ts";

const MARKER = "parley-harmless-test-marker";
const bytes = (content: Buffer | string) => file(content, "application/octet-stream");
let folder: string;
let clamd: Program;
let scanner: { clamd: string; maxSize: string };

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "parley-clamd-"));
  const port = await freePort();
  scanner = { clamd: `127.0.0.1:${port}`, maxSize: "1MiB" };
  await writeFile(join(folder, "test.ndb"), `Parley.Marker:0:*:${Buffer.from(MARKER).toString("hex")}\n`);
  const settings = [
    "Foreground yes",
    `DatabaseDirectory ${folder}`,
    `TemporaryDirectory ${folder}`,
    `LocalSocket ${join(folder, "socket")}`,
    "TCPAddr 127.0.0.1",
    `TCPSocket ${port}`,
    "StreamMaxLength 2M",
    "MaxFileSize 2M",
  ];
  await writeFile(join(folder, "clamd.conf"), settings.join("\n"));
  clamd = startProgram(["clamd", "--config-file", join(folder, "clamd.conf")]);
  clamd.ignoreOutput();
  await vi.waitUntil(async () => (await outcome(bytes("a"), { scanner })) === "accepted", 50_000);
});

afterAll(async () => {
  await clamd.close();
  await rm(folder, { recursive: true });
});

test.each([0, 500_000])(
  "a clean file of %i bytes passes, and its verdict names the scanner",
  async (size) => {
    const { verdicts } = await inspect([bytes(noise(size))], { policy: { scanner } });
    expect(verdicts).toMatchObject([{ accepted: true, scanner: "clamd" }]);
  },
);

test.each([
  ["a file", Buffer.concat([noise(300_000), Buffer.from(MARKER)])],
  ["a zip", zip({ "a.txt": MARKER.repeat(3) })],
  ["a zip in a tar.gz", gzipSync(tar({ "a.zip": zip({ "a.txt": MARKER.repeat(3) }) }))],
])("the marker is found in %s, and the caller is not told its name", async (_, content) => {
  const { error } = await inspect([bytes(content)], { policy: { scanner } });
  expect(error?.rule).toBe("part.malware");
  expect(JSON.stringify([error, error?.message])).not.toContain("Marker");
});

test("a socket path works too", async () => {
  expect(await outcome(bytes(MARKER), { scanner: { clamd: join(folder, "socket") } })).toBe("part.malware");
});

test("what clamd would not read to the end is refused", async () => {
  const hidden = zip({ a: Buffer.concat([Buffer.alloc(3 * MiB), Buffer.from(MARKER)]) });
  expect(await outcome(bytes(hidden), { scanner })).toBe("part.scan_limit");
  const overstated = { ...scanner, maxSize: "25MiB" };
  expect(await outcome(bytes(noise(8 * MiB)), { scanner: overstated })).toBe("part.scan_unavailable");
});

test("a scanner that is down fails closed", async () => {
  expect(await outcome(bytes("a"), { scanner: { clamd: join(folder, "absent") } })).toBe(
    "part.scan_unavailable",
  );
});
