// Calls an agent with fetch, grpc-js and protobufjs, so that what it sees owes nothing to Parley's bindings.
import { Client, credentials, Metadata } from "@grpc/grpc-js";
import type { Binding } from "../../support/peer-basics.ts";
import { loadWireSchema } from "../../support/wire-schema.ts";

type Method = "SendMessage" | "GetTask" | "GetExtendedAgentCard";

/** `code` is the binding's own for an error, and `text` all that the error says. */
interface Outcome {
  readonly result?: ReturnType<typeof JSON.parse>;
  readonly code?: number;
  readonly text?: string;
}

export type PlainCall = Awaited<ReturnType<typeof plainCaller>>;

const root = loadWireSchema();
const RESPONSES = { SendMessage: "SendMessageResponse", GetTask: "Task", GetExtendedAgentCard: "AgentCard" };

function overGrpc(address: string, method: Method, request: object, version: string): Promise<Outcome> {
  const [input, output] = [root.lookupType(`${method}Request`), root.lookupType(RESPONSES[method])];
  const client = new Client(address, credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  return new Promise<Outcome>((resolve) => {
    client.makeUnaryRequest(
      `/lf.a2a.v1.A2AService/${method}`,
      (value: object) => Buffer.from(input.encode(input.fromObject(value)).finish()),
      (bytes) => output.toObject(output.decode(bytes)),
      request,
      Metadata.fromHttp2Headers({ "a2a-version": version }),
      (error, result) =>
        resolve(
          error
            ? { code: error.code, text: String(error.metadata.get("grpc-status-details-bin")) }
            : { result },
        ),
    );
  }).finally(() => client.close());
}

async function overHttp(url: string, body: object | undefined, version: string): Promise<Outcome> {
  const headers = { "content-type": "application/json", "a2a-version": version };
  const response = await fetch(url, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  const text = await response.text();
  const json = text.startsWith("{") ? JSON.parse(text) : {};
  return json.error || !response.ok
    ? { code: json.error?.code ?? response.status, text }
    : { result: json.result ?? json };
}

export async function plainCaller(base: string) {
  const { supportedInterfaces } = await (await fetch(`${base}/.well-known/agent-card.json`)).json();
  return (
    binding: Binding,
    method: Method,
    params: Record<string, unknown>,
    version = "1.0",
  ): Promise<Outcome> => {
    const { url } = supportedInterfaces.find(({ protocolBinding }) => protocolBinding === binding);
    if (binding === "GRPC") return overGrpc(url, method, params, version);
    if (binding === "JSONRPC") return overHttp(url, { jsonrpc: "2.0", id: 1, method, params }, version);
    if (method === "SendMessage") return overHttp(`${url}/message:send`, params, version);
    return overHttp(
      method === "GetTask" ? `${url}/tasks/${params.id}` : `${url}/extendedAgentCard`,
      undefined,
      version,
    );
  };
}
