// What the server holds for readers that stop while their task writes far more than their limit.
import { connect } from "../../src/index.ts";
import { MiB } from "../../src/protocol/limits.ts";
import { CALL, countChunks, gradually, messageOf, opened, startTask } from "./support/calls.ts";
import { startTable } from "./support/findings.ts";
import { startAgent } from "./support/servers.ts";

const READERS = 4;
const CHUNK_BYTES = 4096;
const TASK_MIB = 16;
const CHUNKS = (TASK_MIB * MiB) / CHUNK_BYTES;
const LIMIT_MIB = 1;

const note = startTable(`${READERS} readers, each stalled for ${TASK_MIB} MiB`, [
  "MiB held for each",
  "caught up",
]);
for (const binding of ["JSONRPC", "GRPC", "websocket"]) {
  await using server = await startAgent({ websocket: true });
  await using sender = await connect(server.url);
  const clients = await gradually(READERS, () => connect(server.url, { binding }));
  const finish = async (taskId: string): Promise<void> => {
    const { message } = messageOf([{ text: "x".repeat(CHUNK_BYTES) }], { chunks: CHUNKS });
    await sender.raw.sendMessage({ message: { ...message, taskId } }, CALL);
  };
  await finish(await startTask(sender, "ask", {})); // Warms up.

  // Readers of one task would share what is held, so each has its own.
  const ids = await gradually(READERS, () => startTask(sender, "ask", {}));
  const streams = await Promise.all(
    clients.map((client, at) => opened(client.raw.subscribeToTask({ id: ids[at] as string }, CALL))),
  );
  const before = await server.ask("memory");
  for (const id of ids) await finish(id);
  const each = ((await server.ask("memory")).held - before.held) / READERS / MiB;
  const counts = await Promise.all(streams.map((stream) => countChunks(stream)));
  for (const client of clients) await client.close();
  const whole = counts.filter((count) => count === CHUNKS).length;
  note(binding, [each, whole], each <= LIMIT_MIB && whole === READERS);
}
