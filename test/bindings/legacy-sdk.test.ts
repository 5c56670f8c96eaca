// The official JS SDK's last 0.3 release as a caller. It holds our statement of 0.3 to the real schema.
import {
  ClientFactory,
  JsonRpcTransportFactory,
  RestTransportFactory,
  TaskNotFoundError,
} from "a2a-sdk-0.3/client";
import { GrpcTransportFactory } from "a2a-sdk-0.3/client/grpc";
import { describe, expect, it } from "vitest";
import { toLegacyCard } from "../../src/bindings/legacy/card.ts";
import { taskNotFound } from "../../src/protocol/errors.ts";
import { startScripted, statusUpdate, streamOf, TASK } from "./support/scripted.ts";
import { WIRES } from "./support/wires.ts";

const PARTS = [
  { kind: "text", text: "hello" },
  { kind: "file", file: { bytes: "AP8Q", mimeType: "image/png" } },
  { kind: "file", file: { uri: "https://a.example/f", mimeType: "text/plain" } },
  { kind: "data", data: { rows: [1, "two"] } },
];
const MESSAGE = { kind: "message", messageId: "m1", role: "user", parts: PARTS, metadata: { a: 1 } };
const WEBHOOK = {
  id: "w",
  url: "https://hooks.example",
  token: "t",
  authentication: { schemes: ["Bearer"], credentials: "c" },
};

async function clientFor({ binding, server }) {
  let card = {};
  let webhook = {};
  const artifactOf = ({ message }) => ({
    artifactId: "a",
    name: "Echo",
    description: "Same",
    parts: message.parts,
    metadata: { b: 2 },
  });
  const answers = {
    sendMessage: (request) => ({
      task: { ...TASK, history: [request.message], artifacts: [artifactOf(request)] },
    }),
    sendStreamingMessage: (request) =>
      streamOf(
        { task: TASK },
        { artifactUpdate: { taskId: "t1", contextId: "c1", artifact: artifactOf(request), lastChunk: true } },
        statusUpdate("COMPLETED"),
      ),
    getTask: ({ id }) => Promise.reject(taskNotFound(id)),
    cancelTask: ({ id }) => ({ ...TASK, id, status: { state: "TASK_STATE_CANCELED" } }),
    createTaskPushNotificationConfig(request) {
      webhook = request;
      return webhook;
    },
    getTaskPushNotificationConfig: () => webhook,
    listTaskPushNotificationConfigs: () => ({ configs: [webhook] }),
    getExtendedAgentCard: () => ({ ...card, name: "Extended" }),
  };
  const { url, calls } = await startScripted((request, _, operation) => answers[operation](request));
  card = {
    name: "Agent",
    description: "Echoes",
    version: "1",
    supportedInterfaces: [
      { url: server.address(new URL(url)), protocolBinding: binding, protocolVersion: "0.3" },
    ],
    capabilities: { streaming: true, pushNotifications: true, extendedAgentCard: true },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { bearer: { list: ["read"] } } }],
    defaultInputModes: ["*/*"],
    defaultOutputModes: ["*/*"],
    skills: [],
  };
  const transports = [new JsonRpcTransportFactory(), new RestTransportFactory(), new GrpcTransportFactory()];
  return { calls, client: await new ClientFactory({ transports }).createFromAgentCard(toLegacyCard(card)) };
}

describe.each(WIRES.filter(({ version }) => version === "0.3"))("$binding", (wire) => {
  const artifact = { artifactId: "a", name: "Echo", description: "Same", parts: PARTS, metadata: { b: 2 } };

  it("sends and streams every kind of Part", async () => {
    const { client, calls } = await clientFor(wire);
    const task = await client.sendMessage({
      message: MESSAGE,
      configuration: { pushNotificationConfig: WEBHOOK },
    });
    expect(task).toMatchObject({
      kind: "task",
      status: { state: "working" },
      history: [MESSAGE],
      artifacts: [artifact],
    });
    expect(calls[0].request.message.parts[1].raw).toEqual(Buffer.of(0, 255, 16));
    expect(calls[0].request.configuration).toEqual({
      taskPushNotificationConfig: { ...WEBHOOK, authentication: { scheme: "Bearer", credentials: "c" } },
    });
    const events = [];
    for await (const event of client.sendMessageStream({ message: MESSAGE })) events.push(event);
    expect(events).toMatchObject([
      { kind: "task" },
      { kind: "artifact-update", artifact, lastChunk: true },
      { kind: "status-update", final: true },
    ]);
  });

  it("cancels, fails, keeps webhooks and reads the extended card", async () => {
    const { client } = await clientFor(wire);
    const config = { taskId: "t1", pushNotificationConfig: WEBHOOK };
    expect(await client.cancelTask({ id: "t2" })).toMatchObject({ id: "t2", status: { state: "canceled" } });
    await expect(client.getTask({ id: "t3" })).rejects.toBeInstanceOf(TaskNotFoundError);
    expect(await client.setTaskPushNotificationConfig(config)).toEqual(config);
    expect(await client.getTaskPushNotificationConfig({ id: "t1", pushNotificationConfigId: "w" })).toEqual(
      config,
    );
    expect(await client.listTaskPushNotificationConfig({ id: "t1" })).toEqual([config]);
    expect(await client.getAgentCard()).toMatchObject({
      name: "Extended",
      preferredTransport: wire.binding,
      securitySchemes: { bearer: { type: "http", scheme: "Bearer" } },
      security: [{ bearer: ["read"] }],
    });
  });
});
