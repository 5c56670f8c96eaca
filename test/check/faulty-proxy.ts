// Loopback proxies that pass A2A traffic on, but for one planted fault.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { connect, createServer as createHttp2Server } from "node:http2";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { RunningAgent } from "../support/peer-basics.ts";

export interface Request {
  path: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Reply {
  status: number;
  body: string;
}

export interface Fault {
  /** Changes the request, or answers it. */
  request?(request: Request): Reply | undefined | unknown;
  /** Changes the text of each reply that is no stream. */
  reply?(body: string, request: Request): string;
  status?(status: number): number;
  /** Changes the events of a streamed message that is answered at once. */
  events?(events: string[]): string[];
  holdsStreamOpen?: boolean;
  /** Changes the status of a gRPC call. */
  trailers?(trailers: IncomingHttpHeaders): unknown;
}

async function relay(
  upstream: string,
  method: string,
  request: Request,
  fault: Fault,
  response: ServerResponse,
) {
  const answer = fault.request?.(request) as Reply | undefined;
  if (answer?.status) return response.writeHead(answer.status).end(answer.body);
  const { "content-length": _, connection: __, ...headers } = request.headers as Record<string, string>;
  const reply = await fetch(upstream + request.path, { method, headers, body: request.body || undefined });
  const passedOn = [...reply.headers].filter(([name]) => /^(content-type|a2a-)/.test(name));
  response.writeHead(fault.status?.(reply.status) ?? reply.status, Object.fromEntries(passedOn));
  if (!reply.headers.get("content-type")?.startsWith("text/event-stream")) {
    const body = await reply.text();
    return response.end(fault.reply?.(body, request) ?? body);
  }
  if (!request.body.includes('"metadata":{"chunks":3}'))
    return pipeline(Readable.from(reply.body ?? []), response);
  const events = (await reply.text()).split(/(?<=\n\n)/);
  response.write((fault.events?.(events) ?? events).join(""));
  return fault.holdsStreamOpen ? undefined : response.end();
}

export async function startHttpProxy(upstream: string, fault: Fault): Promise<RunningAgent> {
  const server = createServer(async (incoming, response) => {
    const request = { path: incoming.url ?? "", headers: incoming.headers, body: await text(incoming) };
    await relay(upstream, incoming.method ?? "", request, fault, response).catch(() => response.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: async () => server.close().closeAllConnections(),
  };
}

export async function startGrpcProxy(upstream: string, fault: Fault): Promise<RunningAgent> {
  const session = connect(upstream);
  const server = createHttp2Server().on("stream", async (incoming, headers) => {
    incoming.on("error", () => {});
    const body = await buffer(incoming.iterator({ destroyOnReturn: false }));
    fault.request?.({ path: headers[":path"] ?? "", headers, body: "" });
    const outgoing = session.request(headers).on("error", () => incoming.destroy());
    let trailers: IncomingHttpHeaders = {};
    incoming.on("close", () => outgoing.close()).on("wantTrailers", () => incoming.sendTrailers(trailers));
    outgoing.end(body).on("trailers", (received) => {
      trailers = received;
    });
    outgoing.on("response", (received) => {
      const endStream = "grpc-status" in received;
      if (endStream) fault.trailers?.(received);
      if (incoming.destroyed) return;
      incoming.respond(received, endStream ? { endStream } : { waitForTrailers: true });
      if (!endStream) outgoing.pipe(incoming);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    async close() {
      session.destroy();
      server.close();
    },
  };
}
