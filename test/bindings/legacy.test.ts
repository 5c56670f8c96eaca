// A2A 0.3 and 0.2 as they are written on the wire.
import { describe, expect, it } from "vitest";
import { toHybridCard, toLegacyCard } from "../../src/bindings/legacy/card.ts";
import { legacyPushBody } from "../../src/bindings/legacy/push-body.ts";
import { readCard } from "../../src/negotiation/card/read.ts";
import {
  chunk,
  MESSAGE,
  post,
  replyWith,
  rpc,
  startHttpPeer,
  startScripted,
  statusUpdate,
  streamOf,
  TASK,
} from "./support/scripted.ts";
import { dial, eventsOf, failureOf, WIRES, wire } from "./support/wires.ts";

const withParts = (...parts) => ({ message: { kind: "message", messageId: "m1", role: "user", parts } });
const echo = ({ message }) => ({ message });

describe("JSON-RPC", () => {
  it.each([
    [{ kind: "text", text: "" }, { text: "" }],
    [
      { kind: "file", file: { bytes: "aGk=", mimeType: "text/plain", name: "a" }, metadata: { a: 1 } },
      { raw: Buffer.from("hi"), mediaType: "text/plain", filename: "a", metadata: { a: 1 } },
    ],
    [{ kind: "file", file: { uri: "https://a.example" } }, { url: "https://a.example" }],
    [{ kind: "data", data: { value: 1 } }, { data: { value: 1 } }],
    [{ kind: "data", data: { value: null }, metadata: { data_part_compat: true } }, { data: null }],
    [
      { kind: "text", text: "#", metadata: { "urn:parley:part": { mediaType: "text/markdown" } } },
      { text: "#", mediaType: "text/markdown" },
    ],
  ])("reads and writes the Part %j", async (legacy, current) => {
    const { url, calls } = await startScripted(echo);
    expect((await rpc(url, "message/send", withParts(legacy))).result).toEqual(withParts(legacy).message);
    expect(calls[0].request).toEqual({ message: { ...MESSAGE, parts: [current] } });
  });

  it.each([
    [{ kind: "text", text: "a", data: {} }, "part.oneof"],
    [{ kind: "text", data: {} }, "part.oneof"],
    [{ kind: "file", file: { bytes: "aGk=", uri: "https://a.example" } }, "part.oneof"],
    [{ kind: "file", file: {} }, "part.oneof"],
    [{ kind: "file", file: { bytes: "not base64!" } }, "part.base64"],
    [{ kind: "text", text: 5 }, "part.type"],
    ["text", "part.type"],
  ])("refuses the Part %j by the rule %s", async (part, rule) => {
    const { url } = await startScripted(echo);
    const { error } = await rpc(url, "message/send", withParts({ kind: "text", text: "fine" }, part));
    expect(error.data).toMatchObject([
      { metadata: { rule } },
      { fieldViolations: [{ field: "message.parts[1]" }] },
    ]);
  });

  it("waits unless blocking is false", async () => {
    const { url, calls } = await startScripted(echo);
    for (const configuration of [undefined, {}, { blocking: true }, { blocking: false }]) {
      await rpc(url, "message/send", { ...withParts({ text: "a" }), configuration });
    }
    expect(calls.map(({ request }) => request.configuration?.returnImmediately)).toEqual([
      undefined,
      undefined,
      undefined,
      true,
    ]);
  });

  it("reaches a 0.2 agent, always saying whether to block", async () => {
    const sent = [];
    const result = {
      id: "t1",
      status: { state: "input-required", timestamp: "2027-01-02 03:04:05.123456", message: null },
      artifacts: [{ artifactId: "a", parts: [{ type: "text", text: "hi", metadata: null }] }],
    };
    const url = await startHttpPeer((response, { headers }, body) => {
      sent.push(JSON.parse(body).params.configuration, headers["x-a2a-extensions"]);
      replyWith(200, { jsonrpc: "2.0", id: 1, result }, { "x-a2a-extensions": "urn:a" })(response);
    });
    const call = { parameters: { "a2a-extensions": "urn:a" }, replyParameters: {} };
    expect((await dial(wire("JSONRPC", "0.3"), url)("sendMessage", { message: MESSAGE }, call)).task).toEqual(
      {
        id: "t1",
        status: { state: "TASK_STATE_INPUT_REQUIRED", timestamp: "2027-01-02T03:04:05.123456Z" },
        artifacts: [{ artifactId: "a", parts: [{ text: "hi" }] }],
      },
    );
    expect(sent).toEqual([{ acceptedOutputModes: [], blocking: true }, "urn:a"]);
    expect(call.replyParameters).toEqual({ "a2a-extensions": "urn:a" });
  });
});

describe("HTTP+JSON", () => {
  it("spells content, bytes and cancellation as protobuf JSON does", async () => {
    const message = {
      messageId: "m1",
      role: "ROLE_USER",
      content: [{ file: { fileWithBytes: "aGk=" } }, { data: { data: { a: 1 } } }],
    };
    const { url, calls } = await startScripted((request) => ({
      task: { id: "t1", status: { state: "TASK_STATE_CANCELED", message: request.message } },
    }));
    const response = await post(`${url}/rest/v1/message:send`, { request: message });
    expect(await response.json()).toEqual({
      task: { id: "t1", status: { state: "TASK_STATE_CANCELLED", message } },
    });
    expect(calls[0].request.message.parts).toEqual([{ raw: Buffer.from("hi") }, { data: { a: 1 } }]);
  });

  it.each([
    ['{"text":"a","data":{}}', "part.oneof"],
    ['{"file":{"fileWithBytes":"!"}}', "part.base64"],
    ['{"data":{"data":{"n":9007199254740993}}}', "part.number_range"],
    ['{"data":{"data":{"n":1,"n":2}}}', "part.duplicate_key"],
  ])("refuses the Part %s by the rule %s", async (part, rule) => {
    const { url } = await startScripted(echo);
    const response = await post(
      `${url}/rest/v1/message:send`,
      `{"message":{"messageId":"m","role":1,"content":[${part}]}}`,
    );
    expect((await response.json()).data).toMatchObject([
      { metadata: { rule } },
      { fieldViolations: [{ field: "message.parts[0]" }] },
    ]);
  });

  it("takes a new webhook alone or inside its request", async () => {
    const { url, calls } = await startScripted((request) => request);
    const config = {
      name: "tasks/t1/pushNotificationConfigs/w",
      pushNotificationConfig: { id: "w", url: "https://a.example" },
    };
    for (const body of [config, { parent: "tasks/other", config }]) {
      expect(await (await post(`${url}/rest/v1/tasks/t1/pushNotificationConfigs`, body)).json()).toEqual(
        config,
      );
      expect(calls.at(-1).request).toEqual({ taskId: "t1", id: "w", url: "https://a.example" });
    }
  });
});

it.each([
  [
    "/jsonrpc",
    { jsonrpc: "2.0", id: 1, method: "tasks/resubscribe", params: { id: "t1" } },
    ({ result }) => result.final,
  ],
  ["/rest/v1/tasks/t1:subscribe", "", ({ statusUpdate: update }) => update && Boolean(update.final)],
])("%s marks the update that settles a task as final, and ends there", async (path, body, finalOf) => {
  for (const state of ["INPUT_REQUIRED", "AUTH_REQUIRED", "CANCELED", "COMPLETED"]) {
    const { url } = await startScripted(() =>
      streamOf({ task: TASK }, statusUpdate("WORKING"), statusUpdate(state), chunk("late")),
    );
    const frames = (await (await post(url + path, body)).text()).trim().split("\n\n");
    expect(frames.map((frame) => finalOf(JSON.parse(frame.slice("data: ".length))))).toEqual([
      undefined,
      false,
      true,
    ]);
  }
});

describe.each(WIRES.filter(({ version }) => version === "0.3"))("$binding", (legacy) => {
  const isProtobuf = legacy.binding !== "JSONRPC";

  it("refuses to send what 0.3 cannot carry", async () => {
    const { url, calls } = await startScripted(echo);
    const requests = [
      ["listTasks", {}],
      ["getTask", { id: "t1", tenant: "acme" }],
      [
        "sendMessage",
        { message: { ...MESSAGE, parts: [{ data: { value: 1 }, metadata: { data_part_compat: true } }] } },
      ],
      ...(isProtobuf
        ? [
            ["sendMessage", { message: { ...MESSAGE, referenceTaskIds: ["t0"] } }],
            ["cancelTask", { id: "t1", metadata: { a: 1 } }],
          ]
        : [["listTaskPushNotificationConfigs", { taskId: "t1", pageToken: "p" }]]),
    ];
    for (const request of requests) {
      expect(await failureOf(dial(legacy, url)(...request))).toMatchObject({
        reason: "UNSUPPORTED_OPERATION",
        rule: "version.cannot_carry",
        unsent: true,
      });
    }
    expect(calls).toEqual([]);
  });

  it("fails a stream at an event that 0.3 cannot carry, after the events before it", async () => {
    const message = { ...MESSAGE, parts: [{ text: "", metadata: { "urn:parley:part": 1 } }] };
    const { url } = await startScripted(async function* () {
      yield [{ event: { task: TASK } }, { event: { message } }];
    });
    const stream = await dial(legacy, url)("subscribeToTask", { id: "t1" });
    expect((await failureOf(eventsOf(stream))).rule).toBe("version.cannot_carry");
  });

  it("honours a history length of zero, which the agent cannot", async () => {
    const { url } = await startScripted(() => ({ ...TASK, history: [MESSAGE] }));
    expect(await dial(legacy, url)("getTask", { id: "t1", historyLength: 0 })).toEqual(TASK);
  });
});

describe.each(["HTTP+JSON", "GRPC"])("file bytes over %s", (binding) => {
  const request = { message: { ...MESSAGE, parts: [{ raw: Buffer.from("hi") }] } };

  it.each([
    ["raw", undefined, "node", "hi"],
    ["base64", undefined, "node", "aGk="],
    ["base64", "base64", "node", "hi"],
    ["base64", undefined, "grpc-python-asyncio/1.76.0 grpc-c/51.0.0", "hi"],
    ["base64", undefined, "python-httpx/0.28.1", "hi"],
    ["base64", undefined, "Go-http-client/1.1", "hi"],
    ["raw", "raw", "grpc-go/1.70", "hi"],
  ])("sent as %s to a server set to %s by %s arrive as %s", async (sent, expected, agent, arrives) => {
    const { url, calls } = await startScripted(echo, { legacyFileBytes: expected });
    const invoke = dial(wire(binding, "0.3"), url, { legacyFileBytes: sent });
    expect(await invoke("sendMessage", request, { parameters: { "user-agent": agent } })).toEqual(request);
    expect(String(calls[0].request.message.parts[0].raw)).toBe(arrives);
  });

  it("are not sent to an agent whose way with them is unknown", async () => {
    const { url, calls } = await startScripted(echo);
    const invoke = dial(wire(binding, "0.3"), url, { legacyFileBytes: undefined });
    expect(await failureOf(invoke("sendMessage", request))).toMatchObject({
      rule: "version.cannot_carry",
      hint: expect.stringContaining("legacyFileBytes"),
      unsent: true,
    });
    expect(calls).toEqual([]);
  });

  it("are taken from such an agent only if they have one reading", async () => {
    const answer = async (legacyFileBytes, text) => {
      const reply = { message: { ...MESSAGE, parts: [{ raw: Buffer.from(text) }] } };
      const { url } = await startScripted(() => reply, { legacyFileBytes });
      const invoke = dial(wire(binding, "0.3"), url, { legacyFileBytes: undefined });
      return String((await invoke("sendMessage", { message: MESSAGE })).message.parts[0].raw);
    };
    expect(await answer("raw", "hi!")).toBe("hi!");
    await expect(answer("base64", "hi!")).rejects.toThrow("Set legacyFileBytes");
  });
});

describe("cards", () => {
  const securityRequirements = [{ schemes: { key: {}, oauth: { list: ["read"] } } }];
  const at = (protocolBinding, protocolVersion, tenant) => ({
    url: `https://a.example/${protocolBinding}`,
    protocolBinding,
    protocolVersion,
    tenant,
  });
  const card = {
    name: "Agent",
    description: "Does things",
    version: "1",
    supportedInterfaces: [at("JSONRPC", "1.0"), at("GRPC", "0.3", "acme"), at("JSONRPC", "0.3")],
    capabilities: { streaming: true, extendedAgentCard: true },
    securitySchemes: {
      key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } },
      oauth: {
        oauth2SecurityScheme: {
          flows: { clientCredentials: { tokenUrl: "https://a.example/token", scopes: { read: "Read" } } },
        },
      },
    },
    securityRequirements,
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "s", name: "S", description: "A skill", tags: ["t"], securityRequirements }],
    signatures: [{ protected: "a", signature: "b" }],
  };
  const security = [{ key: [], oauth: ["read"] }];

  it("writes a 0.3 card with no 1.0 member, tenant or stale signature", () => {
    expect(toLegacyCard(card)).toEqual({
      name: "Agent",
      description: "Does things",
      version: "1",
      protocolVersion: "0.3.0",
      url: "https://a.example/JSONRPC",
      preferredTransport: "JSONRPC",
      additionalInterfaces: [{ url: "https://a.example/JSONRPC", transport: "JSONRPC" }],
      capabilities: { streaming: true },
      supportsAuthenticatedExtendedCard: true,
      securitySchemes: {
        key: { type: "apiKey", in: "header", name: "X-Key" },
        oauth: { type: "oauth2", ...card.securitySchemes.oauth.oauth2SecurityScheme },
      },
      security,
      defaultInputModes: ["text/plain"],
      defaultOutputModes: ["text/plain"],
      skills: [{ id: "s", name: "S", description: "A skill", tags: ["t"], security }],
    });
  });

  it("writes a hybrid card that is both", () => {
    expect(toHybridCard(card)).toMatchObject(toLegacyCard(card));
    expect(readCard(toHybridCard(card))).toMatchObject({
      shape: "hybrid",
      card: JSON.parse(JSON.stringify(card)),
    });
    expect(toHybridCard({ ...card, supportedInterfaces: [at("JSONRPC", "1.0")] })).not.toHaveProperty("url");
  });
});

it("gives a webhook the bare event", () => {
  expect(JSON.parse(legacyPushBody(statusUpdate("FAILED")))).toEqual({
    kind: "status-update",
    taskId: "t1",
    contextId: "c1",
    status: { state: "failed" },
    final: true,
  });
});
