// The load generator shares the machine with what it measures, so it does as little as it can: a request
// is encoded once, and each call only overwrites its message id.
import { randomUUID } from "node:crypto";
import { type ClientHttp2Session, connect } from "node:http2";
import { Pool } from "undici";
import { frame, SendMessageRequest, SendMessageResponse, unframe } from "../grpc-wire.ts";
import type { Workload } from "../workloads.ts";
import { checkStream, checkTask, resultOf, wrongReply } from "./replies.ts";
import type { Caller } from "./round.ts";

const PLACEHOLDER_ID = randomUUID();

export interface Generator {
  newCaller(): Caller;
  close(): Promise<void> | void;
}

function requestFor({ part, chunks }: Workload): Record<string, unknown> {
  const metadata = chunks ? { metadata: { chunks } } : {};
  return { message: { messageId: PLACEHOLDER_ID, role: "ROLE_USER", parts: [part], ...metadata } };
}

function callerOf(template: Buffer, send: (body: Buffer) => Promise<void>): Caller {
  const body = Buffer.from(template);
  const idOffset = body.indexOf(PLACEHOLDER_ID);
  return () => {
    body.write(randomUUID(), idOffset, "latin1");
    return send(body);
  };
}

function post(pool: Pool, path: string, accept: string, body: Buffer): Promise<string> {
  const headers = ["content-type", "application/json", "accept", accept, "a2a-version", "1.0"];
  const received: Buffer[] = [];
  return new Promise((resolve, reject) => {
    pool.dispatch(
      { method: "POST", path, headers, body },
      {
        onRequestStart() {},
        onResponseData: (_controller, chunk) => received.push(chunk),
        onResponseEnd: () => resolve(Buffer.concat(received).toString()),
        onResponseError: (_controller, error) => reject(error),
      },
    );
  });
}

function httpGenerator(endpoint: string, workload: Workload): Generator {
  const { binding, part, chunks } = workload;
  const { origin, pathname } = new URL(endpoint);
  const pool = new Pool(origin);
  const params = requestFor(workload);
  const method = chunks ? "SendStreamingMessage" : "SendMessage";
  const [path, request] =
    binding === "JSONRPC"
      ? [pathname, { jsonrpc: "2.0", id: 1, method, params }]
      : [`${pathname}/message:send`, params];
  const template = Buffer.from(JSON.stringify(request));
  const send = async (body: Buffer): Promise<void> => {
    if (chunks) checkStream(await post(pool, path, "text/event-stream", body), part, chunks);
    else checkTask(resultOf(await post(pool, path, "application/json", body)), part);
  };
  return { newCaller: () => callerOf(template, send), close: () => pool.destroy() };
}

function callGrpc(session: ClientHttp2Session, body: Buffer): Promise<Buffer> {
  const received: Buffer[] = [];
  return new Promise((resolve, reject) => {
    session
      .request({
        ":method": "POST",
        ":path": "/lf.a2a.v1.A2AService/SendMessage",
        "content-type": "application/grpc",
        te: "trailers",
        "a2a-version": "1.0",
      })
      .on("response", (headers) => "grpc-status" in headers && reject(wrongReply(headers)))
      .on("trailers", (trailers) => trailers["grpc-status"] !== "0" && reject(wrongReply(trailers)))
      .on("data", (chunk: Buffer) => received.push(chunk))
      .on("end", () => resolve(Buffer.concat(received)))
      .on("error", reject)
      .end(body);
  });
}

function grpcGenerator(endpoint: string, workload: Workload): Generator {
  const session = connect(`http://${endpoint}`);
  // A session's failure also reaches each of its calls, which report it.
  session.on("error", () => {});
  const template = frame(SendMessageRequest, requestFor(workload));
  const send = async (body: Buffer): Promise<void> =>
    checkTask(unframe(SendMessageResponse, await callGrpc(session, body)), workload.part);
  return { newCaller: () => callerOf(template, send), close: () => session.destroy() };
}

export async function endpointOf(agentUrl: string, binding: string): Promise<string> {
  const response = await fetch(`${agentUrl}/.well-known/agent-card.json`);
  const card = (await response.json()) as {
    supportedInterfaces?: { url: string; protocolBinding: string }[];
  };
  const offered = card.supportedInterfaces?.find(({ protocolBinding }) => protocolBinding === binding);
  if (!offered) throw wrongReply(card);
  return offered.url;
}

export async function openGenerator(agentUrl: string, workload: Workload): Promise<Generator> {
  const endpoint = await endpointOf(agentUrl, workload.binding);
  return workload.binding === "GRPC" ? grpcGenerator(endpoint, workload) : httpGenerator(endpoint, workload);
}
