// The least that a Node server can do: decode, build the echo, encode. No checks and no task lifecycle.
// With the argument `sqlite` it also stores each task, in group commits that are not synced.
import { randomUUID } from "node:crypto";
import type { ServerResponse } from "node:http";
import { createServer as createHttp2Server } from "node:http2";
import { DatabaseSync } from "@photostructure/sqlite";
import { frame, SendMessageRequest, SendMessageResponse, unframe } from "../grpc-wire.ts";
import { listen, onBody, sendJson, serveBare } from "./bare-server.ts";

interface Message {
  parts: unknown[];
  metadata?: { chunks?: number };
}

type Keep = (task: { id: string }, done: () => void) => void;

function echoTask(message: Message, timestamp: unknown): { id: string } & Record<string, unknown> {
  return {
    id: randomUUID(),
    contextId: randomUUID(),
    status: { state: "TASK_STATE_COMPLETED", timestamp },
    artifacts: [{ artifactId: randomUUID(), parts: message.parts }],
    history: [message],
  };
}

function streamEcho(response: ServerResponse, id: unknown, message: Message): void {
  const ids = { taskId: randomUUID(), contextId: randomUUID() };
  const artifact = { artifactId: randomUUID(), parts: message.parts };
  const statusOf = (state: string): object => ({ state, timestamp: new Date().toISOString() });
  const chunks = message.metadata?.chunks ?? 1;
  const task = { id: ids.taskId, contextId: ids.contextId, status: statusOf("TASK_STATE_SUBMITTED") };
  const events = [
    { task: { ...task, history: [message] } },
    { statusUpdate: { ...ids, status: statusOf("TASK_STATE_WORKING") } },
    ...Array.from({ length: chunks }, (_, index) => ({
      artifactUpdate: { ...ids, artifact, append: index > 0, lastChunk: index === chunks - 1 },
    })),
    { statusUpdate: { ...ids, status: statusOf("TASK_STATE_COMPLETED") } },
  ];
  response.setHeader("content-type", "text/event-stream");
  response.end(
    events.map((result) => `data: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`).join(""),
  );
}

function keepInSqlite(): Keep {
  const database = new DatabaseSync("floor.db");
  database.exec(
    "pragma journal_mode = wal; pragma synchronous = off; create table tasks (id primary key, task)",
  );
  const insert = database.prepare("insert into tasks values (?, ?)");
  const waiting: (() => void)[] = [];
  const commit = (): void => {
    database.exec("commit");
    for (const done of waiting.splice(0)) done();
  };
  return (task, done) => {
    if (waiting.push(done) === 1) {
      database.exec("begin");
      setImmediate(commit);
    }
    insert.run(task.id, JSON.stringify(task));
  };
}

const keep: Keep = process.argv[2] === "sqlite" ? keepInSqlite() : (_task, done) => done();

const grpcAddress = await listen(
  createHttp2Server().on("stream", (stream) => {
    onBody(stream, (body) => {
      const { message } = unframe(SendMessageRequest, body);
      const task = echoTask(message as Message, { seconds: Math.floor(Date.now() / 1000) });
      stream.respond({ "content-type": "application/grpc" }, { waitForTrailers: true });
      stream.on("wantTrailers", () => stream.sendTrailers({ "grpc-status": "0" }));
      stream.end(frame(SendMessageResponse, { task }));
    });
  }),
);

await serveBare(
  (url) => ({ JSONRPC: `${url}/jsonrpc`, "HTTP+JSON": `${url}/rest`, GRPC: grpcAddress }),
  (request, body, response) => {
    const { id, method, params, message = params.message } = JSON.parse(body.toString());
    if (method === "SendStreamingMessage") {
      streamEcho(response, id, message);
    } else if (method === "GetTask") {
      // A gateway asks for a task that does not exist, to learn whether its upstream is up.
      sendJson(response, { jsonrpc: "2.0", id, error: { code: -32001, message: "Task not found" } });
    } else {
      const task = echoTask(message, new Date().toISOString());
      const reply = request.url === "/jsonrpc" ? { jsonrpc: "2.0", id, result: { task } } : { task };
      keep(task, () => sendJson(response, reply));
    }
  },
);
