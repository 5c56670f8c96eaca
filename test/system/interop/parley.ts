// Parley in each of its three roles, in the shape that the peers have.
import { once } from "node:events";
import { type Agent, connect, failed, inputRequired, reply, serve, working } from "parley-a2a";
import { folderWith, startParley } from "../../support/cli.ts";
import { PEER_CARD, type RunningAgent } from "../../support/peer-basics.ts";
import type { PeerClient } from "./clients.ts";

const agent: Agent = async function* ({ message, text, signal }) {
  if (text === "reply") return reply("A reply");
  yield working();
  if (text === "ask") return inputRequired("What next?");
  if (text === "fail") return failed("It failed");
  if (text === "wait") return void (signal.aborted || (await once(signal, "abort")));
  for (let chunk = 1; chunk < Number(message.metadata?.chunks ?? 1); chunk++) yield message.parts;
  return message.parts;
};

export function startParleyAgent(): Promise<RunningAgent> {
  return serve({ card: PEER_CARD, agent, port: 0, store: "memory", logLevel: "error" });
}

/** The built command, with its default store. Settings need a file; without any, the URL is all it is given. */
export function startGatewayCommand(url: string, settings?: object): Promise<RunningAgent> {
  if (!settings) return startParley(["gateway", url]);
  const cwd = folderWith({
    "gateway.json": JSON.stringify({ agents: { peer: { url, path: "/", ...settings } } }),
  });
  return startParley(["gateway", "--config", "gateway.json"], { cwd });
}

function withBytes(request) {
  return JSON.parse(JSON.stringify(request), (key, value) =>
    key === "raw" ? Buffer.from(value, "base64") : value,
  );
}

function withBase64(result) {
  const json = JSON.stringify(result, function (key, value) {
    return key === "raw" ? Buffer.from(this[key]).toString("base64") : value;
  });
  return JSON.parse(json);
}

export function parleyClient(): PeerClient {
  return {
    async call({ url, binding, operation, request }) {
      const client = await connect(url, { binding });
      try {
        const outcome = client[operation](withBytes(request));
        const results = [];
        for await (const result of operation === "sendStreamingMessage" ? outcome : [outcome]) {
          results.push(withBase64(result));
        }
        return results;
      } finally {
        await client.close();
      }
    },
  };
}
