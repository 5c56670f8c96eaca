import { randomUUID } from "node:crypto";
import { describe, expect, it, onTestFinished } from "vitest";
import { isUniqueId } from "../../src/protocol/parameters.ts";
import { generateApiKey, hashApiKey } from "../../src/server/access/api-keys.ts";
import { clientOf, textsOf } from "../client/helpers.ts";
import { BINDINGS } from "../support/peer-basics.ts";
import {
  chunkEvent,
  type Exchange,
  startScriptedAgent,
  statusEvent,
  taskIn,
} from "../support/scripted-agent.ts";
import { startSdkAgent } from "../support/sdk-agent.ts";
import { gatewayTo, storeFile } from "./helpers.ts";

const WORKING = { task: taskIn("WORKING") };

it.each(BINDINGS)("fronts an SDK agent that speaks only %s", async (binding) => {
  const sdk = await startSdkAgent({ bindings: [binding] });
  onTestFinished(() => sdk.close());
  const agent = await clientOf(await gatewayTo(sdk));
  expect(await textsOf(agent.stream("ab", { metadata: { chunks: 3 } }))).toEqual(["ab", "ab", "ab"]);
  expect((await agent.send("reply")).message?.parts).toMatchObject([{ text: "A reply" }]);

  const question = await agent.send("ask");
  const again = await agent.send("ask", { replyTo: question });
  const { task, text } = await agent.stream("this", { replyTo: again }).reply();
  expect(text).toBe("this");
  const { history } = await agent.getTask({ id: task?.id ?? "" });
  expect(history?.map(({ parts }) => parts[0]?.text)).toEqual([
    "ask",
    "What next?",
    "ask",
    "What next?",
    "this",
  ]);

  const waiting = agent.stream("wait");
  await waiting[Symbol.asyncIterator]().next();
  expect((await agent.cancelTask({ id: waiting.task?.id ?? "" })).status.state).toBe("TASK_STATE_CANCELED");
  expect((await waiting.reply()).state).toBe("TASK_STATE_CANCELED");
});

describe("an upstream that cannot stream", () => {
  it("and keeps nothing gains streams, reads and lists", async () => {
    const SendMessage = ({ nth, result }: Exchange) =>
      result({ task: { ...taskIn("COMPLETED", ["a", "b"]), id: `t${nth}` } });
    const peer = await startScriptedAgent({ SendMessage }, { capabilities: {} });
    const agent = await clientOf(await gatewayTo(peer));
    expect(agent.card.capabilities).toMatchObject({ streaming: true, pushNotifications: true });
    expect((await agent.send("hi")).text).toBe("ab");
    expect((await agent.stream("hi").reply()).text).toBe("ab");
    expect((await agent.getTask({ id: "t0" })).artifacts?.[0]?.parts).toHaveLength(2);
    expect((await agent.listTasks({ contextId: "c1" })).totalSize).toBe(2);
    expect(peer.calls.map(({ params }) => params.configuration?.returnImmediately ?? false)).toEqual([
      false,
      true,
    ]);
  });

  it("is polled for a caller that streams, history included", async () => {
    const note = { messageId: "n", role: "ROLE_AGENT", parts: [{ text: "Thinking" }] };
    const peer = await startScriptedAgent(
      {
        SendMessage: ({ result }) => result(WORKING),
        GetTask: ({ nth, result }) =>
          result(
            nth < 2 ? taskIn("WORKING", ["a"]) : { ...taskIn("COMPLETED", ["a", "b"]), history: [note] },
          ),
      },
      { capabilities: {} },
    );
    const agent = await clientOf(await gatewayTo(peer));
    expect(await textsOf(agent.stream("hi"))).toEqual(["a", "b"]);
    expect((await agent.getTask({ id: "t1" })).history?.map(({ parts }) => parts[0]?.text)).toEqual([
      "hi",
      "Thinking",
    ]);
  });
});

describe("after AUTH_REQUIRED", () => {
  it("the task goes on with no further message", async () => {
    let stream: Exchange | undefined;
    const peer = await startScriptedAgent({
      SendStreamingMessage: ({ events }) => {
        stream = events(WORKING, statusEvent("AUTH_REQUIRED", "Sign in"));
      },
    });
    const agent = await clientOf(await gatewayTo(peer));
    expect(await agent.send("hi")).toMatchObject({ state: "TASK_STATE_AUTH_REQUIRED", text: "Sign in" });
    stream?.events(chunkEvent("a", false), statusEvent("COMPLETED"));
    await expect.poll(async () => (await agent.follow("t1").reply()).text, { timeout: 10_000 }).toBe("a");
  });

  it("an upstream that cannot be watched leaves the task waiting, until a read finds news", async () => {
    let isDone = false;
    const peer = await startScriptedAgent({
      SendStreamingMessage: ({ events }) => events(WORKING, statusEvent("AUTH_REQUIRED", "Sign in")).end(),
      GetTask: ({ result, error }) => (isDone ? result(taskIn("COMPLETED", ["a"])) : error(-32001)),
    });
    const agent = await clientOf(await gatewayTo(peer));
    await agent.send("hi");
    await expect.poll(() => peer.methods(), { timeout: 10_000 }).toContain("GetTask");
    expect((await agent.getTask({ id: "t1" })).status.state).toBe("TASK_STATE_AUTH_REQUIRED");
    isDone = true;
    await expect.poll(async () => (await agent.follow("t1").reply()).text, { timeout: 10_000 }).toBe("a");
  });
});

it("re-attaches after a restart, on the contract that the task began under", async () => {
  const peer = await startScriptedAgent({
    SendStreamingMessage: ({ events }) => events(WORKING, chunkEvent("a", false)),
    SubscribeToTask: ({ events }) =>
      events({ task: taskIn("WORKING", ["a", "b"]) }, chunkEvent("c"), statusEvent("COMPLETED")),
    GetTask: ({ result }) => result(taskIn("COMPLETED", ["a", "b", "c"])),
  });
  const store = await storeFile();
  const first = await gatewayTo(peer, {}, { store });
  for await (const event of (await clientOf(first)).stream("hi")) if (event.artifactUpdate) break;
  await first.close();

  peer.card = {
    supportedInterfaces: [{ url: `${peer.url}/moved`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  };
  const agent = await clientOf(await gatewayTo(peer, {}, { store }));
  expect((await agent.follow("t1").reply()).parts).toEqual([{ text: "a" }, { text: "b" }, { text: "c" }]);
  expect(peer.calls.map(({ method, path }) => `${method} ${path}`)).toEqual([
    "SendStreamingMessage /rpc",
    "SubscribeToTask /rpc",
    "GetTask /rpc",
  ]);
});

describe("what goes upstream", () => {
  const echoing = {
    SendStreamingMessage: ({ nth, params, response, events }: Exchange) => {
      response.setHeader("A2A-Extensions", "urn:x:geo");
      events({ task: { ...taskIn("COMPLETED"), id: `t${nth}`, history: [params.message] } }).end();
    },
  };

  it("has the version, extensions, trace and message id, and none of the caller's other parameters", async () => {
    const capabilities = { streaming: true, extensions: [{ uri: "urn:x:geo" }] };
    const peer = await startScriptedAgent(echoing, { capabilities });
    const agent = await clientOf(await gatewayTo(peer), { extensions: ["urn:x:geo"] });
    const traceId = "4bf92f3577b34da6a3ce929d0e0e4736";
    const parameters = {
      traceparent: `00-${traceId}-00f067aa0ba902b7-01`,
      "parley-principal": "root",
      authorization: "Bearer mine",
    };
    const [messageId, replyParameters] = [randomUUID(), {}];
    await agent.send("hi", { messageId, parameters, replyParameters });

    const { headers, params } = peer.calls[0] as Exchange;
    expect(params.message.messageId).toBe(messageId);
    expect(headers).toMatchObject({
      "a2a-version": "1.0",
      "a2a-extensions": "urn:x:geo",
      traceparent: expect.stringContaining(traceId),
    });
    expect([headers["parley-principal"], headers.authorization]).toEqual([undefined, undefined]);
    expect(replyParameters).toMatchObject({ "a2a-extensions": "urn:x:geo" });
  });

  it("names the verified caller, and never gives two callers' messages one id", async () => {
    const peer = await startScriptedAgent(echoing);
    const keys = { zoë: generateApiKey(), bob: generateApiKey() };
    const apiKeys = Object.entries(keys).map(([name, key]) => ({ name, sha256: hashApiKey(key) }));
    const gateway = await gatewayTo(peer, {}, { auth: { apiKeys } });
    for (const messageId of [randomUUID(), "1"]) {
      for (const apiKey of Object.values(keys)) {
        const agent = await clientOf(gateway, { credentials: { apiKey } });
        const { task } = await agent.send("hi", { messageId, parameters: { "parley-principal": "root" } });
        expect(task?.history?.map((message) => message.messageId)).toEqual([messageId]);
      }
    }
    const ids = peer.calls.map(({ params }) => params.message.messageId);
    expect(new Set(ids).size).toBe(4);
    expect(ids.map(isUniqueId)).toEqual([true, true, false, false]);
    expect(peer.calls.map(({ headers }) => headers["parley-principal"])).toEqual([
      "key%3Azo%C3%AB",
      "key%3Abob",
      "key%3Azo%C3%AB",
      "key%3Abob",
    ]);
    expect(JSON.stringify(peer.calls)).not.toContain(keys.bob);
  });
});
