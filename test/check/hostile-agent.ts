import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";
import { PEER_CARD } from "../support/peer-basics.ts";

/** What a terminal, a browser or an XML parser would act on. */
export const ACTIVE_TEXT = `"'><img src=x onerror=alert(1)>]]>&\u001b[2J\u0000\u202e`;

/** Puts that text in its card and in every error. It gives its URL. */
export async function startHostileAgent(): Promise<string> {
  const server = createServer((request, response) => {
    const supportedInterfaces = ["JSONRPC", ACTIVE_TEXT].map((protocolBinding) => ({
      url: `http://${request.headers.host}/`,
      protocolBinding,
      protocolVersion: "1.0",
    }));
    const card = { ...PEER_CARD, name: ACTIVE_TEXT, version: ACTIVE_TEXT, supportedInterfaces };
    const error = { jsonrpc: "2.0", id: null, error: { code: -32603, message: ACTIVE_TEXT } };
    request.resume().on("end", () => response.end(JSON.stringify(request.method === "GET" ? card : error)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
