import { setImmediate as pause } from "node:timers/promises";
import { inputRequired, working } from "parley-a2a";
import { describe, expect, it } from "vitest";
import { gate, itemsOf, outline, start, storeFile, textIn } from "./harness.ts";

const numbers = (count) => Array.from({ length: count }, (_, index) => `${index} `);

describe.each([
  ["memory", () => "memory"],
  ["SQLite", storeFile],
])("streams on %s", (_, store) => {
  it("gives subscribers that join at any moment the whole artifact, in one order", async () => {
    const lastJoined = gate();
    const { begin, call } = await start(
      async function* () {
        for (const chunk of numbers(300)) yield await pause(chunk);
        await lastJoined.opened;
      },
      { store: store() },
    );
    const { id } = await begin("go");
    const readers = [];
    for (let count = 0; count < 12; count++) readers.push(itemsOf(await call("subscribeToTask", { id })));
    lastJoined.open();
    for (const items of await Promise.all(readers)) {
      const pieces = items.flatMap(
        ({ event }) => event.task?.artifacts ?? event.artifactUpdate?.artifact ?? [],
      );
      expect(pieces.map(textIn).join("")).toBe(numbers(300).join(""));
      expect(items.map(({ sequence }) => sequence - items[0].sequence)).toEqual([...items.keys()]);
    }
  });

  it("runs on past a stalled reader, which then catches up from the log", async () => {
    const chunk = "x".repeat(64 * 1024);
    const stalled = gate();
    const { begin, call, stateOf } = await start(
      async function* () {
        yield working();
        await stalled.opened;
        for (const number of numbers(400)) yield number + chunk;
      },
      { store: store() },
    );
    const { id } = await begin("go");
    const stream = await call("subscribeToTask", { id });
    stalled.open();
    await expect.poll(() => stateOf(id), { timeout: 20_000 }).toBe("TASK_STATE_COMPLETED");
    const chunks = (await outline(stream)).slice(1, -1);
    expect(chunks.map((text) => text.slice(0, -chunk.length))).toEqual(numbers(400));
  });

  it("resumes after an event number, even once the task has ended", async () => {
    const { send, call } = await start(() => ["a"], { store: store() });
    const { id } = (await send("go")).task;
    const resume = (after) => call("subscribeToTask", { id }, { "last-event-id": after });
    expect(await outline(resume("2"))).toEqual(["a", "COMPLETED"]);
    await expect(resume("4")).rejects.toMatchObject({ reason: "UNSUPPORTED_OPERATION" });
    await expect(resume("5")).rejects.toMatchObject({ reason: "INVALID_PARAMS" });
    await expect(call("subscribeToTask", { id })).rejects.toMatchObject({ reason: "UNSUPPORTED_OPERATION" });
  });

  it("ends a send at a question, and a subscription only at the end of the task", async () => {
    const { stream, send, call } = await start(({ task }) => (task ? "done" : inputRequired("?")), {
      store: store(),
    });
    const [{ event }, ...rest] = await itemsOf(stream("go"));
    expect(rest.at(-1).event.statusUpdate.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
    const subscription = await call("subscribeToTask", { id: event.task.id });
    await send("answer", { taskId: event.task.id });
    expect(await outline(subscription)).toEqual(["task INPUT_REQUIRED", "WORKING", "done", "COMPLETED"]);
  });

  it("lets a task outlive the caller that hung up on it", async () => {
    const hungUp = gate();
    const { stream, stateOf } = await start(
      async function* ({ signal }) {
        yield working();
        await hungUp.opened;
        signal.throwIfAborted();
      },
      { store: store() },
    );
    let id: string;
    for await (const [{ event }] of await stream("go")) {
      id = event.task.id;
      break;
    }
    expect(await stateOf(id)).toBe("TASK_STATE_WORKING");
    hungUp.open();
    await expect.poll(() => stateOf(id)).toBe("TASK_STATE_COMPLETED");
  });

  it("answers other calls while an agent yields without ever waiting", async () => {
    const { begin, call } = await start(
      function* () {
        for (;;) yield "more";
      },
      { store: store() },
    );
    const { id } = await begin("go");
    expect((await call("cancelTask", { id })).status.state).toBe("TASK_STATE_CANCELED");
  });
});
