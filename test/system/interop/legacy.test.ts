// Real 0.3 releases on one side of `parley gateway`, and 1.0 peers on the other.
import { describe, expect, it } from "vitest";
import { BINDINGS } from "../../support/peer-basics.ts";
import { AGENTS, LEGACY_AGENTS } from "./agents.ts";
import { CLIENTS, LEGACY_CLIENTS } from "./clients.ts";
import { startGatewayCommand } from "./parley.ts";
import { fileOf, messageOf, scenarios } from "./scenarios.ts";
import { AGENT_SHORTFALLS, CLIENT_SHORTFALLS } from "./shortfalls.ts";
import { running } from "./suite.ts";

/** An echo would hide bytes that are misread one way and miswritten the other, so ask the agent itself. */
function itDeliversTheSameBytes(sender, reader) {
  const call = async ({ client, agent, binding }, operation, request) =>
    (await client().call({ url: agent().url, binding, operation, request }))[0];

  it("delivers the very bytes of a file", async () => {
    const file = fileOf(1024);
    const { task } = await call(sender, "sendMessage", messageOf([file]));
    expect(await call(reader, "getTask", { id: task.id })).toHaveProperty(
      "artifacts.0.parts.0.raw",
      file.raw,
    );
  });
}

describe.each(Object.entries(LEGACY_AGENTS))("a 1.0 client reaches an agent on the %s SDK", (name, start) => {
  const ownClient = running(LEGACY_CLIENTS[name]);

  describe.each(BINDINGS)("that speaks %s", (binding) => {
    const upstream = running(() => start(binding));
    const gateway = running(() => startGatewayCommand(upstream().url));
    const route = { client: CLIENTS.JavaScript, agent: gateway, binding: "JSONRPC" };
    scenarios({ ...route, ...AGENT_SHORTFALLS[name]?.[binding] });
    itDeliversTheSameBytes(route, { client: ownClient, agent: upstream, binding });
  });
});

describe("a 1.0 agent", () => {
  const upstream = running(() => AGENTS.JavaScript("JSONRPC"));
  const gateway = running(() => startGatewayCommand(upstream().url, { versions: ["1.0", "0.3"] }));

  describe.each(Object.entries(LEGACY_CLIENTS))("is reached by the %s SDK's client", (name, start) => {
    const client = running(start);

    describe.each(BINDINGS)("over %s", (binding) => {
      const route = { client, agent: gateway, binding };
      scenarios({ ...route, ...CLIENT_SHORTFALLS[name]?.[binding] });
      itDeliversTheSameBytes(route, { client: CLIENTS.JavaScript, agent: upstream, binding: "JSONRPC" });
    });
  });
});
