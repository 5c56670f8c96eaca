import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import { Server as GrpcServer, ServerCredentials } from "@grpc/grpc-js";
import express, { type Express } from "express";
import type { Binding, RunningAgent } from "./peer-basics.ts";

const MESSAGE_LIMIT = 64 * 1024 * 1024;

export interface SdkHost extends RunningAgent {
  readonly app: Express;
  readonly grpc: GrpcServer;
  readonly addresses: Record<Binding, string>;
}

/** The two loopback servers that the JavaScript SDK mounts its handlers on, with room for large files. */
export async function startSdkHost(port = 0): Promise<SdkHost> {
  const app = express();
  // The SDK's own body parser stops at 100 kB, and passes over a body that is parsed already.
  app.use(express.json({ limit: MESSAGE_LIMIT, type: ["application/json", "application/a2a+json"] }));
  const http = createServer(app).listen(port, "127.0.0.1");
  await once(http, "listening");
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  const grpc = new GrpcServer({ "grpc.max_receive_message_length": MESSAGE_LIMIT });
  const grpcPort = await promisify(grpc.bindAsync.bind(grpc))(
    "127.0.0.1:0",
    ServerCredentials.createInsecure(),
  );
  return {
    url,
    app,
    grpc,
    addresses: { JSONRPC: `${url}/jsonrpc`, "HTTP+JSON": `${url}/rest`, GRPC: `127.0.0.1:${grpcPort}` },
    async close() {
      grpc.forceShutdown();
      http.close().closeAllConnections();
      await once(http, "close");
    },
  };
}
