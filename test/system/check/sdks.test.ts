// `parley check` against the official SDKs. Each finding is confirmed with fetch and grpc-js, and none of Parley.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import { AgentCard, Message } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, restHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import { A2AService, grpcService } from "@a2a-js/sdk/server/grpc";
import { Server as GrpcServer, ServerCredentials, status } from "@grpc/grpc-js";
import express from "express";
import { expect, onTestFinished, test, vi } from "vitest";
import { checkAgent } from "../../../src/check/check.ts";
import { findingsIn, rowOf, statusesOf } from "../../check/support.ts";
import { BINDINGS, type Binding, PEER_CARD, type RunningAgent } from "../../support/peer-basics.ts";
import { installed, python, startServer } from "../../support/programs.ts";
import { startSdkAgent } from "../../support/sdk-agent.ts";
import { type PlainCall, plainCaller } from "./plain-caller.ts";

const HTTP = ["JSONRPC", "HTTP+JSON"] as const;

/** A finding, the bindings that it is on, and a way to see it for oneself. */
type Confirmation = [
  finding: string,
  on: readonly Binding[],
  confirm: (call: PlainCall, binding: Binding) => Promise<void>,
];

const saying = (members: object) => ({
  message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: "Hello" }], ...members },
});

const takes =
  (members: object): Confirmation[2] =>
  async (call, binding) => {
    expect((await call(binding, "SendMessage", saying(members))).result).toHaveProperty("task.id");
  };

/** A task that was sent an empty list over JSON. */
async function taskWithEmptyList(call: PlainCall, binding: Binding) {
  return (await call(binding, "SendMessage", saying({ metadata: { list: [] } }))).result.task;
}

/** The JS SDK as its documentation mounts it, with no body parser of our own in front. */
async function startDefaultSdkAgent(): Promise<RunningAgent> {
  const app = express();
  const http = app.listen(0, "127.0.0.1");
  await once(http, "listening");
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
  const grpc = new GrpcServer();
  const port = await promisify(grpc.bindAsync.bind(grpc))("127.0.0.1:0", ServerCredentials.createInsecure());
  const supportedInterfaces = [`${url}/jsonrpc`, `${url}/rest`, `127.0.0.1:${port}`].map((address, at) => ({
    url: address,
    protocolBinding: BINDINGS[at],
    protocolVersion: "1.0",
  }));
  const card = AgentCard.fromJSON({ ...PEER_CARD, supportedInterfaces });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
    async execute(_, bus) {
      bus.publish(AgentEvent.message(Message.fromJSON(saying({ role: "ROLE_AGENT" }).message)));
    },
    async cancelTask() {},
  });
  const served = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/jsonrpc", jsonRpcHandler(served)).use("/rest", restHandler(served));
  grpc.addService(A2AService, grpcService(served));
  return {
    url,
    async close() {
      grpc.forceShutdown();
      http.close().closeAllConnections();
    },
  };
}

const SDKS: [name: string, start: () => Promise<RunningAgent>, findings: Confirmation[]][] = [
  [
    "JavaScript",
    startSdkAgent,
    [
      ["warning invalid.role", BINDINGS, takes({ role: "ROLE_UNSPECIFIED" })],
      ["warning invalid.no-parts", BINDINGS, takes({ parts: [] })],
      ["warning invalid.empty-part", BINDINGS, takes({ parts: [{}] })],
      ["warning invalid.two-contents", HTTP, takes({ parts: [{ text: "Hello", data: {} }] })],
      ["warning invalid.base64", HTTP, takes({ parts: [{ raw: "not*base64!" }] })],
    ],
  ],
  [
    "Python",
    () => startServer([python("sdk"), "test/peers/python/agent.py", ...BINDINGS]),
    [
      [
        "failed access.version",
        ["GRPC"],
        async (call, binding) => {
          expect((await call(binding, "SendMessage", saying({}), "99.0")).result).toHaveProperty("task.id");
          expect((await call("JSONRPC", "SendMessage", saying({}), "99.0")).code).toBe(-32009);
        },
      ],
      [
        "warning message.empty-text",
        BINDINGS,
        async (call, binding) => {
          const { code } = await call(
            binding,
            "SendMessage",
            saying({ parts: [{ text: "Hello" }, { text: "" }] }),
          );
          expect(code).toBe({ JSONRPC: -32603, "HTTP+JSON": 500, GRPC: status.UNKNOWN }[binding]);
        },
      ],
      ["warning invalid.empty-part", BINDINGS, takes({ parts: [{}] })],
    ],
  ],
  [
    "Go",
    () => startServer([installed("go/peer"), "agent", ...BINDINGS]),
    [
      [
        "failed message.empty-kept",
        HTTP,
        async (call, binding) => {
          const { id } = await taskWithEmptyList(call, binding);
          expect((await call("JSONRPC", "GetTask", { id })).result.history[0].metadata).toEqual({
            list: null,
          });
        },
      ],
      [
        "failed task.same",
        ["GRPC"],
        async (call, binding) => {
          const { id } = await taskWithEmptyList(call, "JSONRPC");
          const { result } = await call(binding, "GetTask", { id });
          expect(result.history[0].metadata.fields.list).toEqual({ listValue: {} });
        },
      ],
      [
        "failed capability.extended-card",
        BINDINGS,
        async (call, binding) => {
          const { text } = await call(binding, "GetExtendedAgentCard", {});
          expect(text).toContain("EXTENDED_AGENT_CARD_NOT_CONFIGURED");
        },
      ],
    ],
  ],
];

async function check(start: () => Promise<RunningAgent>) {
  // The JS SDK prints each error that it answers with.
  vi.spyOn(console, "error").mockImplementation(() => {});
  const agent = await start();
  onTestFinished(agent.close);
  return { report: await checkAgent(agent.url, { slowText: "wait" }), call: await plainCaller(agent.url) };
}

test.for(SDKS)("every finding about the %s SDK is true", async ([, start, findings]) => {
  const { report, call } = await check(start);
  const expected = findings.flatMap(([finding, on]) => on.map((binding) => `${finding} on ${binding} 1.0`));
  expect(findingsIn(report).sort()).toEqual(expected.sort());
  for (const [, on, confirm] of findings) for (const binding of on) await confirm(call, binding);

  for (const id of ["message.file-kept", "stream.stored", "stream.resubscribe", "cancel.running"])
    expect(statusesOf(report, id), id).toEqual(["passed"]);
  expect(report.leftRunning).toEqual([]);
});

test("the JS SDK's default set-up takes a 200 KB file over gRPC, and refuses it over HTTP", async () => {
  const { report, call } = await check(startDefaultSdkAgent);
  const refused = { status: "failed", message: expect.stringMatching(/413.*passes on GRPC 1\.0/) };
  expect(rowOf(report, "message.file")).toEqual({
    "JSONRPC 1.0": refused,
    "HTTP+JSON 1.0": refused,
    "GRPC 1.0": { status: "passed" },
  });

  const parts = [{ raw: Buffer.alloc(200 * 1024).toString("base64") }];
  expect((await call("GRPC", "SendMessage", saying({ parts }))).result).toHaveProperty("message");
  for (const binding of HTTP) expect((await call(binding, "SendMessage", saying({ parts }))).code).toBe(413);
});
