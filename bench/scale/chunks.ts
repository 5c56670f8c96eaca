// Whether a chunk of a long task costs what one of a short task does.
import assert from "node:assert/strict";
import { connect } from "../../src/index.ts";
import { cpuMicroseconds, peakMiB } from "../measure.ts";
import { CALL, countChunks, messageOf, opened } from "./support/calls.ts";
import { startTable } from "./support/findings.ts";
import { type Subject, startAgent, startGateway } from "./support/servers.ts";

const SHORT = 1000;
const LONG = 100_000;
const FLAT_WITHIN = 1.25;

const note = startTable("CPU µs per chunk", [`tasks of ${SHORT}`, `a task of ${LONG}`, "ratio", "peak MiB"]);

/** The same number of chunks, in short tasks and then in one long one. */
async function compare(name: string, server: Subject): Promise<void> {
  await using client = await connect(server.url, { binding: "JSONRPC" });
  const cpuPerChunk = async (chunks: number): Promise<number> => {
    const before = cpuMicroseconds(server.pid);
    for (let sent = 0; sent < LONG; sent += chunks) {
      const request = messageOf([{ text: "x".repeat(200) }], { chunks });
      assert.equal(await countChunks(await opened(client.raw.sendStreamingMessage(request, CALL))), chunks);
    }
    return (cpuMicroseconds(server.pid) - before) / LONG;
  };
  await cpuPerChunk(SHORT); // Warms up.
  const short = await cpuPerChunk(SHORT);
  const long = await cpuPerChunk(LONG);
  note(name, [short, long, long / short, peakMiB(server.pid)], long / short <= FLAT_WITHIN);
}

await using agent = await startAgent();
await using gateway = await startGateway({ agents: { echo: { url: agent.url, path: "/" } } });
await compare("agent", agent);
await compare("gateway", gateway);
