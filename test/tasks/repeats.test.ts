import { randomUUID } from "node:crypto";
import { A2AError, inputRequired, reply } from "parley-a2a";
import { describe, expect, it, vi } from "vitest";
import { gate, outline, start, storeFile } from "./harness.ts";

describe("repeated sends", () => {
  it.each([randomUUID(), randomUUID().toUpperCase(), "01ARZ3NDEKTSV4RRFFQ69G5FAV"])(
    "join one task under the id %s, at the same time or later",
    async (messageId) => {
      const work = gate();
      const agent = vi.fn(() => work.opened.then(() => "done"));
      const { send, stream } = await start(agent);
      const sends = Promise.all([1, 2, 3].map(() => send("go", { messageId })));
      await expect.poll(() => agent.mock.calls.length).toBe(1);
      work.open();
      const [first, ...others] = await sends;
      expect(others).toEqual([first, first]);
      expect(await outline(stream("go", { messageId }))).toEqual(["task COMPLETED"]);
      expect(agent).toHaveBeenCalledTimes(1);
    },
  );

  it("add a webhook that the first send lacked, once", async () => {
    const webhooks = { allow: { hosts: ["127.0.0.1"], schemes: ["http"] } };
    const { send, call, server } = await start(() => inputRequired("?"), { webhooks });
    const messageId = randomUUID();
    const { task } = await send("go", { messageId });
    const configuration = { taskPushNotificationConfig: { url: `${server.url}/hook` } };
    for (const _ of [1, 2]) await send("go", { messageId, configuration });
    const { configs } = await call("listTaskPushNotificationConfigs", { taskId: task.id });
    expect(configs).toMatchObject([configuration.taskPushNotificationConfig]);
  });

  it("are not repeats when the id was typed by hand, or the content differs", async () => {
    const agent = vi.fn(() => "done");
    const { send } = await start(agent);
    const messageId = randomUUID();
    await Promise.all([send("a", { messageId: "1" }), send("a", { messageId: "1" })]);
    await Promise.all([send("a", { messageId }), send("b", { messageId })]);
    expect(agent).toHaveBeenCalledTimes(4);
  });

  it("get the same Message again", async () => {
    const { send } = await start(() => reply(randomUUID()));
    const messageId = randomUUID();
    expect(await send("go", { messageId })).toEqual(await send("go", { messageId }));
  });

  it("join an answer that has already ended its task", async () => {
    const { send } = await start(({ task }) => (task ? "done" : inputRequired("?")));
    const answer = { messageId: randomUUID(), taskId: (await send("go")).task.id };
    expect(await send("yes", answer)).toEqual(await send("yes", answer));
  });

  it("run again after a refusal", async () => {
    const agent = vi.fn(() => "done").mockRejectedValueOnce(new A2AError("UNAVAILABLE", "Warming up."));
    const { send } = await start(agent);
    const messageId = randomUUID();
    await expect(send("go", { messageId })).rejects.toMatchObject({ reason: "UNAVAILABLE" });
    expect((await send("go", { messageId })).task.status.state).toBe("TASK_STATE_COMPLETED");
  });

  it("are joined across a restart", async () => {
    const store = storeFile();
    const messageId = randomUUID();
    const before = await start(() => "first", { store });
    const first = await before.send("go", { messageId });
    await before.server.close();
    const after = await start(() => "second", { store });
    expect(await after.send("go", { messageId })).toEqual(first);
  });
});
