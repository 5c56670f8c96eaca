// Many readers of one running task, each of which must get every chunk in order.
import { connect } from "../../src/index.ts";
import { cpuMicroseconds, peakMiB } from "../measure.ts";
import { CALL, countChunks, gradually, messageOf, opened, startTask } from "./support/calls.ts";
import { startTable } from "./support/findings.ts";
import { startAgent } from "./support/servers.ts";

const CHUNKS = 200;

const note = startTable(`${CHUNKS} chunks`, ["got them all", "CPU µs per delivery", "peak MiB"]);
for (const binding of ["JSONRPC", "GRPC"]) {
  for (const readers of [100, 1000]) {
    await using server = await startAgent();
    await using client = await connect(server.url, { binding });
    const id = await startTask(client, "ask", {});
    const streams = await gradually(readers, () => opened(client.raw.subscribeToTask({ id }, CALL)));
    const { message } = messageOf([{ text: "x".repeat(200) }], { chunks: CHUNKS, delayMs: 20 });
    const before = cpuMicroseconds(server.pid);
    const [counts] = await Promise.all([
      Promise.all(streams.map((stream) => countChunks(stream))),
      client.raw.sendMessage({ message: { ...message, taskId: id } }, CALL),
    ]);
    const each = (cpuMicroseconds(server.pid) - before) / readers / CHUNKS;
    const whole = counts.filter((count) => count === CHUNKS).length;
    note(`${readers} readers, ${binding}`, [whole, each, peakMiB(server.pid)], whole === readers);
  }
}
