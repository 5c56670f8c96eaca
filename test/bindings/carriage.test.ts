// Whatever goes into one half of a binding comes out of the other unchanged.
import { randomBytes } from "node:crypto";
import { createServer } from "node:net";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { isAnswer } from "../../src/bindings/failures.ts";
import { A2AError, ERROR_CODES } from "../../src/protocol/errors.ts";
import { MiB, REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import * as arbitrary from "../support/arbitraries.ts";
import { eventually } from "./support/eventually.ts";
import { listening, MESSAGE, startScripted, TASK } from "./support/scripted.ts";
import { dial, failureOf, WIRES } from "./support/wires.ts";

const ID = "a/b c:cancel?é#%";
const WEBHOOK = {
  taskId: ID,
  id: "w/1",
  url: "https://hooks.example/1",
  token: "t",
  authentication: { scheme: "Bearer", credentials: "c" },
};
const SEND = {
  message: { ...MESSAGE, taskId: ID, contextId: "c1", extensions: ["urn:x"], metadata: { a: [1, null] } },
  configuration: {
    acceptedOutputModes: ["text/plain"],
    historyLength: 2,
    returnImmediately: true,
    taskPushNotificationConfig: { url: WEBHOOK.url },
  },
  metadata: { b: "" },
};
const CANCELED = {
  ...TASK,
  status: { state: "TASK_STATE_CANCELED", timestamp: "2027-01-02T03:04:05.123456Z" },
};

const CASES = [
  ["sendMessage", SEND, { task: TASK }],
  ["sendMessage", SEND, { message: MESSAGE }],
  ["getTask", { id: ID, historyLength: 3 }, { ...TASK, history: [MESSAGE] }],
  ["cancelTask", { id: ID }, CANCELED],
  ["createTaskPushNotificationConfig", WEBHOOK, WEBHOOK],
  ["getTaskPushNotificationConfig", { taskId: ID, id: "w/1" }, WEBHOOK],
  ["listTaskPushNotificationConfigs", { taskId: ID }, { configs: [WEBHOOK] }],
  ["listTaskPushNotificationConfigs", { taskId: ID }, {}],
  ["deleteTaskPushNotificationConfig", { taskId: ID, id: "w/1" }, {}],
];

const CURRENT_CASES = [
  ...CASES.flatMap(([operation, request, result]) =>
    ["tasks", "v1", "a/b"].map((tenant) => [operation, { ...request, tenant }, result]),
  ),
  ["getTask", { id: "tasks", historyLength: 0 }, TASK],
  ["cancelTask", { id: ID, metadata: { why: "late" } }, CANCELED],
  [
    "listTasks",
    {
      contextId: "a&b=c",
      status: "TASK_STATE_WORKING",
      pageSize: 7,
      pageToken: "+/=",
      historyLength: 0,
      statusTimestampAfter: "2027-01-01T00:00:00.000Z",
      includeArtifacts: false,
    },
    { tasks: [], nextPageToken: "", pageSize: 0, totalSize: 0 },
  ],
];

function factsOf({ reason, message, rule, field, hint, retryAfterMs, metadata }) {
  return { reason, message, rule, field, hint, retryAfterMs, metadata };
}

/** 0.3 leaves out the media type that a Part implies, and has no empty metadata beside its own marks. */
function meaningOf(parts) {
  return parts.map(({ metadata = {}, ...part }) => ({ ...part, metadata }));
}

describe.each(WIRES)("$binding $version", (wire) => {
  it("carries the request and result of every unary operation", async () => {
    let result = {};
    const { url, calls } = await startScripted(() => result);
    const invoke = dial(wire, url);
    for (const [operation, request, expected] of wire.version === "1.0"
      ? [...CASES, ...CURRENT_CASES]
      : CASES) {
      result = expected;
      expect(await invoke(operation, request)).toEqual(expected);
      expect(calls.at(-1)).toEqual({
        operation,
        request,
        call: expect.objectContaining({ binding: wire.binding, version: wire.version }),
      });
    }
  });

  it("carries an extended card", async () => {
    const securityRequirements = [{ schemes: { key: { list: ["read"] } } }];
    const card = {
      name: "Agent",
      description: "Does things",
      version: "2",
      supportedInterfaces: [
        { url: "https://agent.example/a", protocolBinding: "JSONRPC", protocolVersion: wire.version },
      ],
      capabilities: { streaming: true, extendedAgentCard: true },
      securitySchemes: { key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } } },
      securityRequirements,
      defaultInputModes: ["text/plain"],
      defaultOutputModes: ["text/plain"],
      skills: [{ id: "s", name: "S", description: "A skill", tags: ["t"], securityRequirements }],
      iconUrl: "https://agent.example/icon.png",
    };
    const { url } = await startScripted(() => card);
    expect(await dial(wire, url)("getExtendedAgentCard", {})).toEqual({
      ...card,
      supportedInterfaces: [
        { ...card.supportedInterfaces[0], protocolVersion: expect.stringContaining(wire.version) },
      ],
    });
  });

  it("carries any Parts there and back", async () => {
    const { url } = await startScripted(({ message }) => ({ message }));
    const invoke = dial(wire, url);
    await fc.assert(
      fc.asyncProperty(arbitrary.message, async (sent) => {
        const { message } = await invoke("sendMessage", { message: sent });
        expect({ ...message, parts: meaningOf(message.parts) }).toEqual({
          ...sent,
          parts: meaningOf(sent.parts),
        });
      }),
      { numRuns: 40 },
    );
  });

  it("carries a 5 MiB file both ways", async () => {
    const { url, calls } = await startScripted(({ message }) => ({ message }));
    const raw = randomBytes(5 * MiB);
    const { message } = await dial(wire, url)("sendMessage", { message: { ...MESSAGE, parts: [{ raw }] } });
    expect(raw.equals(message.parts[0].raw)).toBe(true);
    expect(calls[0].call.bytes).toBeGreaterThan(5 * MiB);
  });

  it("carries every error with all its details", async () => {
    let error = null;
    const { url } = await startScripted(() => Promise.reject(error));
    const invoke = dial(wire, url);
    for (const reason of Object.keys(ERROR_CODES)) {
      const details = {
        rule: "part.oneof",
        field: "message.parts[2]",
        hint: "Do «this»",
        retryAfterMs: 1500,
        metadata: { taskId: "t1" },
      };
      for (error of [new A2AError(reason, "100% wrong\n✗", details), new A2AError(reason, "Plain")]) {
        expect(factsOf(await failureOf(invoke("getTask", { id: "t1" })))).toEqual(factsOf(error));
      }
    }
  });

  it("clips an oversized error but keeps its rule and error id", async () => {
    const long = "é".repeat(20_000);
    const metadata = Object.fromEntries(Array.from({ length: 50 }, (_, index) => [`key${index}`, long]));
    const { url } = await startScripted(() =>
      Promise.reject(
        new A2AError("INVALID_PARAMS", long, { rule: "r", hint: long, metadata, cause: "logged" }),
      ),
    );
    const error = await failureOf(dial(wire, url)("getTask", { id: "t1" }));
    expect(error).toMatchObject({
      message: "é".repeat(512),
      rule: "r",
      metadata: { errorId: expect.any(String) },
    });
  });

  it("hides an unexpected failure", async () => {
    const { url } = await startScripted(() => Promise.reject(new Error("/etc/secret")));
    const error = await failureOf(dial(wire, url)("getTask", { id: "t1" }));
    expect(error.reason).toBe("INTERNAL");
    expect(JSON.stringify(factsOf(error))).not.toContain("secret");
    expect(isAnswer(error)).toBe(true);
  });

  it("carries service parameters both ways, also on a refusal", async () => {
    const { url, calls } = await startScripted(({ id }, call) => {
      Object.assign(call.replyParameters, {
        "a2a-extensions": "urn:a",
        "www-authenticate": "Bearer",
        "a2a-note": "é\r\nx: y",
      });
      if (id === "refused") throw new A2AError("UNAUTHENTICATED", "Who?");
      return TASK;
    });
    const invoke = dial(wire, url);
    const parameters = {
      "a2a-extensions": "urn:a, urn:b",
      authorization: "Bearer x",
      cookie: "k=v",
      traceparent: "00-1-2-01",
    };
    for (const id of ["t1", "refused"]) {
      const replyParameters = {};
      await Promise.allSettled([invoke("getTask", { id }, { parameters, replyParameters })]);
      expect(calls.at(-1).call.parameters).toMatchObject({ ...parameters, "a2a-version": wire.version });
      expect(replyParameters).toEqual({
        "a2a-extensions": "urn:a",
        "www-authenticate": "Bearer",
        "a2a-note": "%C3%A9%0D%0Ax: y",
      });
    }
  });

  it("does not send a call whose parameters it cannot carry", async () => {
    const { url, calls } = await startScripted(() => TASK);
    const invoke = dial(wire, url);
    for (const parameters of [{ authorization: "a\r\nb: c" }, { "a b": "c" }]) {
      expect(await failureOf(invoke("getTask", { id: "t1" }, { parameters }))).toMatchObject({
        reason: "INVALID_PARAMS",
        unsent: true,
      });
    }
    expect(calls).toEqual([]);
  });

  it("refuses a request past the limit, and serves the next", async () => {
    const { url, calls } = await startScripted(() => TASK, { limits: { ...REQUEST_LIMITS, bytes: 1000 } });
    const invoke = dial(wire, url);
    const error = await failureOf(
      invoke("sendMessage", { message: { ...MESSAGE, parts: [{ text: "x".repeat(4 * MiB) }] } }),
    );
    expect(error).toMatchObject({ reason: "REQUEST_TOO_LARGE", rule: "request.size" });
    expect(calls).toEqual([]);
    expect(await invoke("getTask", { id: "t1" })).toEqual(TASK);
  });

  it("refuses a reply past the limit", async () => {
    const { url } = await startScripted(() => ({ ...TASK, metadata: { big: "x".repeat(200_000) } }));
    const invoke = dial(wire, url, { limits: { ...REQUEST_LIMITS, bytes: 1000 } });
    expect(await failureOf(invoke("getTask", { id: "t1" }))).toMatchObject({
      reason: "INVALID_AGENT_RESPONSE",
      rule: "reply.size",
    });
  });

  it("marks a call unsent only if it never left", async () => {
    const server = createServer();
    const deadUrl = await listening(server);
    server.close();
    expect(await failureOf(dial(wire, deadUrl)("getTask", { id: "t1" }))).toMatchObject({
      reason: "UNAVAILABLE",
      unsent: true,
    });

    const { url, calls } = await startScripted(() => new Promise(() => {}));
    const invoke = dial(wire, url);
    expect(await failureOf(invoke("getTask", { id: "t1" }, { signal: AbortSignal.abort() }))).toMatchObject({
      reason: "CANCELED",
      unsent: true,
    });
    const controller = new AbortController();
    const failure = failureOf(invoke("getTask", { id: "t1" }, { signal: controller.signal }));
    await eventually(() => calls.length).toBe(1);
    controller.abort(new DOMException("", "TimeoutError"));
    expect(await failure).toMatchObject({ reason: "DEADLINE_EXCEEDED" });
    expect([(await failure).unsent, isAnswer(await failure)]).toEqual([undefined, false]);
    await eventually(() => calls[0].call.signal.aborted).toBe(true);
  });

  it("ends its calls when it is closed", async () => {
    const { url, calls } = await startScripted(() => new Promise(() => {}));
    const invoke = dial(wire, url);
    const failure = failureOf(invoke("getTask", { id: "t1" }));
    await eventually(() => calls.length).toBe(1);
    await invoke.close();
    expect((await failure).reason).toBe("CANCELED");
    expect(await failureOf(invoke("getTask", { id: "t1" }))).toMatchObject({ unsent: true });
  });

  it("shows its messages to a debugger, without credentials", async () => {
    const { url } = await startScripted(() => TASK);
    const shown = [];
    const invoke = dial(wire, url, { onWire: (...entry) => shown.push(entry) });
    await invoke("getTask", { id: "t1" }, { parameters: { authorization: "Bearer hunter2" } });
    expect(shown).toEqual([
      ["sent", expect.stringContaining("t1")],
      ["received", expect.stringContaining("c1")],
    ]);
    expect(shown.join()).not.toContain("hunter2");
  });
});
