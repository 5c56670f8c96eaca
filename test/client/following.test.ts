import { describe, expect, it } from "vitest";
import { RESUMPTION_EXTENSION } from "../../src/protocol/parameters.ts";
import {
  chunkEvent,
  type Exchange,
  IDS,
  type Script,
  startScriptedAgent,
  statusEvent,
  taskIn,
} from "../support/scripted-agent.ts";
import { clientOf, failureOf, textsOf } from "./helpers.ts";

const WORKING = { task: taskIn("WORKING") };
const NO_STREAMING = { capabilities: {} };
const NO_POLLING = { policy: { fallbacks: { polling: false } } };

/** Answers with each task in turn, and then with the last for ever. */
function inTurn(...tasks: object[]) {
  return ({ nth, result }: Exchange) => result(tasks[Math.min(nth, tasks.length - 1)] as object);
}

const cutAfterTwoChunks: Script = {
  SendStreamingMessage: ({ events }) => events(WORKING, chunkEvent("a", false), chunkEvent("b")).cut(),
};

async function streamFrom(script: Script, card = {}, options = {}) {
  const peer = await startScriptedAgent(script, card);
  const agent = await clientOf(peer, options);
  return { peer, agent, stream: agent.stream("go") };
}

describe("a stream that breaks", () => {
  it("goes on by subscribing, though the store has joined the chunks", async () => {
    const { stream } = await streamFrom({
      ...cutAfterTwoChunks,
      SubscribeToTask: ({ events }) =>
        events({ task: taskIn("WORKING", ["abc"]) }, chunkEvent("d"), statusEvent("COMPLETED")),
      GetTask: inTurn(taskIn("COMPLETED", ["abcd"])),
    });
    expect(await textsOf(stream)).toEqual(["a", "b", "c", "d"]);
  });

  it("does not trust a subscription whose snapshot lags", async () => {
    const { stream } = await streamFrom({
      ...cutAfterTwoChunks,
      SubscribeToTask: ({ events }) =>
        events({ task: taskIn("WORKING", ["a"]) }, chunkEvent("d"), statusEvent("COMPLETED")),
      GetTask: inTurn(taskIn("WORKING", ["a"]), taskIn("COMPLETED", ["a", "b", "c", "d"])),
    });
    expect(await textsOf(stream)).toEqual(["a", "b", "cd"]);
  });

  it("mends a chunk that fell between a snapshot and its events", async () => {
    const { stream } = await streamFrom({
      ...cutAfterTwoChunks,
      SubscribeToTask: ({ events }) =>
        events({ task: taskIn("WORKING", ["a", "b"]) }, chunkEvent("d"), statusEvent("COMPLETED")),
      GetTask: inTurn(taskIn("COMPLETED", ["a", "b", "c", "d"])),
    });
    expect((await stream.reply()).text).toBe("abcd");
  });

  it("keeps the streamed result of an agent that forgets a task when it ends", async () => {
    const { stream } = await streamFrom({
      ...cutAfterTwoChunks,
      SubscribeToTask: ({ events }) =>
        events({ task: taskIn("WORKING", ["a", "b"]) }, statusEvent("COMPLETED")),
      GetTask: ({ error }) => error(-32001),
    });
    expect(await stream.reply()).toMatchObject({ state: "TASK_STATE_COMPLETED", text: "ab" });
  });

  it.each([
    ["finished", -32004],
    ["not running", -32001],
  ])("reads the task when a subscription is refused as %s, even with polling forbidden", async (_, code) => {
    const script = {
      SubscribeToTask: ({ error }: Exchange) => error(code),
      GetTask: inTurn(taskIn("COMPLETED", ["a", "b", "c"])),
    };
    const { stream } = await streamFrom({ ...cutAfterTwoChunks, ...script }, {}, NO_POLLING);
    expect(await textsOf(stream)).toEqual(["a", "b", "c"]);
  });

  it("opens a silent stream again", async () => {
    const script: Script = {
      SendStreamingMessage: ({ events }) => events(WORKING),
      SubscribeToTask: ({ events }) => events({ task: taskIn("COMPLETED", ["a"]) }),
    };
    const { stream } = await streamFrom(script, {}, { timeout: 700 });
    expect((await stream.reply()).text).toBe("a");
  });

  it("is no success when it closes early and the task is gone", async () => {
    const { stream } = await streamFrom({
      SendStreamingMessage: ({ events }) => events(WORKING, chunkEvent("a", false)).end(),
      GetTask: ({ error }) => error(-32001),
    });
    expect((await failureOf(textsOf(stream))).reason).toBe("TASK_NOT_FOUND");
    expect((await failureOf(stream.reply())).reason).toBe("TASK_NOT_FOUND");
  });

  it("is in doubt when it closes before its first event", async () => {
    const { stream } = await streamFrom({ SendStreamingMessage: ({ events }) => events().end() });
    expect((await failureOf(stream.reply())).reason).toBe("OUTCOME_UNKNOWN");
  });

  it("gives up on an agent that stays away, and names the task", async () => {
    const { peer, stream } = await streamFrom(
      { SendStreamingMessage: ({ events }) => events(WORKING) },
      {},
      { reconnectTimeout: 50 },
    );
    await stream[Symbol.asyncIterator]().next();
    await peer.stop();
    expect(await failureOf(stream.reply())).toMatchObject({
      reason: "UNAVAILABLE",
      metadata: { taskId: "t1" },
    });
  });
});

describe("event numbers", () => {
  function numbered({ id, response, events }: Exchange, first: number, ...results: object[]) {
    const exchange = events();
    for (const [index, result] of results.entries()) {
      response.write(`id: ${first + index}\ndata: ${JSON.stringify({ jsonrpc: "2.0", id, result })}\n\n`);
    }
    return exchange;
  }
  const script: Script = {
    SendStreamingMessage: (call) => numbered(call, 1, WORKING, chunkEvent("a", false)).cut(),
    SubscribeToTask: (call) =>
      call.headers["last-event-id"]
        ? numbered(call, 2, chunkEvent("a", false), chunkEvent("b"), statusEvent("COMPLETED"))
        : numbered(call, 1, { task: taskIn("COMPLETED", ["a", "b"]) }),
  };

  it.each([
    ["are given back to an agent that declares resumption", [{ uri: RESUMPTION_EXTENSION }], "2"],
    ["mean nothing otherwise", [], undefined],
  ])("%s", async (_, extensions, position) => {
    const { peer, stream } = await streamFrom(script, { capabilities: { streaming: true, extensions } });
    expect(await textsOf(stream)).toEqual(["a", "b"]);
    expect(peer.calls.map(({ headers }) => headers["last-event-id"])).toEqual([undefined, position]);
  });
});

describe("a stream", () => {
  it.each(["COMPLETED", "INPUT_REQUIRED", "AUTH_REQUIRED"])(
    "ends at %s, and is hung up if left open",
    async (state) => {
      let isClosed = false;
      const { stream } = await streamFrom({
        SendStreamingMessage: ({ events }) =>
          events(WORKING, statusEvent(state)).response.on("close", () => {
            isClosed = true;
          }),
      });
      expect((await stream.reply()).state).toBe(`TASK_STATE_${state}`);
      await expect.poll(() => isClosed, { timeout: 10_000 }).toBe(true);
    },
  );

  it("opens with a task even if the agent's does not", async () => {
    const { stream } = await streamFrom({
      SendStreamingMessage: ({ events }) => events(chunkEvent("a", false), statusEvent("COMPLETED")),
    });
    expect((await stream[Symbol.asyncIterator]().next()).value).toMatchObject({ task: { id: "t1" } });
    expect((await stream.reply()).text).toBe("a");
  });

  it("is refused if it strays to another task", async () => {
    const stray = { statusUpdate: { ...IDS, taskId: "t2", status: taskIn("COMPLETED").status } };
    const { stream } = await streamFrom({ SendStreamingMessage: ({ events }) => events(WORKING, stray) });
    expect((await failureOf(stream.reply())).reason).toBe("INVALID_AGENT_RESPONSE");
  });

  it("that continues a task keeps the artifacts of earlier turns", async () => {
    const peer = await startScriptedAgent({
      GetTask: inTurn(taskIn("INPUT_REQUIRED", ["a"], "More?")),
      SendStreamingMessage: ({ events }) => events(chunkEvent("b"), statusEvent("COMPLETED")),
    });
    expect((await (await clientOf(peer)).stream("yes", IDS).reply()).text).toBe("ab");
  });

  it("that repeats the old status and closes is taken at its word", async () => {
    const task = taskIn("INPUT_REQUIRED", [], "More?");
    const peer = await startScriptedAgent({
      GetTask: inTurn(task),
      SendStreamingMessage: ({ events }) => events({ task }).end(),
    });
    expect(await (await clientOf(peer)).stream("hm", IDS).reply()).toMatchObject({
      state: task.status.state,
      text: "More?",
    });
  });
});

it("a subscription outlasts an agent that closes it while the task waits for input", async () => {
  const waiting = taskIn("INPUT_REQUIRED", [], "More?");
  const peer = await startScriptedAgent({
    SubscribeToTask: ({ nth, events }) =>
      events({ task: nth < 3 ? waiting : taskIn("COMPLETED", ["a"]) }).end(),
    GetTask: inTurn(waiting),
  });
  expect(await textsOf((await clientOf(peer)).subscribeToTask({ id: "t1" }))).toEqual(["More?", "a"]);
});

describe("polling", () => {
  const growing: Script = {
    SendMessage: ({ result }) => result(WORKING),
    GetTask: inTurn(taskIn("WORKING", ["a"]), taskIn("WORKING", ["a"]), taskIn("COMPLETED", ["a", "b"])),
  };

  it("stands in for a stream, with the same result", async () => {
    const { peer, agent, stream } = await streamFrom(growing, NO_STREAMING);
    expect(await textsOf(stream)).toEqual(["a", "b"]);
    expect((await stream.reply()).task).toEqual(taskIn("COMPLETED", ["a", "b"]));
    expect(peer.calls[0]?.params.configuration).toEqual({ returnImmediately: true });
    expect(agent.observed).toContainEqual(expect.objectContaining({ type: "fallback", kind: "polling" }));
  });

  it("stands in for a stream that the card promised and the agent refuses", async () => {
    const { agent, stream } = await streamFrom({
      ...growing,
      SendStreamingMessage: ({ error }) => error(-32004),
    });
    expect((await stream.reply()).text).toBe("ab");
    expect(agent.observed).toContainEqual(
      expect.objectContaining({ type: "mismatch", reason: "UNSUPPORTED_OPERATION" }),
    );
  });

  it("finishes a blocking send that the agent answered early", async () => {
    const agent = await clientOf(await startScriptedAgent(growing, NO_STREAMING));
    expect((await agent.send("go")).text).toBe("ab");
  });

  it("does not take the question just answered for a new one", async () => {
    const task = taskIn("INPUT_REQUIRED", [], "More?");
    const script: Script = {
      SendMessage: ({ result }) => result({ task }),
      GetTask: inTurn(task, task, taskIn("COMPLETED", ["a"])),
    };
    const agent = await clientOf(await startScriptedAgent(script, NO_STREAMING));
    expect(await textsOf(agent.stream("yes", IDS))).toEqual(["a"]);
  });

  it.each([{ polling: false }, { pollInterval: 500, latencyBudget: 100 }])(
    "is refused under %j, with nothing sent",
    async (fallbacks) => {
      const { peer, stream } = await streamFrom(growing, NO_STREAMING, { policy: { fallbacks } });
      expect(await failureOf(stream.reply())).toMatchObject({
        reason: "NEGOTIATION_FAILED",
        rule: "feature.missing",
      });
      expect(peer.calls).toEqual([]);
    },
  );
});
