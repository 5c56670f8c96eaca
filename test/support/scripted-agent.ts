// A JSON-RPC agent with no logic of its own, for playing peers that are odd, limited or broken.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { SendMessageRequest, StreamResponse, Task, TaskState } from "../../src/protocol/model.ts";

export interface Received {
  readonly method: string;
  readonly path: string;
  readonly headers: IncomingHttpHeaders;
  readonly params: SendMessageRequest & { id: string };
}

export interface Exchange extends Received {
  /** How many calls of this method came before this one. */
  readonly nth: number;
  readonly id: number;
  readonly response: ServerResponse;
  result(result: object): void;
  error(code: number, message?: string, status?: number): void;
  /** Sends events and leaves the stream open. */
  events(...events: StreamResponse[]): Exchange;
  end(): void;
  /** Breaks the connection once all that was written has left. */
  cut(): void;
}

export type Script = Partial<Record<string, (exchange: Exchange) => unknown>>;

export interface ScriptedAgent {
  readonly url: string;
  readonly calls: Received[];
  /** Members that replace those of the usual card. It may be changed at any time. */
  card: Record<string, unknown>;
  methods(): string[];
  stop(): Promise<void>;
  restart(): Promise<void>;
}

export const IDS = { taskId: "t1", contextId: "c1" };

export function taskIn(state: string, chunks: string[] = [], says?: string): Task {
  const artifacts =
    chunks.length > 0 ? [{ artifactId: "a", parts: chunks.map((text) => ({ text })) }] : undefined;
  return { id: IDS.taskId, contextId: IDS.contextId, status: statusOf(state, says), artifacts };
}

export function statusEvent(state: string, says?: string): StreamResponse {
  return { statusUpdate: { ...IDS, status: statusOf(state, says) } };
}

export function chunkEvent(text: string, append = true): StreamResponse {
  return { artifactUpdate: { ...IDS, artifact: { artifactId: "a", parts: [{ text }] }, append } };
}

function statusOf(state: string, text?: string): Task["status"] {
  const message = text ? { messageId: text, role: "ROLE_AGENT" as const, parts: [{ text }] } : undefined;
  return { state: `TASK_STATE_${state}` as TaskState, message };
}

export function jsonRpcAt(url: string, protocolVersion = "1.0"): object {
  return { url, protocolBinding: "JSONRPC", protocolVersion };
}

/** It stops when the test ends. A method that the script lacks is not found. */
export async function startScriptedAgent(
  script: Script,
  card: Record<string, unknown> = {},
): Promise<ScriptedAgent> {
  const calls: Received[] = [];
  const server = createServer(async (request, response) => {
    const { headers, url: path = "" } = request;
    const send = (status: number, body: object): void => {
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    };
    if (request.method === "GET") return send(200, { ...usualCard(agent.url), ...agent.card });

    const { id, method, params } = (await json(request)) as Received & { id: number };
    const nth = calls.filter((call) => call.method === method).length;
    calls.push({ method, path, headers, params });
    const exchange: Exchange = {
      ...{ method, path, headers, params, nth, id, response },
      result: (result) => send(200, { jsonrpc: "2.0", id, result }),
      error: (code, message = "Refused", status = 200) =>
        send(status, { jsonrpc: "2.0", id, error: { code, message } }),
      events(...events) {
        if (!response.headersSent)
          response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
        for (const result of events)
          response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`);
        return exchange;
      },
      end: () => void response.end(),
      cut: () => void setImmediate(() => request.socket.destroySoon()),
    };
    if (script[method]) await script[method](exchange);
    else exchange.error(-32601, "Method not found");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;

  const agent: ScriptedAgent = {
    url: `http://127.0.0.1:${port}`,
    calls,
    card,
    methods: () => calls.map(({ method }) => method),
    stop: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
    restart: async () => void (await once(server.listen(port, "127.0.0.1"), "listening")),
  };
  onTestFinished(agent.stop);
  return agent;
}

function usualCard(url: string): object {
  return {
    name: "Scripted",
    description: "Does as its test says.",
    version: "1",
    supportedInterfaces: [jsonRpcAt(`${url}/rpc`)],
    capabilities: { streaming: true },
    defaultInputModes: ["*/*"],
    defaultOutputModes: ["*/*"],
    skills: [{ id: "act", name: "Act", description: "Acts.", tags: ["test"] }],
  };
}
