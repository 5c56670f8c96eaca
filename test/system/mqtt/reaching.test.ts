// Finding an agent on a broker, agreeing terms with it, and who may be told what on the way.
import { execFile } from "node:child_process";
import { connect as openTcp } from "node:net";
import { promisify } from "node:util";
import { describe, expect, it, onTestFinished } from "vitest";
import { mqttClient } from "../../../src/bindings/mqtt/client.ts";
import { MQTT } from "../../../src/bindings/mqtt/settings.ts";
import { Switchboard } from "../../../src/bindings/mqtt/switchboard.ts";
import { Egress } from "../../../src/egress/egress.ts";
import { startGateway } from "../../../src/gateway/gateway.ts";
import { connect } from "../../../src/index.ts";
import { REQUEST_LIMITS } from "../../../src/protocol/limits.ts";
import { scriptedBindings, TASK } from "../../bindings/support/scripted.ts";
import { failureOf } from "../../bindings/support/wires.ts";
import { keysFor } from "../../server/support.ts";
import { startAgent, TEST_SETTINGS } from "../../support/agent.ts";
import { createAuthority } from "../../support/certificates.ts";
import { folderWith, runParley, startParley } from "../../support/cli.ts";
import { inProject } from "../../support/project-root.ts";
import {
  addressOn,
  DISCOVERY,
  listen,
  REPLIES,
  REQUESTS,
  rpc,
  ruleOf,
  startBroker,
  startEcho,
  until,
} from "./support.ts";

async function connectTo(source, options = {}) {
  const client = await connect(source, options);
  onTestFinished(() => client.close());
  return client;
}

describe("an agent that has only MQTT", () => {
  it("is found by its retained card, by a client and by a gateway", async () => {
    const broker = await startBroker();
    await startEcho(broker, { bindings: [] });
    const url = addressOn(broker);
    const client = await connectTo(url);
    expect(client.card.supportedInterfaces).toEqual([{ url, protocolBinding: MQTT, protocolVersion: "1.0" }]);
    const gateway = await startGateway({
      ...TEST_SETTINGS,
      store: "memory",
      agents: { a: { url, path: "/" } },
    });
    onTestFinished(() => gateway.close());
    for (const caller of [client, await connectTo(gateway.url)])
      expect((await caller.send("hi")).text).toBe("hi");
  });

  it("does not keep a script alive that never closes its client", async () => {
    const broker = await startBroker();
    await startEcho(broker, { bindings: [] });
    const script = `import { connect } from "parley-a2a";
      console.log((await (await connect("${addressOn(broker)}")).send("hi")).text);`;
    const flags = ["--input-type=module", "--eval", script];
    expect((await promisify(execFile)(process.execPath, flags, { cwd: inProject() })).stdout).toBe("hi\n");
  });

  it("is said to be missing, in words that name the place", async () => {
    const broker = await startBroker();
    const error = await failureOf(connect(addressOn(broker)));
    expect([error.rule, error.message]).toEqual(["card.unreachable", expect.stringContaining(DISCOVERY)]);
    expect((await failureOf(connect(broker.url))).message).toContain("does not name an agent");
  });

  it("is served from a configuration file, and called from the command line", async () => {
    const broker = await startBroker();
    const { url } = await startAgent();
    const cwd = folderWith({
      "p.yaml": `store: memory\nmqtt:\n  url: ${broker.url}\nagents:\n  echo:\n    url: ${url}\n`,
    });
    const gateway = await startParley(["gateway", "--config", "p.yaml"], { cwd });
    onTestFinished(() => gateway.close());
    for (const flags of [
      ["-a", addressOn(broker)],
      ["-a", `${gateway.url}/echo`, "--transport", "mqtt"],
    ])
      expect(await runParley(["send", ...flags, "hello"])).toMatchObject({
        code: 0,
        stdout: expect.stringContaining("hello"),
      });
    const { stdout } = await runParley(["negotiate", addressOn(broker), "-o", "json"]);
    expect(JSON.parse(stdout).interface.protocolBinding).toBe(MQTT);
  });
});

describe("negotiation", () => {
  it("chooses MQTT only when it is asked for, and holds it to the policy", async () => {
    const broker = await startBroker();
    const { url } = await startEcho(broker);
    const chosen = async (options) => (await connectTo(url, options)).contract.interface.protocolBinding;
    expect([await chosen({}), await chosen({ policy: { bindings: { allow: ["mqtt"] } } })]).toEqual([
      "JSONRPC",
      MQTT,
    ]);
    for (const [rule, policy] of [
      ["interface.tls", { requireTls: true }],
      ["interface.binding", { bindings: { forbid: ["mqtt"] } }],
    ])
      expect((await failureOf(connect(addressOn(broker), { policy }))).rule).toBe(rule);
  });

  it("gives credentials to a broker only if they were meant for it", async () => {
    const broker = await startBroker();
    const { url } = await startEcho(broker, { auth: { apiKeys: keysFor("ada") } });
    const credentials = { apiKey: "ada" };
    expect((await failureOf(connect(url, { binding: "mqtt", credentials }))).rule).toBe("credentials.origin");
    const client = await connectTo(url, {
      binding: "mqtt",
      credentials: { ...credentials, origins: [broker.url] },
    });
    expect((await client.send("hi")).text).toBe("hi");
  });

  it("republishes a card that has changed", async () => {
    const broker = await startBroker();
    const { url } = await startAgent();
    const options = (description) => ({
      ...TEST_SETTINGS,
      store: "memory",
      mqtt: { url: broker.url },
      agents: { echo: { url, card: { description } } },
    });
    const gateway = await startGateway(options("Before"));
    onTestFinished(() => gateway.close());
    const { heard } = await listen(broker, DISCOVERY);
    await gateway.update(options("After"));
    await until(() => heard.map(({ payload }) => JSON.parse(payload).description)).toEqual([
      "Before",
      "After",
    ]);
  });
});

it("works over TLS with logins, under the access rules that the manual gives", async () => {
  const authority = await createAuthority();
  const acl = `
pattern read $a2a/v1/discovery/default/default/+
pattern write $a2a/v1/request/default/default/#
pattern read $a2a/v1/reply/default/default/%u/#
user echo
topic readwrite $a2a/v1/discovery/default/default/echo
topic readwrite $a2a/v1/request/default/default/echo/#
topic readwrite a2a/v1/request/default/default/echo
topic write $a2a/v1/reply/#
`;
  const broker = await startBroker({ tls: await authority.server(), users: { echo: "e", ada: "a" }, acl });
  const tls = { ca: authority.ca };
  await startEcho(broker, { mqtt: { username: "echo", password: "e", tls } });
  const attempt = (login) =>
    connectTo(addressOn(broker), { egress: { tls }, broker: { url: broker.url, ...login } });
  expect(
    (await (await attempt({ username: "ada", password: "a" })).send("x".repeat(200_000))).text,
  ).toHaveLength(200_000);
  for (const login of [{ password: "wrong" }, { password: "a", url: "mqtts://127.0.0.2:1" }])
    expect((await failureOf(attempt({ username: "ada", ...login }))).message).toContain("Not authorized");
});

describe("away from loopback", () => {
  /** Whatever is dialled, nothing but the test's own broker can be reached. */
  function transportTo(address, broker, allow) {
    const dialled = [];
    const dial = ({ host }) => {
      dialled.push(host);
      return openTcp(broker.port, "127.0.0.1");
    };
    const egress = new Egress({ allow, dial, resolve: async () => ["127.0.0.1"] });
    const transport = mqttClient.open({
      url: new URL(address),
      version: "1.0",
      egress,
      limits: REQUEST_LIMITS,
    });
    onTestFinished(() => transport.close());
    const call = (parameters) =>
      transport.invoke("getTask", { id: "t1" }, { parameters, replyParameters: {} });
    return { call, dialled };
  }

  it("a client sends no token without TLS", async () => {
    const address = "mqtt://broker.example/default/default/echo";
    const { call, dialled } = transportTo(address, await startBroker(), { origins: [address] });
    expect(await failureOf(call({ authorization: "Bearer x" }))).toMatchObject({
      rule: "mqtt.plain_token",
      unsent: true,
    });
    expect(dialled).toEqual([]);
  });

  it("a client does not follow a card's broker into a private network", async () => {
    const { call } = transportTo("mqtts://broker.example/default/default/echo", await startBroker(), {});
    expect(await failureOf(call({}))).toMatchObject({ rule: "egress.address", unsent: true });
  });

  it("an agent takes no token without TLS", async () => {
    const { calls, endpoint } = scriptedBindings(() => TASK);
    const published = [];
    const broker = { backlog: 0, publish: async ({ payload }) => void published.push(JSON.parse(payload)) };
    const settings = { url: "mqtt://broker.example", replyTopics: ["$a2a/"] };
    const switchboard = new Switchboard({ endpoint }, settings, broker, `${REQUESTS}/r1`);
    const userProperties = { "a2a-authorization": "Bearer x" };
    const properties = { responseTopic: REPLIES, correlationData: Buffer.of(1), userProperties };
    switchboard.answer({ topic: REQUESTS, payload: Buffer.from(rpc("GetTask", { id: "t1" })), properties });
    await switchboard.idle();
    expect([published.map(ruleOf), calls]).toEqual([["mqtt.plain_token"], []]);
  });

  it("an agent needs authentication, or a statement that it wants none", async () => {
    const broker = await startBroker();
    const mqtt = { publicUrl: "mqtts://broker.example" };
    expect((await failureOf(startEcho(broker, { mqtt }))).message).toMatch(/^mqtt would let other machines/);
    await expect(startEcho(broker, { mqtt, anonymous: true })).resolves.toHaveProperty("url");
  });
});
