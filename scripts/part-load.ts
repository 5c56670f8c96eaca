// Measures a server's memory while a 500 MiB URL Part passes through it, and how long small requests wait
// while it inspects a large archive. Everything runs on loopback. Usage: tsx scripts/part-load.ts
import { fork } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { type AgentContext, connect, type Part, serve } from "../src/index.ts";
import { MiB } from "../src/protocol/limits.ts";

const FILE_MIB = 500;
const MOST_EXTRA_MIB = 100;

/** Reads the whole Part, and answers with its hash and the server's memory. */
async function measuringAgent({ message, open }: AgentContext): Promise<Part> {
  const digest = createHash("sha256");
  for await (const chunk of (await open(message.parts[0] as Part)).stream()) digest.update(chunk);
  const memory = { now: process.memoryUsage.rss() / MiB, peak: process.resourceUsage().maxRSS / 1024 };
  return { data: { sha256: digest.digest("hex"), ...memory } };
}

async function runServer(blobs: string): Promise<void> {
  const { url } = await serve({
    port: 0,
    store: "memory",
    blobs,
    logLevel: "silent",
    parts: { allow: { hosts: ["127.0.0.1"], schemes: ["http"] } },
    card: { name: "Load", description: "Hashes a Part.", defaultInputModes: ["*/*"] },
    agent: measuringAgent,
  });
  process.send?.(url);
  process.once("disconnect", () => process.exit());
}

async function measure(serverUrl: string): Promise<void> {
  const block = Buffer.concat([Buffer.alloc(1), randomBytes(MiB - 1)]);
  const files = createServer((request, response) => {
    Readable.from(Array(Number(request.url?.slice(1))).fill(block)).pipe(response);
  }).listen(0, "127.0.0.1");
  await once(files, "listening");
  const linkTo = (mebibytes: number): Part => ({
    url: `http://127.0.0.1:${(files.address() as AddressInfo).port}/${mebibytes}`,
  });
  const agent = await connect(serverUrl, { timeout: "2m" });
  const ask = async (part: Part): Promise<{ sha256: string; now: number; peak: number }> =>
    (await agent.send(part)).parts[0]?.data as never;

  const before = await ask(linkTo(1));
  const after = await ask(linkTo(FILE_MIB));
  const digest = createHash("sha256");
  for (let count = 0; count < FILE_MIB; count++) digest.update(block);
  const isIntact = digest.digest("hex") === after.sha256;
  const extra = Math.round(after.peak - before.now);
  console.log(
    `A ${FILE_MIB} MiB URL Part arrived ${isIntact ? "intact" : "CHANGED"}, with ${extra} MiB of extra memory.`,
  );

  const member = gzipSync(Buffer.concat([randomBytes(MiB / 64), Buffer.alloc(MiB - MiB / 64)]));
  let isInspecting = true;
  const archive = ask({
    raw: Buffer.concat(Array(FILE_MIB).fill(member)),
    mediaType: "application/gzip",
  }).finally(() => {
    isInspecting = false;
  });
  const waits: number[] = [];
  while (isInspecting) {
    const start = performance.now();
    await ask({ text: "small" });
    waits.push(performance.now() - start);
    await sleep(5);
  }
  await archive;
  waits.sort((one, other) => one - other);
  const [median, longest] = [waits[waits.length >> 1], waits.at(-1)].map((wait) => wait?.toFixed(1));
  console.log(
    `While an archive expanded to ${FILE_MIB} MiB, ${waits.length} small requests took ${median} ms (median), ${longest} ms at most.`,
  );
  await agent.close();
  files.close();
  process.exitCode = isIntact && extra < MOST_EXTRA_MIB ? 0 : 1;
}

if (process.send) {
  await runServer(process.argv[2] as string);
} else {
  const folder = mkdtempSync(join(tmpdir(), "parley-load-"));
  const server = fork(import.meta.filename, [folder]);
  try {
    const [url] = await once(server, "message");
    await measure(url);
  } finally {
    server.disconnect();
    rmSync(folder, { recursive: true });
  }
}
