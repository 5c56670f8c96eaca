// Sends every case of a Part corpus through a gateway in front of the demo agent, over each binding.
// URL Parts are passed and never fetched. Usage: tsx scripts/part-corpus.ts <folder or parts.jsonl>
import { randomUUID } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { Client, credentials, Metadata, type ServiceError } from "@grpc/grpc-js";
import { demoAgent, demoCard } from "../src/demo-agent.ts";
import { startGateway } from "../src/gateway/gateway.ts";
import { toJson } from "../src/protocol/codec/json-writer.ts";
import { fromProtobuf } from "../src/protocol/codec/protobuf-reader.ts";
import { SendMessageResponse } from "../src/protocol/generated/a2a-schema.ts";
import { REQUEST_LIMITS } from "../src/protocol/limits.ts";
import { serve } from "../src/server/serve.ts";
import { protobufRequest } from "./part-corpus-protobuf.ts";

interface Case {
  readonly id: string;
  readonly expect: "accept" | "reject";
  readonly rule?: string;
  /** JSON text, since some cases would not survive parsing. */
  readonly parts: string;
  readonly filename?: string;
}

type Fields = Record<string, unknown>;

interface Reply {
  readonly task?: { readonly artifacts?: readonly { readonly parts: Fields[] }[] };
  readonly error?: unknown;
}

const [source] = process.argv.slice(2);
if (source === undefined) {
  console.error("Usage: tsx scripts/part-corpus.ts <folder or parts.jsonl>");
  process.exit(2);
}
const cases: Case[] = readFileSync(
  statSync(source).isDirectory() ? join(source, "parts.jsonl") : source,
  "utf8",
)
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

const settings = { port: 0, store: "memory", logLevel: "silent" } as const;
const parts = { urls: "pass" } as const;
const demo = await serve({ ...settings, parts, card: demoCard, agent: demoAgent });
const gateway = await startGateway({ ...settings, agents: { demo: { url: demo.url, path: "/", parts } } });
const grpc = new Client(`127.0.0.1:${gateway.port}`, credentials.createInsecure(), {
  "grpc.enable_http_proxy": 0,
});

function requestText(partsText: string): string {
  return `{"message":{"messageId":"${randomUUID()}","role":"ROLE_USER","parts":${partsText}}}`;
}

async function post(path: string, body: string): Promise<Reply> {
  const headers = { "content-type": "application/json", "a2a-version": "1.0" };
  const reply = (await (
    await fetch(new URL(path, gateway.url), { method: "POST", headers, body })
  ).json()) as Fields;
  return reply.result ?? reply;
}

function overGrpc(partsText: string): Promise<Reply> | undefined {
  const request = protobufRequest(partsText);
  if (request === undefined) return undefined;
  const metadata = new Metadata();
  metadata.set("a2a-version", "1.0");
  const asIs = (bytes: Uint8Array): Buffer => Buffer.from(bytes);
  return new Promise((resolve) => {
    const done = (error: ServiceError | null, reply: Buffer = Buffer.alloc(0)): void => {
      if (error) resolve({ error: `${error.details} ${error.metadata.get("grpc-status-details-bin")}` });
      else resolve(toJson(SendMessageResponse, fromProtobuf(SendMessageResponse, reply, REQUEST_LIMITS)));
    };
    grpc.makeUnaryRequest("/lf.a2a.v1.A2AService/SendMessage", asIs, asIs, request, metadata, done);
  });
}

const BINDINGS: Record<string, (partsText: string) => Promise<Reply> | undefined> = {
  "JSON-RPC": (text) =>
    post("/jsonrpc", `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":${requestText(text)}}`),
  REST: (text) => post("/rest/message:send", requestText(text)),
  gRPC: overGrpc,
};

/** What must arrive unchanged. */
function essenceOf({ text, raw, url, data, metadata, mediaType, media_type }: Fields): unknown[] {
  const bytes = typeof raw === "string" ? Buffer.from(raw, "base64") : undefined;
  const isEmpty = metadata == null || Object.keys(metadata).length === 0;
  return [
    text ?? bytes ?? url ?? { data },
    isEmpty ? undefined : metadata,
    mediaType || media_type || undefined,
  ];
}

/** Says what is wrong with a reply, if anything is. */
function faultIn({ task, error }: Reply, sample: Case): string | undefined {
  if (sample.expect === "reject") {
    const rule = /part\.[a-z0-9_]+/.exec(JSON.stringify(error ?? ""))?.[0];
    return rule === sample.rule
      ? undefined
      : `expected ${sample.rule}, got ${rule ?? JSON.stringify(error ?? "a task")}`;
  }
  const echoed = task?.artifacts?.[0]?.parts;
  if (echoed === undefined) return `no echo: ${JSON.stringify(error ?? task).slice(0, 300)}`;
  if (!isDeepStrictEqual(echoed.map(essenceOf), JSON.parse(sample.parts).map(essenceOf)))
    return "the content changed";
  return sample.filename === undefined || echoed[0]?.filename === sample.filename
    ? undefined
    : "wrong filename";
}

let wrong = 0;
for (const [binding, send] of Object.entries(BINDINGS)) {
  let sent = 0;
  let right = 0;
  for (const sample of cases) {
    const reply = await send(sample.parts);
    if (reply === undefined) continue;
    sent++;
    const fault = faultIn(reply, sample);
    if (fault) console.log(`${binding} ${sample.id}: ${fault}`);
    else right++;
  }
  wrong += sent - right;
  console.log(`${binding}: ${right} of ${sent} as expected; ${cases.length - sent} cannot be expressed.`);
}
grpc.close();
await gateway.close();
await demo.close();
process.exitCode = wrong > 0 ? 1 : 0;
