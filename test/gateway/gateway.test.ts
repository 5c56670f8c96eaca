import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { connect } from "../../src/client/connect.ts";
import { type GatewayOptions, startGateway } from "../../src/gateway/gateway.ts";
import { startAgent, TEST_SETTINGS } from "../support/agent.ts";
import { folderWith } from "../support/cli.ts";
import { PDF } from "../support/files.ts";
import { BINDINGS } from "../support/peer-basics.ts";
import { jsonRpcAt, startScriptedAgent, taskIn } from "../support/scripted-agent.ts";

async function gatewayFor(agents: GatewayOptions["agents"], options: Partial<GatewayOptions> = {}) {
  const gateway = await startGateway({ ...TEST_SETTINGS, store: "memory", ...options, agents });
  onTestFinished(() => gateway.close());
  return gateway;
}

function agentSaying(text: string, card = {}) {
  const task = (nth: number) => ({ ...taskIn("COMPLETED", [text]), id: `t${nth}` });
  return startScriptedAgent(
    {
      SendMessage: ({ result, nth }) => result({ task: task(nth) }),
      SendStreamingMessage: ({ events, nth }) => events({ task: task(1000 + nth) }).end(),
    },
    card,
  );
}

describe("many agents on one port", () => {
  it.each(BINDINGS)("are told apart over %s, and a dead one affects no other", async (binding) => {
    const [a, b, dead] = await Promise.all([agentSaying("from a"), agentSaying("from b"), agentSaying("")]);
    await dead.stop();
    const { url, agents } = await gatewayFor({
      dead: { url: dead.url },
      a: { url: a.url },
      b: { url: b.url, path: "/x/b" },
    });
    const [first, second] = await Promise.all([
      connect(`${url}/a`, { binding }),
      connect(`${url}/x/b`, { binding }),
    ]);
    const reply = await first.send("hi");
    expect([reply.text, (await second.send("hi")).text]).toEqual(["from a", "from b"]);
    await expect(connect(`${url}/dead`)).rejects.toMatchObject({ rule: "card.unreachable" });
    expect(await Promise.all(agents.map(async (agent) => (await agent.status()).health))).toEqual([
      "down",
      "up",
      "up",
    ]);
  });

  it("each have their own card, credentials, policy, Part policy and limits", async () => {
    const upstream = await agentSaying("ok", {
      skills: [{ id: "s", name: "S", description: "S", tags: ["s"], inputModes: ["*/*"] }],
    });
    const { url } = await gatewayFor({
      renamed: {
        url: upstream.url,
        card: { name: "Other", defaultInputModes: ["text/plain"] },
        credentials: { bearer: "abc" },
      },
      strict: { url: upstream.url, policy: { requireTls: true } },
      small: {
        url: upstream.url,
        parts: { limits: { parts: 1 } },
        limits: { rate: { requests: 2, per: "1h" } },
      },
    });
    const send = async (name: string, ...parts) => {
      const message = { messageId: "1", role: "ROLE_USER", parts } as const;
      return (await connect(`${url}/${name}`)).raw.sendMessage(
        { message },
        { parameters: {}, replyParameters: {} },
      );
    };

    expect((await connect(`${url}/renamed`)).card.name).toBe("Other");
    await expect(send("renamed", { raw: PDF, mediaType: "application/pdf" })).rejects.toMatchObject({
      rule: "part.input_mode",
    });
    await send("renamed", { text: "a" }, { text: "b" });
    await expect(send("strict", { text: "a" })).rejects.toMatchObject({ reason: "NEGOTIATION_FAILED" });
    await expect(send("small", { text: "a" }, { text: "b" })).rejects.toMatchObject({
      reason: "INVALID_PARAMS",
    });
    await send("small", { text: "a" });
    await expect(send("small", { text: "a" })).rejects.toMatchObject({ reason: "RATE_LIMITED" });
    expect(upstream.calls.map(({ headers }) => headers.authorization)).toEqual(["Bearer abc", undefined]);
  });
});

it("serves 0.3 when the upstream offers it or the settings ask", async () => {
  const [current, old] = await Promise.all([agentSaying("new"), agentSaying("old")]);
  old.card = { supportedInterfaces: [jsonRpcAt(old.url), jsonRpcAt(old.url, "0.3")] };
  const { url } = await gatewayFor({
    plain: { url: current.url },
    offered: { url: old.url },
    asked: { url: current.url, versions: ["1.0", "0.3"] },
  });
  const speak = async (name: string) =>
    (await (await connect(`${url}/${name}`, { version: "0.3" })).send("hi")).text;
  expect([await speak("offered"), await speak("asked")]).toEqual(["old", "new"]);
  await expect(speak("plain")).rejects.toMatchObject({ rule: "interface.version" });
});

describe("a fetched URL Part", () => {
  const parts = { allow: { hosts: ["127.0.0.1"], schemes: ["http"] } };

  async function sendLinkThrough(upstream: string, settings = {}) {
    // Its card is a file like any other.
    const file = `${(await startScriptedAgent({})).url}/file.json`;
    const { url } = await gatewayFor({ a: { url: upstream, path: "/", parts, ...settings } });
    const reply = await (await connect(url, { parts })).send({ url: file, mediaType: "application/json" });
    return { reply, gateway: url, bytes: Buffer.from(await (await fetch(file)).arrayBuffer()) };
  }

  it("reaches an upstream on this machine as a link to the checked copy", async () => {
    const upstream = await agentSaying("ok");
    const { gateway, bytes } = await sendLinkThrough(upstream.url);
    const link = upstream.calls[0]?.params.message.parts[0]?.url ?? "";
    expect(link).toContain(`${gateway}/blobs/`);
    expect(Buffer.from(await (await fetch(link)).arrayBuffer())).toEqual(bytes);
  });

  it("goes inline when the settings say so", async () => {
    const upstream = await agentSaying("ok");
    const { bytes } = await sendLinkThrough(upstream.url, { partLinks: "inline" });
    expect(upstream.calls[0]?.params.message.parts[0]?.raw).toBe(bytes.toString("base64"));
  });

  it("goes inline to another Parley, which would refuse a private link", async () => {
    const { reply, bytes } = await sendLinkThrough((await startAgent()).url);
    expect(Buffer.from(reply.parts[0]?.raw ?? [])).toEqual(bytes);
  });
});

it("blocks a downgrade made while it was stopped, and an approval covers only what was shown", async () => {
  const store = join(folderWith(), "tasks.db");
  const upstream = await agentSaying("ok", { defaultInputModes: ["text/plain", "image/png", "image/gif"] });
  const restart = async () => {
    const gateway = await gatewayFor({ a: { url: upstream.url } }, { store });
    const [agent] = gateway.agents;
    const [{ health }, blocked] = [await agent.status(), await agent.downgrades.blocked()];
    return { health, blocked, approve: () => agent.downgrades.approve(blocked ?? []) };
  };
  expect(await restart()).toMatchObject({ health: "up", blocked: undefined });

  upstream.card = { defaultInputModes: ["text/plain", "image/png"] };
  const weaker = await restart();
  expect(weaker).toMatchObject({
    health: "refused",
    blocked: [{ message: expect.stringContaining("image/gif") }],
  });
  await weaker.approve();

  upstream.card = { defaultInputModes: ["text/plain"] };
  const weakest = await restart();
  expect(weakest.health).toBe("refused");
  await weakest.approve();
  expect(await restart()).toMatchObject({ health: "up", blocked: undefined });
});

it("keeps tasks readable when it restarts while the upstream is down", async () => {
  const store = join(folderWith(), "tasks.db");
  const upstream = await agentSaying("kept");
  const first = await gatewayFor({ a: { url: upstream.url } }, { store });
  const { id = "" } = (await (await connect(`${first.url}/a`)).send("hi")).task ?? {};
  await Promise.all([first.close(), upstream.stop()]);

  const second = await gatewayFor({ a: { url: upstream.url } }, { store });
  const agent = await connect(`${second.url}/a`);
  expect((await agent.getTask({ id })).artifacts?.[0]?.parts).toEqual([{ text: "kept" }]);
  await expect(agent.send("hi", { messageId: "1" })).rejects.toMatchObject({ reason: "UNAVAILABLE" });

  await second.update({ ...TEST_SETTINGS, store, agents: { a: { url: `${upstream.url}/moved` } } });
  await expect(connect(`${second.url}/a`)).rejects.toMatchObject({ rule: "card.unreachable" });
});
