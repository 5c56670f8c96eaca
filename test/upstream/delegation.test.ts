import { randomUUID } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import type { Task } from "../../src/protocol/model.ts";
import { clientOf, failureOf } from "../client/helpers.ts";
import { type Exchange, type Script, startScriptedAgent, taskIn } from "../support/scripted-agent.ts";
import { gatewayTo, storeFile } from "./helpers.ts";

const CARD = {
  capabilities: { streaming: true, extendedAgentCard: true },
  securitySchemes: { token: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
  securityRequirements: [{ schemes: { token: {} } }],
};

/** An upstream that shows each task only to its maker. A message's text is the state its task is left in. */
async function privateAgent({ lists = true } = {}) {
  const users = new Map([
    ["Bearer alice-secret", "alice"],
    ["Bearer alice-renewed", "alice"],
    ["Bearer bob-secret", "bob"],
  ]);
  const tasks = new Map<string, { user: string; task: Task }>();
  const signedIn = (act: (call: Exchange, user: string) => unknown) => (call: Exchange) => {
    const user = users.get(call.headers.authorization ?? "");
    return user ? act(call, user) : call.response.writeHead(401).end();
  };
  const script: Script = {
    SendStreamingMessage: signedIn(({ params: { message }, events, end }, user) => {
      const state = message.parts[0]?.text ?? "";
      const task = { ...taskIn(state), id: message.taskId ?? randomUUID() };
      tasks.set(task.id, { user, task });
      events({ task });
      if (state !== "WORKING") end();
    }),
    GetTask: signedIn(({ params, result, error }, user) => {
      const held = tasks.get(params.id);
      return held?.user === user ? result(held.task) : error(-32001);
    }),
    GetExtendedAgentCard: signedIn(({ result }, user) => {
      const about = { name: `For ${user}`, description: peer.url, version: "1", ...CARD };
      const skills = [{ id: "s", name: "S", description: "S", tags: ["s"] }];
      const supportedInterfaces = [{ url: peer.url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
      result({
        ...about,
        skills,
        supportedInterfaces,
        defaultInputModes: ["*/*"],
        defaultOutputModes: ["*/*"],
      });
    }),
  };
  if (lists) {
    script.ListTasks = signedIn(({ result }, user) => {
      const own = [...tasks.values()].filter((held) => held.user === user).map(({ task }) => task);
      result({ tasks: own, nextPageToken: "", pageSize: 50, totalSize: own.length });
    });
  }
  const peer = await startScriptedAgent(script, CARD);
  return Object.assign(peer, { users, tasks });
}

function as(gateway: { url: string }, bearer: string) {
  return clientOf(gateway, { credentials: { bearer } });
}

describe("a gateway with no authentication, in front of an agent that has some", () => {
  it("lets the upstream decide every operation on a task", async () => {
    const gateway = await gatewayTo(await privateAgent());
    const alice = await as(gateway, "alice-secret");
    expect(alice.card).toMatchObject({ securitySchemes: CARD.securitySchemes });
    const id = (await alice.send("INPUT_REQUIRED")).task?.id ?? "";
    const hook = await alice.createTaskPushNotificationConfig({
      taskId: id,
      id: "h",
      url: "https://hooks.example.com/",
    });

    for (const [token, reason] of [
      ["bob-secret", "TASK_NOT_FOUND"],
      ["made-up", "UNAUTHENTICATED"],
    ] as const) {
      const other = await as(gateway, token);
      const calls = [
        other.getTask({ id }),
        other.cancelTask({ id }),
        other.subscribeToTask({ id }).reply(),
        other.send("COMPLETED", { taskId: id }),
        other.stream("COMPLETED", { taskId: id }).reply(),
        other.send("COMPLETED", { referenceTaskIds: [id] }),
        other.createTaskPushNotificationConfig(hook),
        other.getTaskPushNotificationConfig({ taskId: id, id: "h" }),
        other.listTaskPushNotificationConfigs({ taskId: id }),
        other.deleteTaskPushNotificationConfig({ taskId: id, id: "h" }),
      ];
      const errors = await Promise.all(calls.map(failureOf));
      expect(errors.map((error) => error.reason)).toEqual(calls.map(() => reason));
    }
    expect(
      (await fetch(`${gateway.url}/rest/tasks/${id}`, { headers: { "a2a-version": "1.0" } })).status,
    ).toBe(401);

    const renewed = await as(gateway, "alice-renewed");
    await renewed.deleteTaskPushNotificationConfig({ taskId: id, id: "h" });
    expect((await renewed.send("COMPLETED", { taskId: id })).state).toBe("TASK_STATE_COMPLETED");
  });

  it.each([true, false])(
    "lists a caller's own tasks in a shared context (upstream lists: %s)",
    async (lists) => {
      const gateway = await gatewayTo(await privateAgent({ lists }));
      const [alice, bob] = [await as(gateway, "alice-secret"), await as(gateway, "bob-secret")];
      const own = (await alice.send("COMPLETED")).task?.id;
      expect(await bob.listTasks({ contextId: "c1" })).toMatchObject({
        tasks: [],
        totalSize: 0,
        nextPageToken: "",
      });
      await bob.send("COMPLETED");
      await bob.send("COMPLETED");
      expect(await alice.listTasks({ contextId: "c1", pageSize: 2 })).toMatchObject({
        tasks: [{ id: own }],
        totalSize: 1,
      });
      const stranger = await as(gateway, "made-up");
      expect((await failureOf(stranger.listTasks({ contextId: "c1" }))).reason).toBe("UNAUTHENTICATED");
    },
  );

  it.each([undefined, "Bearer made-up"])(
    "challenges a caller whose Authorization is %s",
    async (authorization) => {
      const { url } = await gatewayTo(await privateAgent());
      const headers = { "a2a-version": "1.0", ...(authorization && { authorization }) };
      const response = await fetch(`${url}/rest/tasks/t1`, { headers });
      expect([response.status, response.headers.get("www-authenticate")]).toEqual([
        401,
        'Bearer realm="a2a"',
      ]);
    },
  );

  it("joins a repeat only for the same credentials, and only while they are good", async () => {
    const peer = await privateAgent();
    const gateway = await gatewayTo(peer);
    const [alice, bob] = [await as(gateway, "alice-secret"), await as(gateway, "bob-secret")];
    const repeat = { messageId: randomUUID() };
    const id = (await alice.send("COMPLETED", repeat)).task?.id;
    expect((await alice.send("COMPLETED", repeat)).task?.id).toBe(id);
    expect((await alice.stream("COMPLETED", repeat).reply()).task?.id).toBe(id);
    expect((await bob.send("COMPLETED", repeat)).task?.id).not.toBe(id);
    expect(peer.tasks.size).toBe(2);

    peer.users.delete("Bearer alice-secret");
    expect((await failureOf(alice.send("COMPLETED", repeat))).reason).toBe("UNAUTHENTICATED");
    expect((await failureOf(alice.stream("COMPLETED", repeat).reply())).reason).toBe("UNAUTHENTICATED");
  });

  it("gives each caller the upstream's extended card, without its address", async () => {
    const peer = await privateAgent();
    const gateway = await gatewayTo(peer);
    const card = await (await as(gateway, "bob-secret")).getExtendedAgentCard();
    expect(card.name).toBe("For bob");
    expect(JSON.stringify(card)).not.toContain(peer.url);
    expect((await failureOf((await as(gateway, "made-up")).getExtendedAgentCard())).reason).toBe(
      "UNAUTHENTICATED",
    );
  });

  it("does not fail a task because its caller's token expires meanwhile", async () => {
    const peer = await privateAgent();
    const gateway = await gatewayTo(peer);
    const stream = (await as(gateway, "alice-secret")).stream("WORKING");
    await stream[Symbol.asyncIterator]().next();
    const id = stream.task?.id ?? "";
    peer.users.delete("Bearer alice-secret");
    await peer.stop();
    await peer.restart();
    expect((await failureOf(stream.reply())).reason).toBe("UNAUTHENTICATED");

    peer.tasks.set(id, { user: "alice", task: { ...taskIn("COMPLETED", ["late"]), id } });
    expect((await (await as(gateway, "alice-renewed")).follow(id).reply()).text).toBe("late");
  });

  it("stores no credentials, and catches up after a restart when the owner asks", async () => {
    const [peer, store] = [await privateAgent(), await storeFile()];
    const first = await gatewayTo(peer, {}, { store });
    const stream = (await as(first, "alice-secret")).stream("WORKING");
    for await (const _ of stream) break;
    const id = stream.task?.id ?? "";
    await first.close();
    for (const file of await readdir(dirname(store), { withFileTypes: true })) {
      if (file.isFile())
        expect(await readFile(join(dirname(store), file.name), "latin1")).not.toContain("alice-secret");
    }

    peer.tasks.set(id, { user: "alice", task: { ...taskIn("COMPLETED", ["late"]), id } });
    const alice = await as(await gatewayTo(peer, {}, { store }), "alice-renewed");
    expect(peer.calls).toHaveLength(1);
    expect(await alice.follow(id).reply()).toMatchObject({ state: "TASK_STATE_COMPLETED", text: "late" });
  });
});
