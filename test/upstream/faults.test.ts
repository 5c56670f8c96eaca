import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import { DEDUPLICATION_EXTENSION } from "../../src/protocol/parameters.ts";
import { clientOf, failureOf } from "../client/helpers.ts";
import { BINDINGS } from "../support/peer-basics.ts";
import { type Exchange, startScriptedAgent, taskIn } from "../support/scripted-agent.ts";
import { gatewayTo } from "./helpers.ts";

const complete = ({ nth, events }: Exchange) =>
  events({ task: { ...taskIn("COMPLETED", ["done"]), id: `t${nth}` } }).end();

/** A gateway whose upstream fails its first call as told, and works after that. */
async function failingOnce(fail: (exchange: Exchange) => unknown, options = {}, card = {}) {
  const peer = await startScriptedAgent(
    { SendStreamingMessage: (call) => (call.nth === 0 ? fail(call) : complete(call)) },
    card,
  );
  return { peer, gateway: await gatewayTo(peer, options) };
}

describe.each(BINDINGS)("a caller on %s", (binding) => {
  it("hears that the upstream is down, and is served when it returns", async () => {
    const peer = await startScriptedAgent({ SendStreamingMessage: complete });
    const gateway = await gatewayTo(peer);
    const agent = await clientOf(gateway, { binding });
    await agent.send("before");
    await peer.stop();
    await expect.poll(async () => (await gateway.upstream.status()).health).toBe("down");

    const messageId = randomUUID();
    const error = await failureOf(agent.send("hi", { messageId }));
    expect(error).toMatchObject({
      reason: "UNAVAILABLE",
      message: "The agent behind this gateway is unavailable.",
    });
    expect(JSON.stringify(error)).not.toContain(new URL(peer.url).host);
    expect((await agent.getTask({ id: "t0" })).status.state).toBe("TASK_STATE_COMPLETED");

    await peer.restart();
    expect((await agent.send("hi", { messageId })).text).toBe("done");
    expect(await gateway.upstream.status()).toMatchObject({
      health: "up",
      outcome: { contract: { dialect: "1.0" } },
    });
  });

  it.each([
    ["DEADLINE_EXCEEDED", () => {}],
    ["INVALID_AGENT_RESPONSE", ({ response }: Exchange) => response.end("<html>Welcome</html>")],
    ["OUTCOME_UNKNOWN", ({ cut }: Exchange) => cut()],
  ])("gets %s, and a repeat does not run the message again", async (reason, fail) => {
    const { peer, gateway } = await failingOnce(fail, reason === "DEADLINE_EXCEEDED" ? { timeout: 700 } : {});
    const agent = await clientOf(gateway, { binding });
    const messageId = randomUUID();
    expect((await failureOf(agent.send("hi", { messageId }))).reason).toBe(reason);
    expect((await failureOf(agent.send("hi", { messageId }))).reason).toBe("OUTCOME_UNKNOWN");
    expect(peer.calls).toHaveLength(1);
    expect((await agent.send("hi")).text).toBe("done");
  });
});

it("sends a message again, under the same id, to an upstream that de-duplicates", async () => {
  const capabilities = { streaming: true, extensions: [{ uri: DEDUPLICATION_EXTENSION }] };
  const { peer, gateway } = await failingOnce(({ cut }) => cut(), {}, { capabilities });
  const messageId = randomUUID();
  expect((await (await clientOf(gateway)).send("hi", { messageId })).text).toBe("done");
  expect(peer.calls.map(({ params }) => params.message.messageId)).toEqual([messageId, messageId]);
});

it.each([
  [-32602, "city is required", "INVALID_PARAMS", "city is required"],
  [-32005, "Send application/pdf", "CONTENT_TYPE_NOT_SUPPORTED", "Send application/pdf"],
  [-32602, "KeyError: 'city'", "INVALID_PARAMS", "The agent found the request invalid."],
  [-32602, "cannot open /srv/agent/x.db", "INVALID_PARAMS", "The agent found the request invalid."],
  [-32004, "not at 127.0.0.1", "UNSUPPORTED_OPERATION", "The agent does not support this."],
  [-32601, "No such method", "UNSUPPORTED_OPERATION", expect.stringContaining("does not serve")],
  [-32603, "password authentication failed", "INTERNAL", "The agent behind this gateway failed."],
])("passes on error %i %j by its reason", async (code, text, reason, message) => {
  const peer = await startScriptedAgent(
    { SendMessage: ({ error }) => error(code, text) },
    { capabilities: {} },
  );
  expect(await failureOf((await clientOf(await gatewayTo(peer))).send("hi"))).toMatchObject({
    reason,
    message,
  });
});

it("does not blame the caller for the gateway's own credentials", async () => {
  const refuse = ({ response }: Exchange) => response.writeHead(401).end();
  const { gateway } = await failingOnce(refuse, { credentials: { bearer: "wrong" } });
  const error = await failureOf((await clientOf(gateway)).send("hi"));
  expect(error).toMatchObject({ reason: "UNAVAILABLE", rule: "upstream.credentials" });
});

it("does not blame an anonymous caller for a 401 that the card gave no way to avoid", async () => {
  const { gateway } = await failingOnce(({ response }) => response.writeHead(401).end());
  expect((await failureOf((await clientOf(gateway)).send("hi"))).rule).toBe("upstream.credentials");
});

it("starts while the upstream is down", async () => {
  const peer = await startScriptedAgent({ SendStreamingMessage: complete });
  await peer.stop();
  const gateway = await gatewayTo(peer);
  const cardUrl = `${gateway.url}/.well-known/agent-card.json`;
  const response = await fetch(cardUrl);
  expect(response.status).toBe(503);
  expect(await response.text()).not.toContain(new URL(peer.url).host);
  await peer.restart();
  await expect.poll(async () => (await fetch(cardUrl)).status, { timeout: 10_000, interval: 200 }).toBe(200);
});

it("tells callers of a refusal by policy without its particulars", async () => {
  const { peer, gateway } = await failingOnce(complete, { policy: { requireTls: true } });
  const error = await failureOf((await clientOf(gateway)).send("hi"));
  expect(error).toMatchObject({ reason: "NEGOTIATION_FAILED", rule: "interface.tls" });
  expect(`${error.message} ${error.hint}`).not.toContain("127.0.0.1");
  expect(await gateway.upstream.status()).toMatchObject({
    health: "refused",
    problem: { rule: "interface.tls" },
  });
  expect(peer.calls).toEqual([]);
});
