import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AwsClient } from "aws4fetch";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { openBlobs } from "../../src/store/blobs/open.ts";
import { blobContract, put } from "../parts/blob-contract.ts";
import { owner } from "../parts/support.ts";
import { noise } from "../support/files.ts";
import { freePort } from "../support/free-port.ts";
import { type Program, startProgram } from "../support/programs.ts";

const keys = { accessKeyId: "parley", secretAccessKey: "a secret for this test" };
let folder: string;
let weed: Program;
let bucket: string;

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), "parley-s3-"));
  const credentials = [{ accessKey: keys.accessKeyId, secretKey: keys.secretAccessKey }];
  const identities = [{ name: "parley", credentials, actions: ["Admin", "Read", "Write", "List"] }];
  await writeFile(join(folder, "s3.json"), JSON.stringify({ identities }));
  const ports = new Set<number>();
  while (ports.size < 8) ports.add(await freePort());
  const listeners = ["s3", "master", "volume", "filer"].flatMap((name) => [
    `${name}.port`,
    `${name}.port.grpc`,
  ]);
  bucket = `http://127.0.0.1:${[...ports][0]}/files`;
  weed = startProgram(
    [
      "weed",
      "server",
      "-s3",
      "-dir=.",
      "-s3.config=s3.json",
      "-ip=127.0.0.1",
      "-ip.bind=127.0.0.1",
      "-s3.ip.bind=127.0.0.1",
      "-s3.port.iceberg=0",
      "-master.telemetry=false",
      "-master.volumeSizeLimitMB=64",
      "-volume.max=32",
      "-volume.minFreeSpace=0",
      "-volume.preStopSeconds=0",
      ...[...ports].map((port, at) => `-${listeners[at]}=${port}`),
    ],
    folder,
  );
  weed.ignoreOutput();
  const client = new AwsClient({ ...keys, service: "s3", region: "us-east-1", retries: 0 });
  // It makes buckets before its volume server has joined, so it is ready only once it has stored something.
  const store = async () => {
    await client.fetch(bucket, { method: "PUT" });
    expect((await client.fetch(`${bucket}/ready`, { method: "PUT", body: noise(1000) })).status).toBe(200);
  };
  await vi.waitFor(store, { timeout: 55_000, interval: 250 });
});

afterAll(async () => {
  // It takes long over a graceful stop, and its data is about to be deleted.
  process.kill(weed.pid, "SIGKILL");
  await weed.close();
  await rm(folder, { recursive: true });
});

blobContract(() => ({ s3: { url: `${bucket}/some prefix`, ...keys } }), { isShared: true });

test("deletes more objects than one listing holds", async () => {
  const blobs = openBlobs({ s3: { url: bucket, ...keys } }, { agent: "many" });
  onTestFinished(() => blobs.close());
  for (let size = 1; size <= 1010; size += 10) {
    await Promise.all(Array.from({ length: 10 }, (_, at) => put(blobs, owner, noise(size + at))));
  }
  expect(await blobs.deleteOwner(owner)).toBe(1010);
});

test("a wrong key is an error, and not a missing file", async () => {
  const blobs = openBlobs({ s3: { url: bucket, ...keys, secretAccessKey: "wrong" } }, { agent: "a" });
  onTestFinished(() => blobs.close());
  await expect(blobs.linkSecret()).rejects.toThrow(/403/);
});
