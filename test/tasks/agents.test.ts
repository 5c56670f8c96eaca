import { setTimeout as sleep } from "node:timers/promises";
import { A2AError, artifact, authRequired, inputRequired, rejected, reply, working } from "parley-a2a";
import { describe, expect, it } from "vitest";
import { gate, itemsOf, outline, start, textIn } from "./harness.ts";

describe("an agent's outputs", () => {
  it("makes an artifact of what a plain function returns", async () => {
    const { send } = await start(({ text }) => text.toUpperCase());
    const { task } = await send("hello");
    expect(task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(task.artifacts.map(textIn)).toEqual(["HELLO"]);
    expect(task.history).toMatchObject([{ role: "ROLE_USER", taskId: task.id, contextId: task.contextId }]);
  });

  it.each([
    [
      "an async generator",
      async function* () {
        yield "a";
        yield "b";
        return "c";
      },
    ],
    [
      "a plain generator",
      function* () {
        yield* ["a", "b", "c"];
      },
    ],
  ])("streams what %s yields as chunks of one artifact", async (_, agent) => {
    const { send, stream } = await start(agent);
    expect(await outline(stream("go"))).toEqual(["task SUBMITTED", "WORKING", "a", "b", "c", "COMPLETED"]);
    expect((await send("go")).task.artifacts.map(textIn)).toEqual(["abc"]);
  });

  it("keeps named artifacts apart, appending or replacing as asked", async () => {
    const { send } = await start(function* () {
      yield artifact("draft", { artifactId: "report" });
      yield artifact("1", { name: "log" });
      yield artifact("2", { append: true });
      yield artifact("final", { artifactId: "report" });
    });
    expect((await send("go")).task.artifacts.map(textIn)).toEqual(["final", "12"]);
  });

  it("answers with a Message and makes no task", async () => {
    const { send, stream, call } = await start(() => reply("hi"));
    const { message } = await send("hello");
    expect(message).toMatchObject({ role: "ROLE_AGENT", parts: [{ text: "hi" }] });
    expect(await outline(stream("hello"))).toEqual(["message hi"]);
    expect((await call("listTasks", { contextId: message.contextId })).tasks).toEqual([]);
  });

  it("answers with a Message however long its check takes", async () => {
    const scanner = { name: "slow", scan: () => sleep(300, undefined) };
    const card = { name: "Files", description: "Replies with one.", defaultOutputModes: ["*/*"] };
    const file = { raw: Buffer.from("hi"), mediaType: "text/plain" };
    const { stream, call } = await start(() => reply(["slow", file]), { card, parts: { scanner } });
    expect(await outline(stream("hello", { contextId: "c" }))).toEqual(["message slow"]);
    expect((await call("listTasks", { contextId: "c" })).tasks).toEqual([]);
  });

  it("never appends to an artifact that it has not begun", async () => {
    const { stream } = await start(function* () {
      for (const word of ["a", "b"]) yield artifact(word, { artifactId: "words", append: true });
    });
    const chunks = (await itemsOf(stream("go"))).flatMap(({ event }) => event.artifactUpdate ?? []);
    expect(chunks.map(({ append = false }) => append)).toEqual([false, true]);
  });

  it("stops a generator at the first terminal state", async () => {
    let cleanedUp = false;
    const { send } = await start(function* () {
      try {
        yield rejected("no");
        yield "late";
      } finally {
        cleanedUp = true;
      }
    });
    const { task } = await send("go");
    expect([task.status.state, task.artifacts, cleanedUp]).toEqual(["TASK_STATE_REJECTED", undefined, true]);
  });

  it("keeps the record safe from an agent that changes its objects", async () => {
    const { call, requestOf } = await start(function* ({ message }) {
      const [part] = message.parts;
      part.data.n = 2;
      yield part;
      part.data.n = 3;
    });
    const { task } = await call("sendMessage", requestOf("", { parts: [{ data: { n: 1 } }] }));
    expect([task.history[0].parts, task.artifacts[0].parts]).toEqual([
      [{ data: { n: 1 } }],
      [{ data: { n: 2 } }],
    ]);
  });
});

describe("an agent's failures", () => {
  it("fails the task with an error id and none of the exception", async () => {
    const lines = [];
    const logger = { debug() {}, info() {}, warn() {}, error: (fields) => lines.push(fields) };
    const { send } = await start(() => Promise.reject(new Error("secret /srv/path")), { logger });
    const { status } = (await send("go")).task;
    expect(status.state).toBe("TASK_STATE_FAILED");
    expect(JSON.stringify(status)).not.toContain("secret");
    expect(lines).toMatchObject([
      { errorId: status.message.metadata.error.errorId, err: { message: "secret /srv/path" } },
    ]);
  });

  it.each([
    ["an A2AError with a made-up reason", () => Promise.reject(new A2AError("No such city"))],
    ["a status with a made-up state", () => ({ state: "done", says: "Bye" })],
  ])("fails the task on %s, and keeps it readable", async (_, agent) => {
    const { send, stateOf } = await start(agent);
    expect(await stateOf((await send("go")).task.id)).toBe("TASK_STATE_FAILED");
  });

  it("reports an A2AError whose details are not text, before or after an output", async () => {
    const { send } = await start(function* ({ text }) {
      if (text === "late") yield working();
      throw new A2AError("INVALID_PARAMS", "Too many.", { field: ["guests"], metadata: { most: 8n } });
    });
    await expect(send("early")).rejects.toMatchObject({ field: "guests", metadata: { most: "8" } });
    expect((await send("late")).task.status.message.metadata.error).toMatchObject({
      field: "guests",
      most: "8",
    });
  });

  it("fails the task on metadata that a gRPC caller could not read", async () => {
    const nested = (depth) => (depth === 0 ? 1 : { a: nested(depth - 1) });
    const { send } = await start(() => inputRequired("?", nested(65)));
    expect((await send("go")).task.status.message.metadata.error.rule).toBe("part.json_depth");
  });

  it.each(["x".repeat(100), { data: { rows: Array(50).fill(1) } }, working("x".repeat(100))])(
    "stops an agent that never would (%#)",
    async (output) => {
      const endless = function* () {
        for (;;) yield output;
      };
      const { send } = await start(endless, { parts: { limits: { outputSize: "2KiB" } } });
      expect((await send("go")).task.status.message.metadata.error.rule).toBe("part.size");
    },
  );

  it("refuses the message when an A2AError comes before any output", async () => {
    const { send, stream } = await start(() => {
      throw new A2AError("UNSUPPORTED_OPERATION", "Not on Sundays.");
    });
    const refusal = { reason: "UNSUPPORTED_OPERATION", message: "Not on Sundays." };
    await expect(send("go")).rejects.toMatchObject(refusal);
    await expect(stream("go")).rejects.toMatchObject(refusal);
  });

  it.each([
    ["two contents", { text: "a", data: 1 }, "part.oneof"],
    [
      "a false media type",
      { raw: Buffer.from("not a picture"), mediaType: "image/png" },
      "part.media_type_mismatch",
    ],
  ])("fails the task on a Part with %s, and keeps earlier artifacts", async (_, part, rule) => {
    const { send } = await start(function* () {
      yield artifact("good");
      yield artifact(part);
    });
    const { task } = await send("go");
    expect(task.status).toMatchObject({
      state: "TASK_STATE_FAILED",
      message: { metadata: { error: { rule } } },
    });
    expect(task.artifacts.map(textIn)).toEqual(["good"]);
  });
});

describe("turns", () => {
  const booking = ({ task, text }) =>
    task ? `${textIn(task.history[0])} to ${text}` : inputRequired("Where to?");

  it("runs the agent again on the answer to its question", async () => {
    const { send, stream, call } = await start(booking);
    const { task } = await send("fly");
    expect(await outline(stream("Seoul", { taskId: task.id }))).toEqual([
      "task WORKING",
      "fly to Seoul",
      "COMPLETED",
    ]);
    const historyOf = async (historyLength) =>
      (await call("getTask", { id: task.id, historyLength })).history?.map(textIn);
    expect(await historyOf(undefined)).toEqual(["fly", "Where to?", "Seoul"]);
    expect(await historyOf(1)).toEqual(["Seoul"]);
    expect(await historyOf(0)).toBeUndefined();
  });

  it("refuses a message for a task that is missing, in another context, at work or ended", async () => {
    const { send, begin } = await start((context) =>
      context.text === "slow" ? gate().opened : booking(context),
    );
    const { task } = await send("fly");
    await expect(send("x", { taskId: "nope" })).rejects.toMatchObject({ reason: "TASK_NOT_FOUND" });
    await expect(send("x", { referenceTaskIds: ["nope"] })).rejects.toMatchObject({
      reason: "TASK_NOT_FOUND",
    });
    await expect(send("x", { taskId: task.id, contextId: "other" })).rejects.toMatchObject({
      field: "message.contextId",
    });
    await expect(send("x", { taskId: (await begin("slow")).id })).rejects.toMatchObject({
      rule: "task.busy",
    });
    await send("Seoul", { taskId: task.id });
    await expect(send("x", { taskId: task.id })).rejects.toMatchObject({ reason: "UNSUPPORTED_OPERATION" });
  });

  it("lets only one of two racing answers through", async () => {
    let answers = 0;
    const { send } = await start(({ task }) => (task ? `answer ${++answers}` : inputRequired("?")));
    const taskId = (await send("go")).task.id;
    const results = await Promise.allSettled([1, 2, 3, 4].map(() => send("x", { taskId })));
    expect(results.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
    expect(answers).toBe(1);
  });

  it("goes back to waiting when the agent refuses an answer", async () => {
    const { send, stateOf } = await start((context) => {
      if (context.text === "Mars") throw new A2AError("INVALID_PARAMS", "No flights.");
      return booking(context);
    });
    const taskId = (await send("fly")).task.id;
    await expect(send("Mars", { taskId })).rejects.toMatchObject({ message: "No flights." });
    expect(await stateOf(taskId)).toBe("TASK_STATE_INPUT_REQUIRED");
    expect((await send("Seoul", { taskId })).task.status.state).toBe("TASK_STATE_COMPLETED");
  });

  it("lets an agent go on by itself after asking for authorization", async () => {
    const approval = gate();
    const { send, call } = await start(async function* () {
      yield authRequired("Approve it.");
      await approval.opened;
      yield "done";
    });
    const { task } = await send("go");
    expect(task.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
    const events = await call("subscribeToTask", { id: task.id });
    approval.open();
    expect(await outline(events)).toEqual(["task AUTH_REQUIRED", "WORKING", "done", "COMPLETED"]);
  });

  it("replaces a turn that waits for authorization when a message comes instead", async () => {
    let waiting: AbortSignal;
    const { send } = await start(async function* ({ task, signal }) {
      if (task) return "declined";
      waiting = signal;
      yield authRequired("Approve it.");
      await gate().opened;
    });
    const { task } = await send("no", { taskId: (await send("go")).task.id });
    expect([task.artifacts.map(textIn), waiting.aborted]).toEqual([["declined"], true]);
  });

  it("answers at once when asked to, even if the agent is silent", async () => {
    const work = gate();
    const { begin, stateOf } = await start(() => work.opened.then(() => working("nearly")));
    const { id, status } = await begin("go");
    expect(status.state).toBe("TASK_STATE_WORKING");
    work.open();
    await expect.poll(() => stateOf(id)).toBe("TASK_STATE_COMPLETED");
  });
});
