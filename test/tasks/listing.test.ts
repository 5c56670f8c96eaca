import { inputRequired } from "parley-a2a";
import { describe, expect, it } from "vitest";
import { start } from "./harness.ts";

const contextId = "trip";

async function withTasks(texts) {
  const agent = await start(({ text }) => (text === "ask" ? inputRequired("?") : text));
  const tasks = [];
  for (const text of texts) tasks.push((await agent.send(text, { contextId })).task);
  return { tasks, list: (request) => agent.call("listTasks", { contextId, ...request }), ...agent };
}

describe("listing tasks", () => {
  it("pages through all of them once, newest first", async () => {
    const { tasks, list } = await withTasks([..."abcdefg"]);
    const listed = [];
    let pageToken = "";
    do {
      const page = await list({ pageSize: 3, pageToken });
      expect(page).toMatchObject({ pageSize: 3, totalSize: 7 });
      listed.push(...page.tasks);
      pageToken = page.nextPageToken;
    } while (pageToken !== "");
    expect(listed.map(({ id }) => id).sort()).toEqual(tasks.map(({ id }) => id).sort());
    const times = listed.map(({ status }) => status.timestamp);
    expect(times).toEqual(times.toSorted().reverse());
  });

  it("filters by state and time, and gives artifacts only when asked", async () => {
    const { tasks, list } = await withTasks(["ask", "echo"]);
    expect((await list({ status: "TASK_STATE_INPUT_REQUIRED" })).tasks).toEqual([tasks[0]]);
    const done = { status: "TASK_STATE_COMPLETED", statusTimestampAfter: tasks[1].status.timestamp };
    expect((await list({ ...done, includeArtifacts: true })).tasks).toEqual([tasks[1]]);
    expect((await list(done)).tasks[0]).not.toHaveProperty("artifacts");
    expect((await list({ statusTimestampAfter: "2999-01-01T00:00:00.000Z" })).totalSize).toBe(0);
  });

  it("shows an anonymous caller nothing outside a context that it names", async () => {
    const { call } = await withTasks(["private"]);
    expect(await call("listTasks", {})).toEqual({ tasks: [], nextPageToken: "", pageSize: 50, totalSize: 0 });
  });

  it("ends a page early when its tasks are large", async () => {
    const { list } = await withTasks(Array(3).fill("x".repeat(5 * 1024 * 1024)));
    const first = await list({ includeArtifacts: true });
    const second = await list({ includeArtifacts: true, pageToken: first.nextPageToken });
    expect([first.tasks.length, second.tasks.length, second.nextPageToken]).toEqual([2, 1, ""]);
  });

  it("counts metadata towards the size of a page", async () => {
    const { send, list } = await withTasks([]);
    const metadata = { notes: Array(9).fill("x".repeat(1024 * 1024)) };
    for (const text of "abc") await send(text, { contextId, metadata });
    expect((await list({})).tasks).toHaveLength(2);
  });

  it.each([{ pageSize: 0 }, { pageSize: 101 }, { pageToken: "made up" }, { historyLength: -1 }])(
    "refuses %j",
    async (request) => {
      const { list } = await withTasks([]);
      await expect(list(request)).rejects.toMatchObject({
        reason: "INVALID_PARAMS",
        field: Object.keys(request)[0],
      });
    },
  );
});
