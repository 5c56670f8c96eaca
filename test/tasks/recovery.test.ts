import { randomUUID } from "node:crypto";
import { inputRequired } from "parley-a2a";
import { describe, expect, it, vi } from "vitest";
import { gate, outline, start, storeFile, textIn } from "./harness.ts";

const noDrain = { timeouts: { drain: 1 } };

async function* twoSteps({ isResumed, task }) {
  if (isResumed) return `second after ${textIn(task.artifacts[0])}`;
  yield "first";
  await gate().opened;
}

describe("a task that a stopped server left at work", () => {
  it("fails with a clear status, and its stream never ends as a success", async () => {
    const store = storeFile();
    const before = await start(twoSteps, { store, ...noDrain });
    const { id } = await before.begin("go");
    const reading = outline(await before.call("subscribeToTask", { id })).catch((error) => error);
    await before.server.close();
    expect(await reading).toMatchObject({ reason: "UNAVAILABLE" });

    const agent = vi.fn();
    const after = await start(agent, { store });
    await expect.poll(() => after.stateOf(id)).toBe("TASK_STATE_FAILED");
    const task = await after.call("getTask", { id });
    expect(task.status.message.metadata.error.rule).toBe("task.interrupted");
    expect(task.artifacts.map(textIn)).toEqual(["first"]);
    expect(agent).not.toHaveBeenCalled();
  });

  it("is resumed when its agent declares that safe", async () => {
    const store = storeFile();
    const before = await start(twoSteps, { store, resumable: true, ...noDrain });
    const { id } = await before.begin("go");
    await before.server.close();

    const after = await start(twoSteps, { store, resumable: true });
    await expect.poll(() => after.stateOf(id)).toBe("TASK_STATE_COMPLETED");
    expect((await after.call("getTask", { id })).artifacts.map(textIn)).toEqual([
      "first",
      "second after first",
    ]);
  });

  it("is resumed with all of the request that set its turn off", async () => {
    const store = storeFile();
    const uri = "urn:example:units";
    const card = { name: "Units", description: "Measures.", capabilities: { extensions: [{ uri }] } };
    const options = { store, card, resumable: true, ...noDrain };
    const before = await start(({ task }) => (task ? gate().opened : inputRequired("?")), options);
    const { task } = await before.call("sendMessage", { ...before.requestOf("go"), metadata: { turn: 1 } });
    const configuration = { returnImmediately: true, acceptedOutputModes: ["text/plain"] };
    const answer = { ...before.requestOf("yes", { taskId: task.id, configuration }), metadata: { turn: 2 } };
    await before.call("sendMessage", answer, { "a2a-extensions": uri });
    await before.server.close();

    const agent = vi.fn();
    await start(agent, options);
    await expect
      .poll(() => agent.mock.lastCall?.[0])
      .toMatchObject({ metadata: { turn: 2 }, acceptedOutputModes: ["text/plain"], extensions: [uri] });
  });

  it("is resumed only so often, since it may be what stops the server", async () => {
    const agent = vi.fn(() => gate().opened);
    const options = { store: storeFile(), resumable: true, ...noDrain };
    let running = await start(agent, options);
    const { id } = await running.begin("go");
    for (let runs = 1; runs <= 11; runs++) {
      await expect.poll(() => agent.mock.calls.length).toBe(runs);
      await running.server.close();
      running = await start(agent, options);
    }
    await expect.poll(() => running.stateOf(id)).toBe("TASK_STATE_FAILED");
    expect(agent).toHaveBeenCalledTimes(11);
  });

  it("is not run again by a repeat, if it stopped before it had a task", async () => {
    const store = storeFile();
    const messageId = randomUUID();
    const agent = vi.fn(() => gate().opened);
    const before = await start(agent, { store, ...noDrain });
    const cutShort = before.send("go", { messageId }).catch((error) => error);
    await expect.poll(() => agent.mock.calls.length).toBe(1);
    await before.server.close();
    expect(await cutShort).toMatchObject({ reason: "UNAVAILABLE" });

    const after = await start(agent, { store });
    await expect(after.send("go", { messageId })).rejects.toMatchObject({ reason: "OUTCOME_UNKNOWN" });
    expect(agent).toHaveBeenCalledTimes(1);
  });
});

describe("a task that waits for input", () => {
  it("can be followed and answered after a restart", async () => {
    const store = storeFile();
    const agent = ({ task }) => (task ? "done" : inputRequired("?"));
    const before = await start(agent, { store });
    const taskId = (await before.send("go")).task.id;
    await before.server.close();
    const after = await start(agent, { store });
    const subscription = await after.call("subscribeToTask", { id: taskId });
    expect((await after.send("yes", { taskId })).task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(await outline(subscription)).toEqual(["task INPUT_REQUIRED", "WORKING", "done", "COMPLETED"]);
  });
});
