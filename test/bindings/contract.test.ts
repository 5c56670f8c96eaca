// One agent, served for real, means the same over every binding and version.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { generateApiKey, hashApiKey, inputRequired, reply, working } from "../../src/index.ts";
import { SILENT } from "../../src/protocol/logger.ts";
import { createAuthority } from "../support/certificates.ts";
import { eventually } from "./support/eventually.ts";
import { serveOnEveryWire } from "./support/scripted.ts";
import { dial, eventsOf, failureOf, itemsOf, WIRES } from "./support/wires.ts";

const EXTENSION = "urn:example:extension";
const KEY = generateApiKey();
const PARTS = [
  { text: "héllo", mediaType: "text/markdown", metadata: { empty: "", none: null } },
  { raw: Buffer.from("a,b\n1,2\n"), mediaType: "text/csv", filename: "rows.csv" },
  { data: { n: 1, list: [], nested: { half: 0.5, no: false } } },
  { data: [1, "two"] },
];

const card = {
  name: "Contract",
  description: "Does what a message's first text says, or else echoes it.",
  defaultInputModes: ["*/*"],
  defaultOutputModes: ["*/*"],
  capabilities: { extensions: [{ uri: EXTENSION }] },
};

async function* agent({ message, signal }) {
  const order = message.parts[0].text;
  if (order === "ask") return inputRequired("Which one?");
  if (order === "reply") return reply("Directly");
  yield working();
  if (order === "wait") await once(signal, "abort");
  return message.parts;
}

function send(parts, more = {}, configuration = undefined) {
  const content = typeof parts === "string" ? [{ text: parts }] : parts;
  return { message: { messageId: randomUUID(), role: "ROLE_USER", parts: content, ...more }, configuration };
}

function summary({ task, statusUpdate, artifactUpdate }) {
  return artifactUpdate
    ? "artifact"
    : (task ?? statusUpdate).status.state.replace("TASK_STATE_", task ? "task " : "");
}

const servers = {};
let authority = null;

beforeAll(async () => {
  const options = {
    card,
    agent,
    port: 0,
    store: "memory",
    versions: ["1.0", "0.3"],
    logger: SILENT,
  };
  authority = await createAuthority();
  servers.plain = await serveOnEveryWire(options);
  servers.guarded = await serveOnEveryWire(
    {
      ...options,
      tls: await authority.server(),
      auth: { apiKeys: [{ name: "ada", sha256: hashApiKey(KEY) }] },
      extendedCard: { description: "For members" },
    },
    authority.ca,
  );
});

afterAll(() => Promise.all(Object.values(servers).map((server) => server.close())));

describe.each(WIRES)("$binding $version", (wire) => {
  const open = () => dial(wire, servers.plain.url);

  it("completes a task that reads the same over every other binding", async () => {
    const { task } = await open()("sendMessage", send(PARTS));
    expect(task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(task.artifacts[0].parts).toEqual(PARTS);
    for (const other of WIRES)
      expect(await dial(other, servers.plain.url)("getTask", { id: task.id })).toEqual(task);
  });

  it("answers with a message", async () => {
    expect(await open()("sendMessage", send("reply"))).toMatchObject({
      message: { role: "ROLE_AGENT", parts: [{ text: "Directly" }] },
    });
  });

  it("streams a task in order, with rising numbers, and echoes its extensions", async () => {
    const call = { parameters: { "a2a-extensions": `${EXTENSION},urn:unknown` }, replyParameters: {} };
    const items = await itemsOf(open()("sendStreamingMessage", send("echo"), call));
    expect(items.map(({ event }) => summary(event))).toEqual([
      "task SUBMITTED",
      "WORKING",
      "artifact",
      "COMPLETED",
    ]);
    expect(items.map(({ sequence }) => sequence - items[0].sequence)).toEqual([0, 1, 2, 3]);
    expect(call.replyParameters["a2a-extensions"]).toBe(EXTENSION);
  });

  it("asks for input, and shows a subscriber the follow-up", async () => {
    const invoke = open();
    const asked = await eventsOf(invoke("sendStreamingMessage", send("ask")));
    expect(summary(asked.at(-1))).toBe("INPUT_REQUIRED");
    const { id } = asked[0].task;
    const subscription = await invoke("subscribeToTask", { id });
    const { task } = await invoke("sendMessage", send("this one", { taskId: id }, { historyLength: 1 }));
    expect(task.history).toHaveLength(1);
    const seen = (await eventsOf(subscription)).map(summary);
    expect([seen[0], seen.at(-1)]).toEqual(["task INPUT_REQUIRED", "COMPLETED"]);
  });

  it("keeps a task running without its stream, resumes after a number, and cancels", async () => {
    const invoke = open();
    const stream = await invoke("sendStreamingMessage", send("wait"));
    const [{ event, sequence }] = (await stream.next()).value;
    await stream.return();
    const { id } = event.task;
    const resumed = await invoke(
      "subscribeToTask",
      { id },
      { parameters: { "last-event-id": String(sequence) } },
    );
    await eventually(async () => summary({ task: await invoke("getTask", { id }) })).toBe("task WORKING");
    expect(summary({ task: await invoke("cancelTask", { id }) })).toBe("task CANCELED");
    expect((await eventsOf(resumed)).map(summary)).toEqual(["WORKING", "CANCELED"]);
  });

  it("returns at once if asked, and keeps webhooks", async () => {
    const invoke = open();
    const { task } = await invoke("sendMessage", send("wait", {}, { returnImmediately: true }));
    await invoke("cancelTask", { id: task.id });
    const key = { taskId: task.id, id: "w" };
    const webhook = { ...key, url: "https://hooks.invalid/a" };
    expect(await invoke("createTaskPushNotificationConfig", webhook)).toEqual(webhook);
    expect(await invoke("getTaskPushNotificationConfig", key)).toEqual(webhook);
    expect(await invoke("listTaskPushNotificationConfigs", { taskId: task.id })).toEqual({
      configs: [webhook],
    });
    await invoke("deleteTaskPushNotificationConfig", key);
    expect(await invoke("listTaskPushNotificationConfigs", { taskId: task.id })).toEqual({});
  });

  it("refuses for the same reasons", async () => {
    const invoke = open();
    const { task } = await invoke("sendMessage", send("echo"));
    const refusals = [
      [["getTask", { id: "missing" }], { reason: "TASK_NOT_FOUND" }],
      [["subscribeToTask", { id: "missing" }], { reason: "TASK_NOT_FOUND" }],
      [["cancelTask", { id: task.id }], { reason: "TASK_NOT_CANCELABLE" }],
      [["subscribeToTask", { id: task.id }], { reason: "UNSUPPORTED_OPERATION" }],
      [
        ["getTask", { id: task.id }, { parameters: { "a2a-version": "99.0" } }],
        { reason: "VERSION_NOT_SUPPORTED" },
      ],
      [
        ["sendMessage", send("echo", { messageId: "" })],
        { reason: "INVALID_PARAMS", field: "message.messageId" },
      ],
      [
        ["sendMessage", send([PARTS[0], { raw: Buffer.of(1) }])],
        { rule: expect.stringMatching(/^part\./), field: "message.parts[1]" },
      ],
    ];
    for (const [call, expected] of refusals) expect(await failureOf(invoke(...call))).toMatchObject(expected);
  });

  it("signs in over TLS", async () => {
    const invoke = dial(wire, servers.guarded.url, { tls: { ca: authority.ca } });
    expect((await failureOf(invoke("sendStreamingMessage", send("echo")))).reason).toBe("UNAUTHENTICATED");
    const extended = await invoke("getExtendedAgentCard", {}, { parameters: { "x-api-key": KEY } });
    expect(extended.description).toBe("For members");
  });
});
