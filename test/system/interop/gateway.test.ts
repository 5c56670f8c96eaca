// `parley gateway` between two SDKs that share neither language nor binding.
import { describe, expect, it } from "vitest";
import { AGENTS, startAdkAgent } from "./agents.ts";
import { CLIENTS } from "./clients.ts";
import { startGatewayCommand } from "./parley.ts";
import { fileOf, messageOf, scenarios } from "./scenarios.ts";
import { CLIENT_SHORTFALLS } from "./shortfalls.ts";
import { running } from "./suite.ts";

describe.each([
  ["JavaScript", "GRPC", "Python", "JSONRPC"],
  ["Python", "JSONRPC", "Go", "HTTP+JSON"],
  ["Go", "HTTP+JSON", "JavaScript", "GRPC"],
])("a %s client on %s reaches a %s agent that speaks only %s", (caller, binding, callee, upstreamBinding) => {
  const upstream = running(() => AGENTS[callee](upstreamBinding));
  const agent = running(() => startGatewayCommand(upstream().url));
  scenarios({ client: running(CLIENTS[caller]), agent, binding, ...CLIENT_SHORTFALLS[caller]?.[binding] });
});

describe("an agent served by Google ADK", () => {
  const upstream = running(startAdkAgent);
  // The card that ADK makes names only text/plain, whatever the agent takes.
  const modes = ["text/plain", "application/octet-stream"];
  const card = { defaultInputModes: modes, defaultOutputModes: modes };
  const gateway = running(() => startGatewayCommand(upstream().url, { card }));
  const call = (binding, operation, parts) =>
    CLIENTS.JavaScript().call({ url: gateway().url, binding, operation, request: messageOf(parts) });

  it("echoes text and a file to a REST caller", async () => {
    const { raw, mediaType } = fileOf(1024);
    const parts = [{ text: "hello" }, { raw, mediaType }];
    expect(await call("HTTP+JSON", "sendMessage", parts)).toMatchObject([
      { task: { status: { state: "TASK_STATE_COMPLETED" }, artifacts: [{ parts }] } },
    ]);
  });

  it("streams to a gRPC caller", async () => {
    const parts = [{ text: "hello" }];
    const events = await call("GRPC", "sendStreamingMessage", parts);
    const artifacts = events.flatMap(
      (event) => event.task?.artifacts ?? event.artifactUpdate?.artifact ?? [],
    );
    expect(artifacts).toMatchObject([{ parts }]);
    expect(events.at(-1)).toHaveProperty("statusUpdate.status.state", "TASK_STATE_COMPLETED");
  });
});
