// What an open stream costs the server. Its argument is the number of streams.
import { type Client, connect } from "../../src/index.ts";
import type { EventStream } from "../../src/protocol/operations.ts";
import { CALL, gradually, LONG_WAIT, messageOf, opened, startTask } from "./support/calls.ts";
import { startTable } from "./support/findings.ts";
import { startAgent } from "./support/servers.ts";

const TARGET_KB = 30;
const WARM_UP = 300;

/** Each prepares one stream, and gives the way to open it. */
const KINDS: Record<string, (client: Client) => Promise<() => Promise<EventStream>>> = {
  async subscription(client) {
    const id = await startTask(client, "ask", {});
    return () => client.raw.subscribeToTask({ id }, CALL);
  },
  "running send": async (client) => () =>
    client.raw.sendStreamingMessage(messageOf([{ text: "hello" }], LONG_WAIT), CALL),
};

const count = Number(process.argv[3] ?? 10_000);
const note = startTable(`KB for each of ${count} streams`, ["heap and buffers", "resident"]);
for (const binding of ["JSONRPC", "GRPC"]) {
  for (const [kind, prepare] of Object.entries(KINDS)) {
    await using server = await startAgent();
    await using client = await connect(server.url, { binding });
    const openers = await gradually(WARM_UP + count, () => prepare(client));
    const open = (): Promise<unknown> => opened((openers.pop() as () => Promise<EventStream>)());
    const streams = await gradually(WARM_UP, open);
    const before = await server.ask("memory");
    streams.push(...(await gradually(count, open)));
    const after = await server.ask("memory");
    const each = (measure: "held" | "rss"): number => (after[measure] - before[measure]) / count / 1000;
    note(`${kind}, ${binding}`, [each("held"), each("rss")], Math.max(each("held"), each("rss")) < TARGET_KB);
  }
}
