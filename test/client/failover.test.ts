import { describe, expect, it } from "vitest";
import { DEDUPLICATION_EXTENSION } from "../../src/protocol/parameters.ts";
import {
  type Exchange,
  jsonRpcAt,
  type Script,
  startScriptedAgent,
  taskIn,
} from "../support/scripted-agent.ts";
import { clientOf, failureOf } from "./helpers.ts";

const complete = ({ result }: Exchange) => result({ task: taskIn("COMPLETED", ["done"]) });
const DEDUPLICATING = { capabilities: { extensions: [{ uri: DEDUPLICATION_EXTENSION }] } };

async function withTwoInterfaces(script: Script, card = {}) {
  const peer = await startScriptedAgent(script);
  peer.card = {
    ...card,
    supportedInterfaces: [jsonRpcAt(`${peer.url}/first`), jsonRpcAt(`${peer.url}/second`)],
  };
  return Object.assign(peer, { paths: () => peer.calls.map(({ path }) => path) });
}

it("fails over when the message never left, and keeps to the route that worked", async () => {
  const [down, peer] = [await startScriptedAgent({}), await startScriptedAgent({ SendMessage: complete })];
  peer.card = { supportedInterfaces: [jsonRpcAt(down.url), jsonRpcAt(peer.url)] };
  const agent = await clientOf(peer, { policy: { origins: [down.url, peer.url] } });
  await down.stop();
  expect([(await agent.send("a")).text, (await agent.send("b")).text]).toEqual(["done", "done"]);
  expect(agent.observed.filter(({ type }) => type === "first-choice" || type === "fallback")).toMatchObject([
    { type: "first-choice", succeeded: false },
    { type: "fallback", kind: "route", reason: "UNAVAILABLE", to: { url: `${peer.url}/` } },
  ]);
});

describe.each([
  ["a cut connection", ({ cut }: Exchange) => cut()],
  ["a proxy's 502", ({ response }: Exchange) => response.writeHead(502).end("Bad gateway")],
])("after %s", (_, fail) => {
  const once = (exchange: Exchange) => (exchange.nth === 0 ? fail(exchange) : complete(exchange));

  it("does not send the message again", async () => {
    const peer = await withTwoInterfaces({ SendMessage: once });
    const error = await failureOf((await clientOf(peer)).send("hi"));
    expect(error).toMatchObject({
      reason: "OUTCOME_UNKNOWN",
      metadata: { messageId: peer.calls[0]?.params.message.messageId },
    });
    expect(peer.paths()).toEqual(["/first"]);
  });

  it("sends it again, unchanged, to an agent that de-duplicates", async () => {
    const peer = await withTwoInterfaces({ SendMessage: once }, DEDUPLICATING);
    expect((await (await clientOf(peer)).send("hi")).text).toBe("done");
    expect(peer.paths()).toEqual(["/first", "/second"]);
    expect(peer.calls[1]?.params).toEqual(peer.calls[0]?.params);
  });

  it("does not if its id was typed by hand", async () => {
    const peer = await withTwoInterfaces({ SendMessage: once }, DEDUPLICATING);
    expect((await failureOf((await clientOf(peer)).send("hi", { messageId: "1" }))).reason).toBe(
      "OUTCOME_UNKNOWN",
    );
    expect(peer.paths()).toEqual(["/first"]);
  });

  it("repeats a read", async () => {
    const peer = await startScriptedAgent({
      GetTask: (call) => (call.nth === 0 ? fail(call) : call.result(taskIn("WORKING"))),
    });
    expect((await (await clientOf(peer)).getTask({ id: "t1" })).id).toBe("t1");
  });

  it.each([
    ["CANCELED", { status: { state: "TASK_STATE_CANCELED" } }],
    ["COMPLETED", { reason: "TASK_NOT_CANCELABLE" }],
  ])("repeats a cancel, and tells the truth of a task that is by then %s", async (state, expected) => {
    const peer = await startScriptedAgent({
      CancelTask: (call) => (call.nth === 0 ? fail(call) : call.error(-32002)),
      GetTask: (call) => call.result(taskIn(state)),
    });
    const agent = await clientOf(peer);
    expect(await agent.cancelTask({ id: "t1" }).catch((error) => error)).toMatchObject(expected);
  });
});

it("stays in doubt when a resend is refused, since the first may have run", async () => {
  const script = {
    SendMessage: ({ nth, cut, error }: Exchange) => (nth === 0 ? cut() : error(-31429, "Slow down", 429)),
  };
  const agent = await clientOf(await startScriptedAgent(script, DEDUPLICATING));
  expect((await failureOf(agent.send("hi"))).reason).toBe("OUTCOME_UNKNOWN");
});

it.each([
  [-32601, { outcome: "unknown" }],
  [-32004, { outcome: "unknown" }],
  [-32004, { rule: "version.cannot_carry" }],
])("does not send again after the error %i with %j, since the agent may have run", async (code, metadata) => {
  const data = [
    { "@type": "type.googleapis.com/google.rpc.ErrorInfo", domain: "a2a-protocol.org", metadata },
  ];
  const peer = await withTwoInterfaces({
    SendStreamingMessage: ({ response, id }) =>
      response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id, error: { code, message: "Failed", data } })),
    SendMessage: complete,
  });
  await failureOf((await clientOf(peer)).stream("pay").reply());
  expect(peer.methods()).toEqual(["SendStreamingMessage"]);
});

it("names the downgrade when an agent comes back with an older card", async () => {
  const peer = await startScriptedAgent({ "message/send": complete });
  const agent = await clientOf(peer);
  peer.card = { supportedInterfaces: [jsonRpcAt(peer.url, "0.3")] };
  expect((await failureOf(agent.send("hi"))).rule).toBe("card.downgraded");
  expect(peer.methods()).toEqual(["SendMessage"]);
});

it("does not fail over on an ordinary refusal", async () => {
  const peer = await withTwoInterfaces({ SendMessage: ({ error }) => error(-32602) });
  expect((await failureOf((await clientOf(peer)).send("hi"))).reason).toBe("INVALID_PARAMS");
  expect(peer.paths()).toEqual(["/first"]);
});

describe("after VersionNotSupported", () => {
  it("tries the card's exact version", async () => {
    const peer = await startScriptedAgent({
      SendMessage: (call) => (call.headers["a2a-version"] === "1.0.1" ? complete(call) : call.error(-32009)),
    });
    peer.card = { supportedInterfaces: [jsonRpcAt(peer.url, "1.0.1")] };
    const agent = await clientOf(peer);
    expect((await agent.send("hi")).text).toBe("done");
    expect(agent.observed).toContainEqual(
      expect.objectContaining({ type: "mismatch", reason: "VERSION_NOT_SUPPORTED" }),
    );
  });

  it.each([
    [false, ["SendMessage"]],
    [true, ["SendMessage", "message/send"]],
  ])("goes back to 0.3 only as policy says (olderVersion: %s)", async (olderVersion, methods) => {
    const refuse = ({ error }: Exchange) => error(-32009);
    const peer = await startScriptedAgent({ SendMessage: refuse, "message/send": refuse });
    peer.card = { supportedInterfaces: [jsonRpcAt(peer.url), jsonRpcAt(peer.url, "0.3")] };
    const agent = await clientOf(peer, { policy: { fallbacks: { olderVersion } } });
    expect((await failureOf(agent.send("hi"))).reason).toBe("VERSION_NOT_SUPPORTED");
    expect(peer.methods()).toEqual(methods);
    expect(agent.observed.some(({ type }) => type === "error-after-fallback")).toBe(olderVersion);
  });
});

it("reads the card again after ExtensionSupportRequired, and sends the extension if it knows it", async () => {
  const peer = await startScriptedAgent({
    SendMessage: (call) =>
      call.headers["a2a-extensions"] === "urn:x:new" ? complete(call) : call.error(-32008),
  });
  const [able, unable] = [await clientOf(peer, { extensions: ["urn:x:new"] }), await clientOf(peer)];
  peer.card = { capabilities: { extensions: [{ uri: "urn:x:new", required: true }] } };
  expect((await able.send("hi")).text).toBe("done");
  expect((await failureOf(unable.send("hi"))).reason).toBe("EXTENSION_SUPPORT_REQUIRED");
});

it("keeps a task on its contract when the card changes", async () => {
  const peer = await startScriptedAgent({
    SendMessage: (call) => {
      if (call.nth === 0) call.result({ task: taskIn("INPUT_REQUIRED", [], "Which?") });
      else if (call.nth === 1) call.error(-32009);
      else call.result({ task: { ...taskIn("COMPLETED"), id: call.params.message.taskId ?? "t2" } });
    },
  });
  const agent = await clientOf(peer);
  const question = await agent.send("first");
  peer.card = { supportedInterfaces: [jsonRpcAt(`${peer.url}/moved`)] };
  await agent.send("second");
  await agent.send("answer", { replyTo: question });
  expect(peer.calls.map(({ path }) => path)).toEqual(["/rpc", "/rpc", "/moved", "/rpc"]);
});

it("renews a refused token once, and keeps a stream's 401 as it is", async () => {
  const unauthorized = ({ response }: Exchange) =>
    response.writeHead(401, { "content-type": "application/json" }).end("{}");
  const peer = await startScriptedAgent({
    SendMessage: (call) =>
      call.headers.authorization === "Bearer fresh" ? complete(call) : unauthorized(call),
    SendStreamingMessage: unauthorized,
  });
  const agent = await clientOf(peer, {
    credentials: { bearer: () => (peer.calls.length > 0 ? "fresh" : "stale") },
  });
  expect((await agent.send("hi")).text).toBe("done");
  expect((await failureOf(agent.stream("hi").reply())).reason).toBe("UNAUTHENTICATED");
  expect(peer.methods()).toEqual([
    "SendMessage",
    "SendMessage",
    "SendStreamingMessage",
    "SendStreamingMessage",
  ]);
});
