// A process that only calls an agent, with the named client. It runs a round for each plan that it reads.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { checkTask, type Reply, wrongReply } from "../load/replies.ts";
import { type Caller, runRound } from "../load/round.ts";
import { TEXT } from "../workloads.ts";

const part = { text: TEXT };

const CLIENTS: Record<string, (url: string) => Promise<Caller>> = {
  async parley(url) {
    const { connect } = await import("parley-a2a");
    const agent = await connect(url);
    return async () => {
      const reply = await agent.send(TEXT);
      if (reply.state !== "TASK_STATE_COMPLETED" || reply.text !== TEXT) throw wrongReply(reply);
    };
  },

  async sdk(url) {
    const { SendMessageRequest, TaskState } = await import("@a2a-js/sdk");
    const { ClientFactory } = await import("@a2a-js/sdk/client");
    const client = await new ClientFactory().createFromUrl(url);
    return async () => {
      const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [part] };
      const task = await client.sendMessage(SendMessageRequest.fromJSON({ message }));
      const completed = "status" in task && task.status?.state === TaskState.TASK_STATE_COMPLETED;
      if (!completed || task.artifacts[0]?.parts[0]?.content?.value !== TEXT) throw wrongReply(task);
    };
  },

  async floor(url) {
    const { Pool } = await import("undici");
    const pool = new Pool(url);
    const headers = { "content-type": "application/json", "a2a-version": "1.0" };
    return async () => {
      const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [part] };
      const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } });
      const response = await pool.request({ method: "POST", path: "/jsonrpc", headers, body });
      checkTask(((await response.body.json()) as { result: Reply }).result, part);
    };
  },
};

const [name = "", url = ""] = process.argv.slice(2);
const call = await CLIENTS[name]?.(url);
if (!call) throw new Error(`There is no client named ${name}.`);

// V8 writes a CPU profile only on an orderly exit.
process.on("SIGTERM", () => process.exit());
for await (const plan of createInterface(process.stdin)) {
  console.log(JSON.stringify(await runRound(() => call, JSON.parse(plan))));
}
