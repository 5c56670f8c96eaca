import { randomUUID } from "node:crypto";
import { type IncomingHttpHeaders, request as plainRequest } from "node:http";
import { type RequestOptions, request as secureRequest } from "node:https";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { STANDARD_CLIENTS } from "../../src/bindings/standard.ts";
import { demoAgent, demoCard } from "../../src/demo-agent.ts";
import { Egress, type EgressOptions } from "../../src/egress/egress.ts";
import type { A2AError } from "../../src/protocol/errors.ts";
import { REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import type { SendMessageRequest, StreamResponse, Task } from "../../src/protocol/model.ts";
import type { EventStream, Operation, RequestOf, ResultOf } from "../../src/protocol/operations.ts";
import { hashApiKey } from "../../src/server/access/api-keys.ts";
import { type Host, type HostedAgent, type HostOptions, startHost } from "../../src/server/host.ts";
import type { Agent } from "../../src/tasks/agent.ts";
import { localExecutor } from "../../src/tasks/local-executor.ts";
import { TEST_SETTINGS } from "../support/agent.ts";

export const BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"] as const;
export const CARD = "/.well-known/agent-card.json";
/** For `expect.poll`, whose one second is too little on a busy machine. */
export const PATIENTLY = { timeout: 15_000 };

export type Parameters = Record<string, string | undefined>;

/** Each of these people has their own name as an API key. */
export function keysFor(...names: string[]) {
  return names.map((name) => ({ name, sha256: hashApiKey(name) }));
}

export const as = (name: string): Parameters => ({ "x-api-key": name });

export function message(
  text = "hello",
  extra: Partial<SendMessageRequest["message"]> = {},
): SendMessageRequest {
  return { message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }], ...extra } };
}

/** Calls an agent over one binding with no card, negotiation or retries, so that every refusal is the server's. */
export function caller(
  url: string,
  binding: string,
  parameters: Parameters = {},
  tls?: EgressOptions["tls"],
) {
  const egress = new Egress({ allow: { origins: [url] }, tls });
  const address =
    binding === "GRPC" ? new URL(url).origin : `${url}/${binding === "JSONRPC" ? "jsonrpc" : "rest"}`;
  const client = STANDARD_CLIENTS.find(({ name }) => name === binding);
  if (!client) throw new Error(`No binding ${binding}`);
  const transport = client.open({ url: new URL(address), version: "1.0", egress, limits: REQUEST_LIMITS });
  onTestFinished(async () => {
    await transport.close();
    await egress.close();
  });
  const replyParameters: Record<string, string> = {};
  const call = <Op extends Operation>(
    operation: Op,
    request: RequestOf<Op>,
    signal?: AbortSignal,
  ): Promise<ResultOf<Op>> => transport.invoke(operation, request, { parameters, replyParameters, signal });
  const send = async (request = message()) => (await call("sendMessage", request)).task as Task;
  return { call, send, replyParameters };
}

export async function eventsOf(stream: EventStream): Promise<StreamResponse[]> {
  const events = [];
  for await (const batch of stream) events.push(...batch.map((item) => item.event));
  return events;
}

export function refusalOf(attempt: Promise<unknown>): Promise<A2AError> {
  return attempt.then(
    () => Promise.reject(new Error("It was not refused")),
    (error) => error,
  );
}

/** Unlike fetch, this sends whatever Host it is given. */
export function http(url: string, options: RequestOptions = {}, body?: string) {
  return new Promise<{ status?: number; headers: IncomingHttpHeaders; text: string }>((resolve, reject) => {
    const request = url.startsWith("https") ? secureRequest : plainRequest;
    request(url, { agent: false, ...options }, (response) => {
      text(response).then(
        (text) => resolve({ status: response.statusCode, headers: response.headers, text }),
        reject,
      );
    })
      .on("error", reject)
      .end(body);
  });
}

export function rpc(
  url: string,
  headers: Parameters = {},
  method = "SendMessage",
  params: unknown = message(),
) {
  const all = Object.entries({ "content-type": "application/json", "a2a-version": "1.0", ...headers });
  const options = {
    method: "POST",
    headers: Object.fromEntries(all.filter(([, value]) => value !== undefined)),
  };
  return http(`${url}/jsonrpc`, options, JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }));
}

export async function cardAt(url: string, options?: RequestOptions) {
  return JSON.parse((await http(url + CARD, options)).text);
}

export function hosted(
  name: string,
  settings: Partial<HostedAgent> = {},
  agent: Agent = demoAgent,
): HostedAgent {
  const card = { ...demoCard, name };
  return {
    name,
    store: "memory",
    open: () => ({ card: () => card, executor: localExecutor(agent) }),
    ...settings,
  };
}

export async function hostWith(agents: HostedAgent[], options: Partial<HostOptions> = {}): Promise<Host> {
  const host = await startHost({ ...TEST_SETTINGS, ...options, agents });
  onTestFinished(() => host.close());
  return host;
}

/** An agent that says "before", waits for the test, and says "after". */
export function pausing() {
  let proceed = () => {};
  const released = new Promise<void>((resolve) => {
    proceed = resolve;
  });
  const agent: Agent = async function* () {
    yield "before";
    await released;
    yield "after";
  };
  return { agent, proceed };
}
