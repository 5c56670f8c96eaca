// What any client and any agent must be able to do together. Agents behave as test/peers/README.md says.
import { createHash, randomUUID } from "node:crypto";
import { expect, it } from "vitest";
import type { Binding, RunningAgent } from "../../support/peer-basics.ts";
import type { PeerClient } from "./clients.ts";
import type { Shortfalls } from "./shortfalls.ts";

const MiB = 1024 * 1024;

export interface Route extends Shortfalls {
  readonly client: () => PeerClient;
  readonly agent: () => RunningAgent;
  readonly binding: Binding;
}

export function fileOf(bytes: number) {
  const raw = createHash("shake256", { outputLength: bytes }).digest("base64");
  return { raw, mediaType: "application/octet-stream", filename: "noise.bin" };
}

export function messageOf(parts, members = {}) {
  return { message: { messageId: randomUUID(), role: "ROLE_USER", parts, ...members } };
}

/** Keeps megabytes out of a failure's report. */
function summaryOf({ raw = "", mediaType, filename }) {
  return { sha256: createHash("sha256").update(raw).digest("hex"), mediaType, filename };
}

export function scenarios({ client, agent, binding, fileMiB = 5, ...shortfalls }: Route) {
  const call = (operation, request) => client().call({ url: agent().url, binding, operation, request });
  const one = async (operation, request) => (await call(operation, request))[0];
  const say = (text, members?) => one("sendMessage", messageOf([{ text }], members));
  // Each SDK names errors in its own way, so the name is matched together with the message.
  const failure = (outcome) =>
    outcome.then(
      () => "no failure",
      (error) => `${error.reason} ${error.name} ${error.message}`,
    );

  it("sends text and data, and reads the task back", async () => {
    const parts = [
      { text: "Grüße, 世界 🌍\n" },
      { data: { rows: [1, 2.5, "three", true], nested: { a: "b" } } },
    ];
    const { task } = await one("sendMessage", messageOf(parts));
    const finished = { status: { state: "TASK_STATE_COMPLETED" }, artifacts: [{ parts }] };
    expect(task).toMatchObject(finished);
    expect(await one("getTask", { id: task.id })).toMatchObject({ ...finished, contextId: task.contextId });
  });

  it("gets a Message in place of a task", async () => {
    expect(await say("reply")).toMatchObject({ message: { parts: [{ text: "A reply" }] } });
  });

  it("streams a task chunk by chunk", async () => {
    const parts = [{ text: "tick" }];
    const events = await call("sendStreamingMessage", messageOf(parts, { metadata: { chunks: 3 } }));
    const chunks = events.flatMap((event) => event.artifactUpdate ?? []);
    expect(events[0]).toHaveProperty("task.id");
    expect(chunks).toMatchObject(Array(3).fill({ artifact: { parts }, taskId: events[0].task.id }));
    const appends = !shortfalls.losesAppendFlag;
    expect(chunks.map(({ append }) => Boolean(append))).toEqual([false, appends, appends]);
    expect(events.at(-1)).toHaveProperty("statusUpdate.status.state", "TASK_STATE_COMPLETED");
  });

  it("answers a question in the same task", async () => {
    const { task } = await say("ask");
    const question = { parts: [{ text: "What next?" }] };
    expect(task.status).toMatchObject({ state: "TASK_STATE_INPUT_REQUIRED", message: question });
    expect(await say("this", { taskId: task.id, contextId: task.contextId })).toMatchObject({
      task: {
        id: task.id,
        status: { state: "TASK_STATE_COMPLETED" },
        artifacts: [{ parts: [{ text: "this" }] }],
      },
    });
  });

  it("cancels a running task", async () => {
    const configuration = { returnImmediately: true };
    const { task } = await one("sendMessage", { ...messageOf([{ text: "wait" }]), configuration });
    const state = async () => (await one("getTask", { id: task.id })).status.state;
    await expect.poll(state, { timeout: 20_000 }).toBe("TASK_STATE_WORKING");
    expect(await one("cancelTask", { id: task.id })).toHaveProperty("status.state", "TASK_STATE_CANCELED");
    expect(await state()).toBe("TASK_STATE_CANCELED");
  });

  it("learns why a task failed", async () => {
    const { task } = await say("fail");
    expect(task.status).toMatchObject({
      state: "TASK_STATE_FAILED",
      message: { parts: [{ text: "It failed" }] },
    });
  });

  it("is told that a task does not exist", async () => {
    expect(await failure(call("getTask", { id: randomUUID() }))).toMatch(/not.?found|-32001/i);
  });

  it("is told that a finished task cannot be canceled", async () => {
    const { task } = await say("hello");
    expect(await failure(call("cancelTask", { id: task.id }))).toMatch(
      shortfalls.notCancelable ?? /not.?cancelable|-32002/i,
    );
  });

  it(`sends a ${fileMiB} MiB file and gets it back`, async () => {
    const file = fileOf(fileMiB * MiB);
    const { task } = await one("sendMessage", messageOf([file]));
    const filename = shortfalls.losesFilename ? undefined : file.filename;
    expect(summaryOf(task.artifacts[0].parts[0])).toEqual(summaryOf({ ...file, filename }));
  });
}
