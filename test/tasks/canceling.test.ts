import { setImmediate as pause } from "node:timers/promises";
import { inputRequired, working } from "parley-a2a";
import { describe, expect, it } from "vitest";
import { gate, outline, start, storeFile } from "./harness.ts";

describe("canceling", () => {
  it("aborts the agent, answers its waiting caller and ends its streams", async () => {
    const started = gate();
    let seen: { taskId: string; signal: AbortSignal };
    const { send, call } = await start(async function* ({ taskId, signal }) {
      seen = { taskId, signal };
      yield working();
      started.open();
      await gate().opened;
    });
    const blocked = send("go");
    await started.opened;
    const subscription = await call("subscribeToTask", { id: seen.taskId });
    expect((await call("cancelTask", { id: seen.taskId })).status.state).toBe("TASK_STATE_CANCELED");
    expect(seen.signal.aborted).toBe(true);
    expect((await blocked).task.status.state).toBe("TASK_STATE_CANCELED");
    expect(await outline(subscription)).toEqual(["task WORKING", "CANCELED"]);
  });

  it("cancels a waiting task, and refuses an ended one", async () => {
    const { send, call } = await start(() => inputRequired("?"));
    const { id } = (await send("go")).task;
    expect((await call("cancelTask", { id })).status.state).toBe("TASK_STATE_CANCELED");
    await expect(call("cancelTask", { id })).rejects.toMatchObject({ reason: "TASK_NOT_CANCELABLE" });
  });

  it.each([
    ["memory", () => "memory"],
    ["SQLite", storeFile],
  ])("keeps the first terminal state of every race on %s", async (_, store) => {
    const finishes = new Map();
    const { begin, call, stateOf } = await start(
      async function* ({ taskId }) {
        finishes.set(taskId, gate());
        yield working();
        await finishes.get(taskId).opened;
        yield "result";
      },
      { store: store() },
    );
    for (let round = 0; round < 40; round++) {
      const { id } = await begin("go");
      const cancel = call("cancelTask", { id }).then(
        ({ status }) => status.state,
        ({ reason }) => (reason === "TASK_NOT_CANCELABLE" ? "TASK_STATE_COMPLETED" : reason),
      );
      for (let delay = 0; delay < round % 8; delay++) await pause();
      finishes.get(id).open();
      const state = await cancel;
      const log = await outline(call("subscribeToTask", { id }, { "last-event-id": "2" }));
      expect(log.at(-1)).toBe(state.slice(11));
      expect(await stateOf(id)).toBe(state);
    }
  });
});
