import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { connect, serve } from "parley-a2a";
import { afterAll, describe, expect, it, onTestFinished } from "vitest";
import { demoAgent, demoCard } from "../../src/demo-agent.ts";
import { BINDINGS } from "../support/peer-basics.ts";
import { startSdkAgent } from "../support/sdk-agent.ts";
import { clientOf, failureOf, textsOf } from "./helpers.ts";

const sdk = await startSdkAgent();
afterAll(() => sdk.close());

describe.each(BINDINGS)("with an agent on the official SDK, over %s", (binding) => {
  const open = () => clientOf(sdk, { binding });

  it("sends text and Parts", async () => {
    const agent = await open();
    const reply = await agent.send(["Hello", { data: { n: 1 } }]);
    expect(agent.contract.interface.protocolBinding).toBe(binding);
    expect(reply).toMatchObject({
      state: "TASK_STATE_COMPLETED",
      text: "Hello",
      parts: [{}, { data: { n: 1 } }],
    });
    expect((await agent.getTask({ id: reply.task?.id ?? "" })).artifacts).toEqual(reply.task?.artifacts);
    const { tasks } = await agent.listTasks({ contextId: reply.task?.contextId });
    expect(tasks.map(({ id }) => id)).toEqual([reply.task?.id]);
  });

  it("streams each chunk once, and assembles them", async () => {
    const stream = (await open()).stream("ab", { metadata: { chunks: 3 } });
    expect(await textsOf(stream)).toEqual(["ab", "ab", "ab"]);
    expect(await stream.reply()).toMatchObject({ state: "TASK_STATE_COMPLETED", text: "ababab" });
  });

  it("answers a request for input, though the stream opens with the old status", async () => {
    const agent = await open();
    const question = await agent.stream("ask").reply();
    expect(question).toMatchObject({ state: "TASK_STATE_INPUT_REQUIRED", text: "What next?" });
    const again = await agent.stream("ask", { replyTo: question }).reply();
    expect(again.task?.status.message?.messageId).not.toBe(question.task?.status.message?.messageId);
    const done = await agent.stream("this", { replyTo: again }).reply();
    expect(done).toMatchObject({
      state: "TASK_STATE_COMPLETED",
      text: "this",
      task: { id: question.task?.id },
    });

    const next = await agent.send("more", { replyTo: done });
    expect(next.task?.contextId).toBe(done.task?.contextId);
    expect(next.task?.id).not.toBe(done.task?.id);
  });

  it("gives a Message or a failure as a reply", async () => {
    const agent = await open();
    expect(await agent.send("reply")).toMatchObject({ text: "A reply", message: { role: "ROLE_AGENT" } });
    expect(await agent.stream("reply").reply()).toMatchObject({
      text: "A reply",
      message: { role: "ROLE_AGENT" },
    });
    expect(await agent.send("fail")).toMatchObject({ state: "TASK_STATE_FAILED", text: "It failed" });
  });

  it("leaves a stream without success, then cancels and follows the task", async () => {
    const agent = await open();
    const stream = agent.stream("wait");
    for await (const event of stream) if (event.statusUpdate) break;
    const id = stream.task?.id ?? "";
    expect(await failureOf(stream.reply())).toMatchObject({ reason: "CANCELED", metadata: { taskId: id } });
    await agent.cancelTask({ id });
    expect((await agent.follow(id).reply()).state).toBe("TASK_STATE_CANCELED");
    expect((await failureOf(agent.subscribeToTask({ id }).reply())).reason).toBe("UNSUPPORTED_OPERATION");
    expect((await failureOf(agent.follow("nothing").reply())).reason).toBe("TASK_NOT_FOUND");
  });
});

it("keeps the result for a reader that leaves at the last event", async () => {
  const stream = (await clientOf(sdk)).stream("hi");
  for await (const event of stream) if (event.statusUpdate?.status.state === "TASK_STATE_COMPLETED") break;
  expect((await stream.reply()).text).toBe("hi");
});

it("manages push configs", async () => {
  const server = await serve({
    card: demoCard,
    agent: demoAgent,
    port: 0,
    store: "memory",
    logLevel: "silent",
  });
  onTestFinished(() => server.close());
  const agent = await clientOf(server);
  const taskId = (await agent.send("hi")).task?.id ?? "";
  const { id = "" } = await agent.createTaskPushNotificationConfig({
    taskId,
    url: "https://hooks.example.com/",
  });
  expect(await agent.getTaskPushNotificationConfig({ taskId, id })).toMatchObject({ id, taskId });
  expect((await agent.listTaskPushNotificationConfigs({ taskId })).configs).toHaveLength(1);
  await agent.deleteTaskPushNotificationConfig({ taskId, id });
  expect((await agent.listTaskPushNotificationConfigs({ taskId })).configs ?? []).toEqual([]);
});

it("lets a script exit without close(), and not before its work is done", async () => {
  const script = `
    const { connect } = await import(${JSON.stringify(new URL("../../src/client/connect.ts", import.meta.url))});
    for (const binding of ${JSON.stringify(BINDINGS)}) {
      const agent = await connect(${JSON.stringify(sdk.url)}, { binding });
      console.log((await agent.stream("hi", { metadata: { delayMs: 20 } }).reply()).text);
    }`;
  const { stdout } = await promisify(execFile)(process.execPath, [
    "--import=tsx",
    "--input-type=module",
    "-e",
    script,
  ]);
  expect(stdout).toBe("hi\nhi\nhi\n");
});

it.each([
  [{ timout: 5 }, /timout/],
  [{ timeout: 0 }, /timeout/],
  [{ binding: "SOAP" }, /no binding "SOAP"/],
  [{ parameters: { "x-note": "a\r\nb" } }, /x-note/],
])("refuses the options %j", async (options, message) => {
  const error = await failureOf(connect(sdk.url, options as object));
  expect(error).toMatchObject({ reason: "INVALID_CONFIGURATION", message: expect.stringMatching(message) });
});

it("does not let a chosen binding override policy", async () => {
  const options = { binding: "grpc", policy: { bindings: { forbid: ["GRPC"] } } };
  expect((await failureOf(connect(sdk.url, options))).reason).toBe("NEGOTIATION_FAILED");
});
