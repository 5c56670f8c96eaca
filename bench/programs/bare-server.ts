import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo, Server } from "node:net";
import type { Readable } from "node:stream";
import { type Binding, PEER_CARD } from "../../test/support/peer-basics.ts";

export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function onBody(stream: Readable, handle: (body: Buffer) => void): void {
  const received: Buffer[] = [];
  stream.on("data", (chunk: Buffer) => received.push(chunk)).on("end", () => handle(Buffer.concat(received)));
}

export function sendJson(response: ServerResponse, value: unknown): void {
  response.setHeader("content-type", "application/json").end(JSON.stringify(value));
}

/** Answers each GET with a card and leaves each POST to `handle`. Prints its URL. */
export async function serveBare(
  interfacesAt: (url: string) => Partial<Record<Binding, string>>,
  handle: (request: IncomingMessage, body: Buffer, response: ServerResponse) => void,
): Promise<void> {
  const server = createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    if (request.method === "GET") sendJson(response, { ...PEER_CARD, supportedInterfaces });
    else onBody(request, (body) => handle(request, body, response));
  });
  const url = `http://${await listen(server)}`;
  const supportedInterfaces = Object.entries(interfacesAt(url)).map(([protocolBinding, address]) => ({
    url: address,
    protocolBinding,
    protocolVersion: "1.0",
  }));
  console.log(url);
}
