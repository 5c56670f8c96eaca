import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Part } from "parley-a2a";
import { expect, it, onTestFinished } from "vitest";
import { IDS, jsonRpcAt, startScriptedAgent, statusEvent, taskIn } from "../support/scripted-agent.ts";
import { clientOf, failureOf } from "./helpers.ts";

const completing = { SendMessage: ({ result }) => result({ task: taskIn("COMPLETED") }) };
const NOT_A_PICTURE = { raw: Buffer.from("%PDF-1.7\n%%EOF\n").toString("base64"), mediaType: "image/png" };

it("refuses a bad message before anything is sent", async () => {
  const peer = await startScriptedAgent(completing, { defaultInputModes: ["text/plain"] });
  const agent = await clientOf(peer, { policy: { maxContentSize: "1KiB" } });
  const twoContents = { text: "a", data: 1 } as unknown as Part;
  expect(await failureOf(agent.send(twoContents))).toMatchObject({
    rule: "part.oneof",
    field: "message.parts[0]",
  });
  expect((await failureOf(agent.stream(twoContents).reply())).rule).toBe("part.oneof");
  expect((await failureOf(agent.send({ data: 1 }))).reason).toBe("CONTENT_TYPE_NOT_SUPPORTED");
  expect((await failureOf(agent.send("x".repeat(2000)))).rule).toBe("policy.max_content_size");
  expect(peer.calls).toEqual([]);
});

it("refuses a bad artifact, however it arrives", async () => {
  const artifact = { artifactId: "a", parts: [NOT_A_PICTURE as unknown as Part] };
  const task = { ...taskIn("COMPLETED"), artifacts: [artifact] };
  const agent = await clientOf(
    await startScriptedAgent({
      SendMessage: ({ result }) => result({ task }),
      GetTask: ({ result }) => result(task),
      ListTasks: ({ result }) => result({ tasks: [task], nextPageToken: "", pageSize: 1, totalSize: 1 }),
      SendStreamingMessage: ({ events }) =>
        events(
          { task: taskIn("WORKING") },
          { artifactUpdate: { ...IDS, artifact } },
          statusEvent("COMPLETED"),
        ).end(),
    }),
  );
  const calls = [
    agent.send("hi"),
    agent.stream("hi").reply(),
    agent.getTask({ id: "t1" }),
    agent.listTasks(),
  ];
  for (const error of await Promise.all(calls.map(failureOf))) {
    expect(error).toMatchObject({ reason: "INVALID_AGENT_RESPONSE", rule: "part.media_type_mismatch" });
  }
});

it("downloads from the origin that was typed, and from no other private one", async () => {
  let requests = 0;
  const other = createServer((_, response) => response.end(`${++requests}`)).listen(0, "127.0.0.1");
  onTestFinished(() => void other.close());
  await once(other, "listening");
  const peer = await startScriptedAgent({});
  const agent = await clientOf(peer);

  const content = await agent.download({ url: `${peer.url}/file`, mediaType: "application/json" });
  expect(JSON.parse(Buffer.from(await content.bytes()).toString()).name).toBe("Scripted");
  const url = `http://127.0.0.1:${(other.address() as AddressInfo).port}/file`;
  expect((await failureOf(agent.download({ url }))).rule).toMatch(/^part\./);
  expect(requests).toBe(0);
});

it("sends the version, tenant, parameters and offered extensions, and reports those activated", async () => {
  const peer = await startScriptedAgent({
    SendMessage: (exchange) => {
      exchange.response.setHeader("A2A-Extensions", "urn:x:offered");
      completing.SendMessage(exchange);
    },
  });
  peer.card = {
    supportedInterfaces: [{ ...jsonRpcAt(peer.url), tenant: "acme" }],
    capabilities: { extensions: [{ uri: "urn:x:offered" }] },
  };
  const wire: string[] = [];
  const agent = await clientOf(peer, {
    extensions: ["urn:x:offered", "urn:x:absent"],
    parameters: { "X-Team": "red", "X-Job": "none" },
    onWire: (direction) => wire.push(direction),
  });
  const replyParameters = {};
  await agent.send("hi", { parameters: { "x-JOB": "7" }, replyParameters });
  expect(peer.calls[0]).toMatchObject({
    params: { tenant: "acme" },
    headers: { "a2a-version": "1.0", "a2a-extensions": "urn:x:offered", "x-team": "red", "x-job": "7" },
  });
  expect(replyParameters).toEqual({ "a2a-extensions": "urn:x:offered" });
  expect(wire).toEqual(["sent", "received"]);
});

it("tells a timeout from an abort and from close(), and says that the outcome is unknown", async () => {
  const peer = await startScriptedAgent({ SendMessage: () => {} });
  const agent = await clientOf(peer);
  expect(await failureOf(agent.send("hi", { timeout: "50ms" }))).toMatchObject({
    reason: "DEADLINE_EXCEEDED",
  });
  expect(await failureOf(agent.send("hi", { signal: AbortSignal.abort() }))).toMatchObject({
    reason: "CANCELED",
  });

  const controller = new AbortController();
  const options = { signal: controller.signal, messageId: "m1" };
  const [aborted, closed] = [
    failureOf(agent.send("hi", options)),
    failureOf(agent.send("hi", { messageId: "m2" })),
  ];
  await expect
    .poll(() => peer.calls.filter(({ params }) => /^m\d$/.test(params.message.messageId)))
    .toHaveLength(2);
  controller.abort();
  expect(await aborted).toMatchObject({
    reason: "CANCELED",
    metadata: { outcome: "unknown", messageId: "m1" },
  });
  await agent.close();
  expect(await closed).toMatchObject({
    reason: "CANCELED",
    metadata: { outcome: "unknown", messageId: "m2" },
  });
  expect(await failureOf(agent.send("hi"))).toMatchObject({ reason: "CANCELED", unsent: true });
});

it("lets a signal stop the connecting, and not the calls that follow", async () => {
  const peer = await startScriptedAgent(completing);
  const controller = new AbortController();
  const agent = await clientOf(peer, { signal: controller.signal });
  controller.abort();
  expect((await agent.send("hi")).state).toBe("TASK_STATE_COMPLETED");
  expect((await failureOf(clientOf(peer, { signal: controller.signal }))).reason).toBe("CANCELED");
});
