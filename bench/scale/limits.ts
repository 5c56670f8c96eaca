// Each limit, from just under and just past. Its argument picks the cases whose name contains it.
import { A2AError, type Client, connect, type Part } from "../../src/index.ts";
import { cpuMicroseconds, peakMiB } from "../measure.ts";
import { CALL, messageOf } from "./support/calls.ts";
import { startTable } from "./support/findings.ts";
import { fileSite, LIMIT_CASES } from "./support/limit-cases.ts";
import { listen } from "./support/loopback.ts";
import { type Subject, startAgent } from "./support/servers.ts";

const CAP_MIB = 512;
/** The heap that Node gives itself under the cap. */
const HEAP_MIB = CAP_MIB / 2;
const COMPLETED = "TASK_STATE_COMPLETED";

interface Attempt {
  /** The task's state, or the rule that refused it. */
  readonly outcome: string | undefined;
  readonly cpuMs: number;
  readonly peak: number;
}

async function attempt(server: Subject, client: Client, parts: Part[]): Promise<Attempt> {
  const request = messageOf(parts);
  const before = cpuMicroseconds(server.pid);
  let outcome: string | undefined;
  try {
    outcome = (await client.raw.sendMessage(request, CALL)).task?.status.state;
  } catch (error) {
    if (!(error instanceof A2AError)) throw error;
    outcome = error.rule ?? error.reason;
  }
  return { outcome, cpuMs: (cpuMicroseconds(server.pid) - before) / 1000, peak: peakMiB(server.pid) };
}

using site = await listen(fileSite());
const note = startTable("CPU ms, and peak memory", ["a tenth", "all of it", "MiB", "refusal", "MiB"]);
for (const [name, { rule, under, past, parts, heapMiB = HEAP_MIB }] of Object.entries(LIMIT_CASES)) {
  if (!name.includes(process.argv[3] ?? "")) continue;
  for (const binding of ["JSONRPC", "GRPC"]) {
    await using server = await startAgent(
      { parts: { allow: { ranges: ["127.0.0.1/32"], schemes: ["http"] } } },
      [`--max-old-space-size=${heapMiB}`],
    );
    await using client = await connect(server.url, {
      binding,
      parts: { relax: ["part.json_depth", "part.json_keys", "part.json_values"] },
    });
    const send = (size: number): Promise<Attempt> => attempt(server, client, parts(size, site.url));
    await send(1); // Loads what the case needs.
    // In this order, each peak is that attempt's own.
    const refused = await send(past);
    const tenth = await send(Math.ceil(under / 10));
    const full = await send(under);
    const isRight = refused.outcome === rule && tenth.outcome === COMPLETED && full.outcome === COMPLETED;
    if (!isRight) console.error(name, binding, { refused, tenth, full });
    const figures = [tenth.cpuMs, full.cpuMs, full.peak, refused.cpuMs, refused.peak];
    note(`${name}: ${under}, ${binding}`, figures, isRight && refused.peak < CAP_MIB);
  }
}
