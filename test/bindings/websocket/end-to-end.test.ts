// The binding under the real server, client, gateway and command line.

import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { WEBSOCKET } from "../../../src/bindings/websocket/settings.ts";
import { demoAgent, demoCard } from "../../../src/demo-agent.ts";
import { startGateway } from "../../../src/gateway/gateway.ts";
import { MiB } from "../../../src/protocol/limits.ts";
import { createHandler } from "../../../src/server/handler.ts";
import { cardAt, hosted, hostWith, keysFor, message } from "../../server/support.ts";
import { startAgent, TEST_SETTINGS } from "../../support/agent.ts";
import { folderWith, runParley, startParley } from "../../support/cli.ts";
import { startCuttingProxy } from "../../support/cutting-proxy.ts";
import { inProject } from "../../support/project-root.ts";
import { eventually } from "../support/eventually.ts";
import { failureOf } from "../support/wires.ts";
import { connected, rawCaller, reasonOf, startPeer } from "./support.ts";

const websocket = true;

async function gatewayTo(url, upstream = {}, options = {}) {
  const agents = { echo: { url, path: "/", binding: "websocket", ...upstream } };
  const gateway = await startGateway({ ...TEST_SETTINGS, store: "memory", websocket, ...options, agents });
  onTestFinished(() => gateway.close());
  return gateway;
}

/** Counts from 0 to `count`, a chunk for each number. */
function counting(count) {
  const numbers = Array.from({ length: count }, (_, at) => `${at},`);
  const runs = [];
  async function* agent({ message }) {
    runs.push(message.messageId);
    yield* numbers;
  }
  return { agent, runs, text: numbers.join("") };
}

async function textStreamedBy(client) {
  let text = "";
  for await (const { artifactUpdate, task } of client.stream("go")) {
    const parts = artifactUpdate?.artifact.parts ?? task?.artifacts?.[0]?.parts ?? [];
    text += parts.map((part) => part.text).join("");
  }
  return text;
}

it("refuses a wrong setting, a mounted handler and a change while running", async () => {
  const misspelled = await failureOf(startAgent({ websocket: { cals: 1 } }));
  expect(`${misspelled.message} ${misspelled.hint}`).toMatch(/websocket\.cals.*calls/s);
  const mounted = {
    card: demoCard,
    agent: demoAgent,
    publicUrl: "http://localhost/a",
    anonymous: true,
    websocket,
  };
  expect((await failureOf(createHandler(mounted))).field).toBe("websocket");
  const host = await hostWith([hosted("a")]);
  expect((await failureOf(host.update({ ...TEST_SETTINGS, websocket, agents: [hosted("a")] }))).field).toBe(
    "websocket",
  );
});

describe("negotiation", () => {
  it("offers it only when switched on, and last", async () => {
    const names = async ({ url }) =>
      (await cardAt(url)).supportedInterfaces.map((entry) => entry.protocolBinding);
    expect(await names(await startAgent({ websocket: false }))).not.toContain(WEBSOCKET);
    expect(await names(await startAgent({ websocket }))).toEqual(["JSONRPC", "HTTP+JSON", "GRPC", WEBSOCKET]);
  });

  it("uses it only when asked, by name or by policy", async () => {
    const { url } = await startAgent({ websocket, bindings: [] });
    const allowed = { binding: undefined, policy: { bindings: { allow: ["jsonrpc", "websocket"] } } };
    for (const options of [{ binding: "WebSocket" }, { binding: WEBSOCKET }, allowed])
      expect((await connected(url, options)).contract.url).toBe(`${url.replace("http", "ws")}/ws`);
    for (const options of [{ binding: undefined }, { policy: { bindings: { forbid: ["websocket"] } } }])
      expect((await failureOf(connected(url, options))).rule).toBe("interface.binding");
    expect((await failureOf(connected(url, { policy: { requireTls: true } }))).reason).toBe(
      "NEGOTIATION_FAILED",
    );
    expect((await failureOf(connected(url, { binding: "websockets" }))).hint).toContain("websocket");
  });

  it("falls back to another allowed binding when the upgrade fails", async () => {
    const { url } = await startAgent();
    const card = await cardAt(url);
    card.supportedInterfaces.unshift({
      url: `${url.replace("http", "ws")}/ws`,
      protocolBinding: WEBSOCKET,
      protocolVersion: "1.0",
    });
    const client = await connected(card, {
      binding: undefined,
      policy: { bindings: { allow: ["websocket", "rest"] } },
    });
    expect(client.contract.interface.protocolBinding).toBe(WEBSOCKET);
    expect((await client.send("hello")).text).toBe("hello");
  });
});

describe.each(["directly", "through the gateway"])("%s", (way) => {
  const reach = async (url) => connected(way === "directly" ? url : (await gatewayTo(url)).url);

  it("carries empty values and a large Part", async () => {
    const client = await reach((await startAgent({ websocket })).url);
    const empties = [
      { text: "" },
      { data: {} },
      { data: [] },
      { data: { a: "", b: null, c: 0, d: false } },
      { raw: Buffer.alloc(0), mediaType: "application/octet-stream" },
    ];
    for (const part of empties) expect((await client.send(part)).parts).toEqual([part]);
    const raw = randomBytes(8 * MiB);
    const { parts } = await client.stream({ raw, mediaType: "application/octet-stream" }).reply();
    expect(raw.equals(parts[0].raw)).toBe(true);
  });

  it("lets a task and other calls go on past a stalled reader, who then gets everything", async () => {
    const client = await reach((await startAgent({ websocket })).url);
    const text = "x".repeat(64 * 1024);
    const events = client.stream(text, { metadata: { chunks: 200 } })[Symbol.asyncIterator]();
    const { task } = (await events.next()).value;
    const stateOf = async () => (await client.getTask({ id: task.id, historyLength: 0 })).status.state;
    await eventually(stateOf).toBe("TASK_STATE_COMPLETED");
    let length = 0;
    for (let next = await events.next(); !next.done; next = await events.next())
      length += next.value.artifactUpdate?.artifact.parts[0].text.length ?? 0;
    expect(length).toBe(200 * text.length);
  });

  it("resumes a stream over cut connections, with every chunk once", async () => {
    const { agent, runs, text } = counting(300);
    const proxy = await startCuttingProxy();
    onTestFinished(() => proxy.close());
    proxy.targetPort = (await startAgent({ websocket, agent, publicUrl: proxy.url })).port;
    proxy.budget = () => 20_011;
    expect(await textStreamedBy(await reach(proxy.url))).toBe(text);
    expect([proxy.cuts > 2, runs.length]).toEqual([true, 1]);
  });

  it("runs a message once and shows each chunk once when every frame is doubled", async () => {
    const { agent, runs, text } = counting(50);
    const { url } = await startAgent({ websocket, agent, bindings: [] });
    const doubler = await startPeer(async (request, connection) => {
      connection.onward ??= rawCaller(url).then((onward) => {
        onward.socket.on("message", (data) =>
          [data, data].map((copy) => connection.socket.send(String(copy))),
        );
        return onward;
      });
      [request, request].map((await connection.onward).send);
    });
    const card = await cardAt(url);
    card.supportedInterfaces[0].url = doubler.url.replace("http", "ws");
    const client = await reach(`${folderWith({ "card.json": JSON.stringify(card) })}/card.json`);
    expect(await textStreamedBy(client)).toBe(text);
    expect((await client.send("go")).text).toBe(text);
    expect(runs).toHaveLength(2);
  });
});

describe("the gateway", () => {
  /** An upstream that tells who called, and on which connection. */
  function startWitness() {
    const agent = ({ caller }) => `${caller.principal} ${caller.claims.connection}`;
    const scheme = { apiKeySecurityScheme: { location: "header", name: "X-API-Key" } };
    const authenticate = ({ parameters: { "x-api-key": principal, "sec-websocket-key": connection } }) =>
      principal && { principal, claims: { connection } };
    return startAgent({ websocket, agent, auth: { custom: { scheme, authenticate } } });
  }

  it.each([
    ["has no authentication of its own", {}, {}],
    ["forwards credentials", { forwardCredentials: true }, { auth: { apiKeys: keysFor("ada", "bob") } }],
  ])("gives each caller its own upstream connection when it %s", async (_, upstream, options) => {
    const { url } = await gatewayTo((await startWitness()).url, upstream, options);
    const [ada, bob] = await Promise.all(
      ["ada", "bob"].map((apiKey) => connected(url, { credentials: { apiKey } })),
    );
    const replies = await Promise.all([ada, bob, ada, bob].map((client) => client.send("who")));
    const [principals, connections] = [0, 1].map((at) => replies.map(({ text }) => text.split(" ")[at]));
    expect(principals).toEqual(["custom:ada", "custom:bob", "custom:ada", "custom:bob"]);
    expect(connections.map((key) => connections.indexOf(key))).toEqual([0, 1, 0, 1]);
  });

  it("shares one when it is itself the principal", async () => {
    const { url } = await gatewayTo((await startWitness()).url, { credentials: { apiKey: "gateway" } });
    const [one, other] = await Promise.all(
      [0, 1].map(async () => (await (await connected(url)).send("who")).text),
    );
    expect([one, other]).toEqual([expect.stringMatching(/^custom:gateway \S{24}$/), one]);
  });

  it("passes on what a browser sent in band, under the upstream's scheme", async () => {
    const { url } = await gatewayTo((await startWitness()).url);
    const { ask } = await rawCaller(url, { query: "?A2A-Version=1.0" });
    expect(reasonOf(await ask("SendMessage", message()))).toBe("WS_UNAUTHENTICATED");
    await ask("ws/Authenticate", { credentials: { custom: "ada" } });
    expect(JSON.stringify((await ask("SendMessage", message())).result)).toContain("custom:ada");
  });
});

it("is switched on by flag or file, and an idle connection does not keep a script alive", async () => {
  const demo = await startParley(["demo", "--websocket", "--store", "memory"]);
  const config = `websocket: yes\nstore: memory\nagents:\n  echo:\n    url: ${demo.url}\n    path: /\n    binding: websocket\n`;
  const gateway = await startParley(["gateway", "--config", "parley.yaml"], {
    cwd: folderWith({ "parley.yaml": config }),
  });
  expect(demo.output.stdout).toMatch(/websocket +ws:\/\/\S+\/ws/);
  const sent = await runParley(["send", "-a", gateway.url, "--transport", "websocket", "hello"]);
  expect(sent).toMatchObject({ code: 0, stdout: expect.stringContaining("hello") });

  const script = `const { connect } = await import("parley-a2a");
    const agent = await connect(process.argv[1], { binding: "websocket" });
    for (const text of ["one", "two"]) console.log((await agent.send(text, { metadata: { delayMs: 50 } })).text);`;
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--input-type=module", "-e", script, demo.url],
    { cwd: inProject() },
  );
  expect(stdout).toBe("one\ntwo\n");
});
