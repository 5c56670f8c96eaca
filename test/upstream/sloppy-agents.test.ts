import { randomUUID } from "node:crypto";
import { describe, expect, it } from "vitest";
import { clientOf, failureOf } from "../client/helpers.ts";
import {
  chunkEvent,
  type Exchange,
  startScriptedAgent,
  statusEvent,
  taskIn,
} from "../support/scripted-agent.ts";
import { gatewayTo } from "./helpers.ts";

describe("an upstream that uses a task id twice", () => {
  it("has each of its tasks served, and hears of them under its own id", async () => {
    const peer = await startScriptedAgent({
      SendStreamingMessage: ({ params: { message }, events }) => {
        const text = message.parts[0].text;
        const ending = text === "ask" ? statusEvent("INPUT_REQUIRED", "?") : statusEvent("COMPLETED");
        events({ task: taskIn("WORKING") }, chunkEvent(text), ending).end();
      },
      CancelTask: ({ result }) => result(taskIn("CANCELED")),
    });
    const agent = await clientOf(await gatewayTo(peer));
    const first = await agent.send("one");
    const question = await agent.stream("ask").reply();
    const { id } = question.task;
    expect([first.task.id, id === "t1"]).toEqual(["t1", false]);

    const answer = await agent.send("two", { replyTo: question, referenceTaskIds: [id] });
    expect(answer).toMatchObject({ state: "TASK_STATE_COMPLETED", task: { id } });
    expect(peer.calls.at(-1).params.message).toMatchObject({ taskId: "t1", referenceTaskIds: ["t1"] });
    expect(await agent.getTask({ id: "t1" })).toEqual(first.task);

    const canceled = await agent.cancelTask({ id: (await agent.send("ask")).task.id });
    expect([canceled.status.state, peer.calls.at(-1).params.id]).toEqual(["TASK_STATE_CANCELED", "t1"]);
  });

  const security = {
    securitySchemes: { key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } } },
    securityRequirements: [{ schemes: { key: { list: [] } } }],
  };

  /** It keeps only its latest task, always as "t1" in context "c1". */
  async function forgetfulAgent(card) {
    let latest: object;
    const peer = await startScriptedAgent(
      {
        SendMessage: ({ params: { message }, result }) => {
          const { text } = message.parts[0];
          latest = { ...taskIn(text === "ask" ? "INPUT_REQUIRED" : "COMPLETED", [text]), history: [message] };
          result({ task: latest });
        },
        GetTask: ({ result }) => result(latest),
      },
      { capabilities: {}, ...card },
    );
    return { peer, gateway: await gatewayTo(peer) };
  }

  it("does not pass the new task's result, or the old one's messages, to the other", async () => {
    const { peer, gateway } = await forgetfulAgent({});
    const agent = await clientOf(gateway);
    const question = await agent.send("ask");
    await agent.send("someone else's secret");
    expect(await agent.getTask({ id: "t1" })).toEqual(question.task);
    expect((await failureOf(agent.send("answer", { replyTo: question }))).reason).toBe("TASK_NOT_FOUND");
    expect((await agent.cancelTask({ id: "t1" })).artifacts).toEqual(question.task.artifacts);
    expect(peer.methods().filter((method) => method !== "GetTask")).toEqual(["SendMessage", "SendMessage"]);
  });

  it("does not open the old task to a caller whom it admits to the new one", async () => {
    const { gateway } = await forgetfulAgent(security);
    const [first, second] = await Promise.all(
      ["first", "second"].map((apiKey) => clientOf(gateway, { credentials: { apiKey } })),
    );
    await first.send("a secret");
    expect((await first.getTask({ id: "t1" })).id).toBe("t1");
    await second.send("hello");
    expect((await failureOf(second.getTask({ id: "t1" }))).reason).toBe("TASK_NOT_FOUND");
  });

  it("may name every task after its context", async () => {
    const id = randomUUID();
    const peer = await startScriptedAgent(
      {
        SendMessage: ({ nth, result }) =>
          result({ task: { ...taskIn("COMPLETED", [`${nth}`]), id, contextId: id } }),
      },
      { capabilities: {} },
    );
    const agent = await clientOf(await gatewayTo(peer));
    expect([(await agent.send("hi")).text, (await agent.send("hi")).text]).toEqual(["0", "1"]);
  });
});

describe("canceling upstream", () => {
  async function working(onCancel) {
    let stream: Exchange;
    const peer = await startScriptedAgent({
      SendStreamingMessage: ({ events }) => {
        stream = events({ task: taskIn("WORKING") });
      },
      CancelTask: (call) => onCancel(call, stream),
    });
    const agent = await clientOf(await gatewayTo(peer));
    await agent.stream("hi")[Symbol.asyncIterator]().next();
    return { peer, cancel: () => agent.cancelTask({ id: "t1" }) };
  }

  it("is no success when the agent changes nothing", async () => {
    const { cancel } = await working(({ result }) => result(taskIn("WORKING")));
    expect((await failureOf(cancel())).reason).toBe("TASK_NOT_CANCELABLE");
  });

  it("succeeds when the agent answers first and stops next", async () => {
    const { cancel } = await working(({ result }, stream) => {
      result(taskIn("WORKING"));
      stream.events(statusEvent("CANCELED"));
    });
    expect((await cancel()).status.state).toBe("TASK_STATE_CANCELED");
  });

  it("asks once for cancels that come together", async () => {
    const { peer, cancel } = await working(({ result }) => result(taskIn("CANCELED")));
    const outcomes = await Promise.allSettled([cancel(), cancel()]);
    expect(outcomes.map(({ value }) => value?.status.state)).toContain("TASK_STATE_CANCELED");
    expect(peer.methods().filter((method) => method === "CancelTask")).toHaveLength(1);
  });
});

it("acts on a request for input, though the agent leaves its stream open", async () => {
  const peer = await startScriptedAgent({
    SendStreamingMessage: ({ events }) =>
      events({ task: taskIn("WORKING") }, statusEvent("INPUT_REQUIRED", "?")),
  });
  for (const server of [peer, await gatewayTo(peer)]) {
    expect((await (await clientOf(server)).stream("hi").reply()).state).toBe("TASK_STATE_INPUT_REQUIRED");
  }
});
