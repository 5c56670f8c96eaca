// A client for the INSTREAM command of ClamAV's daemon.
import { connect, type NetConnectOpts } from "node:net";
import { Readable } from "node:stream";
import type { Scanner } from "./hooks.ts";
import type { Content } from "./inspection.ts";

const LONGEST_REPLY = 4096;

function targetOf(address: string): NetConnectOpts {
  if (address.startsWith("/")) return { path: address };
  const { hostname, port } = new URL(address.includes("://") ? address : `tcp://${address}`);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port) };
}

function lengthPrefix(length: number): Buffer {
  const prefix = Buffer.alloc(4);
  prefix.writeUInt32BE(length);
  return prefix;
}

async function* instream(content: Content): AsyncGenerator<Uint8Array> {
  yield Buffer.from("zINSTREAM\0");
  for await (const chunk of content.stream()) {
    yield lengthPrefix(chunk.length);
    yield chunk;
  }
  yield lengthPrefix(0);
}

/** The address is the operator's, so it does not go through the address guard. */
export function clamdScanner(address: string, maxSize: number): Scanner {
  return {
    name: "clamd",
    maxSize,
    async scan(content: Content, signal: AbortSignal): Promise<string | undefined> {
      const socket = connect({ ...targetOf(address), signal, noDelay: true });
      const request = Readable.from(instream(content), { objectMode: false });
      // clamd takes a half-closed connection for a client that has left.
      request.on("error", (error) => socket.destroy(error)).pipe(socket, { end: false });
      let reply = "";
      try {
        for await (const chunk of socket) {
          reply += chunk;
          if (reply.includes("\0") || reply.length > LONGEST_REPLY) break;
        }
      } finally {
        request.destroy();
      }
      if (reply === "stream: OK\0") return undefined;
      const finding = /^stream: (.+) FOUND\0/.exec(reply)?.[1];
      if (finding === undefined) throw new Error(`clamd answered ${JSON.stringify(reply)}`);
      return finding;
    },
  };
}
