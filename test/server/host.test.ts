import { describe, expect, test, vi } from "vitest";
import { demoAgent, demoCard } from "../../src/demo-agent.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import type { Backend, CardDraft, HostedAgent } from "../../src/server/host.ts";
import { localExecutor } from "../../src/tasks/local-executor.ts";
import { TEST_SETTINGS } from "../support/agent.ts";
import {
  as,
  BINDINGS,
  CARD,
  caller,
  cardAt,
  eventsOf,
  hosted,
  hostWith,
  http,
  keysFor,
  message,
  PATIENTLY,
  pausing,
  refusalOf,
  rpc,
} from "./support.ts";

const saying = (name: string, settings?: Partial<HostedAgent>) => hosted(name, settings, () => name);
const backed = (name: string, backend: Partial<Backend>) =>
  hosted(name, { open: () => ({ card: () => demoCard, executor: localExecutor(demoAgent), ...backend }) });
const answerOf = async (url: string, binding: string, tenant?: string) =>
  (await caller(url, binding).send({ ...message(), tenant })).artifacts?.[0]?.parts[0]?.text;

describe("many agents", () => {
  test.each(BINDINGS)(
    "a task made by path is the same task by tenant over %s, and no other agent's",
    async (binding) => {
      const { url } = await hostWith([saying("a"), saying("b", { path: "/a/b", tenant: "bee" })]);
      const task = await caller(`${url}/a/b`, "JSONRPC").send();
      const { call } = caller(url, binding);
      expect(task.artifacts?.[0]?.parts).toMatchObject([{ text: "b" }]);
      expect(await call("getTask", { id: task.id, tenant: "bee" })).toEqual(task);
      expect((await refusalOf(call("getTask", { id: task.id, tenant: "a" }))).reason).toBe("TASK_NOT_FOUND");
      expect((await refusalOf(call("getTask", { id: task.id }))).rule).toBe("tenant.unknown");
      expect((await refusalOf(call("getTask", { id: task.id, tenant: "c" }))).rule).toBe("tenant.unknown");
    },
  );

  test("each card gives a path where it can, and a tenant for gRPC", async () => {
    const { url, port } = await hostWith([
      saying("a", { versions: ["1.0", "0.3"] }),
      saying("root", { path: "/" }),
    ]);
    const { supportedInterfaces } = await cardAt(`${url}/a`);
    expect(supportedInterfaces.map(Object.values)).toEqual([
      [`${url}/a/jsonrpc`, "JSONRPC", "1.0"],
      [`${url}/a/rest`, "HTTP+JSON", "1.0"],
      [`127.0.0.1:${port}`, "GRPC", "a", "1.0"],
      [`${url}/a/jsonrpc`, "JSONRPC", "0.3"],
      [`${url}/a/rest`, "HTTP+JSON", "0.3"],
    ]);
    expect([await answerOf(url, "GRPC", "a"), await answerOf(url, "GRPC")]).toEqual(["a", "root"]);
    expect((await http(`${url}/ab${CARD}`)).status).toBe(404);
  });

  test.each(BINDINGS)("an agent's own limits and rules hold at the root over %s", async (binding) => {
    const small = saying("small", { parts: { limits: { requestSize: 1000, jsonDepth: 2 } } });
    const { url } = await hostWith([small, saying("closed", { access: [] }), saying("large")]);
    const send = (tenant: string, request = message("x".repeat(2000))) =>
      caller(url, binding).send({ ...request, tenant });
    expect((await refusalOf(send("small"))).rule).toBe("request.size");
    expect((await refusalOf(send("small", message("", { parts: [{ data: [[[[1]]]] }] })))).rule).toBe(
      "part.json_depth",
    );
    expect((await refusalOf(send("closed"))).reason).toBe("PERMISSION_DENIED");
    expect((await send("large")).status.state).toBe("TASK_STATE_COMPLETED");
  });

  test("one whose card cannot be had stops no other, and serves when it has one", async () => {
    let card: CardDraft | undefined;
    const flaky = backed("flaky", {
      card: async () => card ?? Promise.reject(new A2AError("UNAVAILABLE", "Down.")),
    });
    const { url } = await hostWith([
      flaky,
      backed("stuck", { card: () => new Promise(() => {}) }),
      saying("fine"),
    ]);
    expect([(await http(`${url}/flaky${CARD}`)).status, (await rpc(`${url}/flaky`)).status]).toEqual([
      503, 503,
    ]);
    expect(await answerOf(`${url}/fine`, "JSONRPC")).toBe("fine");

    card = { name: "Back", description: "Again." };
    expect(await answerOf(`${url}/flaky`, "JSONRPC")).toBe("hello");
    card = { ...card, defaultInputModes: ["image/png"] };
    expect((await cardAt(`${url}/flaky`)).defaultInputModes).toEqual(["image/png"]);
    expect((await refusalOf(answerOf(`${url}/flaky`, "JSONRPC"))).reason).toBe("CONTENT_TYPE_NOT_SUPPORTED");
  });

  test("a backend's schemes are advertised only while it is the one that enforces them", async () => {
    const securitySchemes = { theirs: { httpAuthSecurityScheme: { scheme: "Bearer" } } };
    const draft = { ...demoCard, securitySchemes };
    const refuse = () => Promise.reject(new A2AError("UNAUTHENTICATED", "Not you."));
    const agents = [
      backed("guarded", { card: () => draft, wrap: (service) => ({ ...service, sendMessage: refuse }) }),
      backed("open", { card: () => draft }),
    ];
    const host = await hostWith(agents);
    expect((await cardAt(`${host.url}/guarded`)).securitySchemes).toEqual(securitySchemes);
    expect((await rpc(`${host.url}/guarded`)).status).toBe(401);
    expect(await cardAt(`${host.url}/open`)).not.toHaveProperty("securitySchemes");
    await host.update({ ...TEST_SETTINGS, agents, auth: { apiKeys: keysFor("ada") } });
    expect(Object.keys((await cardAt(`${host.url}/guarded`)).securitySchemes)).toEqual(["apiKey"]);
  });
});

describe("an update", () => {
  test.each(BINDINGS)(
    "leaves a %s stream running on the old backend, and then closes that",
    async (binding) => {
      const { agent, proceed } = pausing();
      const close = vi.fn(async () => {});
      const host = await hostWith([{ ...backed("a", { executor: localExecutor(agent), close }), path: "/" }]);
      const stream = await caller(host.url, binding).call("sendStreamingMessage", message());
      await host.update({ ...TEST_SETTINGS, agents: [saying("a", { path: "/" }), saying("b")] });
      expect([await answerOf(host.url, binding), await answerOf(host.url, binding, "b")]).toEqual(["a", "b"]);
      expect(close).not.toHaveBeenCalled();
      proceed();
      expect((await eventsOf(stream)).at(-1)?.statusUpdate?.status.state).toBe("TASK_STATE_COMPLETED");
      await expect.poll(() => close.mock.calls.length, PATIENTLY).toBe(1);
    },
  );

  test("lets a removed agent finish its stream", async () => {
    const { agent, proceed } = pausing();
    const host = await hostWith([hosted("old", {}, agent)]);
    const stream = await caller(`${host.url}/old`, "JSONRPC").call("sendStreamingMessage", message());
    await host.update({ ...TEST_SETTINGS, timeouts: { drain: "20s" }, agents: [saying("new")] });
    expect((await rpc(`${host.url}/old`)).status).toBe(404);
    proceed();
    expect((await eventsOf(stream)).at(-1)?.statusUpdate?.status.state).toBe("TASK_STATE_COMPLETED");
  });

  test("revokes a key and allows a webhook at once, and keeps tasks", async () => {
    const host = await hostWith([saying("a")], { auth: { apiKeys: keysFor("ada", "bob") } });
    const ada = caller(`${host.url}/a`, "HTTP+JSON", as("ada"));
    const config = { taskId: (await ada.send()).id, url: `${host.url}/hook` };
    expect((await refusalOf(ada.call("createTaskPushNotificationConfig", config))).reason).toBe(
      "INVALID_PARAMS",
    );
    const webhooks = { allow: { hosts: ["127.0.0.1"], schemes: ["http"] } };
    await host.update({
      ...TEST_SETTINGS,
      auth: { apiKeys: keysFor("ada") },
      agents: [saying("a", { webhooks })],
    });
    expect(await ada.call("createTaskPushNotificationConfig", config)).toMatchObject(config);
    expect((await rpc(`${host.url}/a`, as("bob"))).status).toBe(401);
  });

  test.each<[string, object, HostedAgent[]]>([
    ["port cannot change", { port: 1 }, []],
    ["store cannot change", {}, [saying("a", { store: ":memory:" })]],
    ["must not share the path", {}, [saying("c", { path: "/b" })]],
    ["must not share the tenant", {}, [saying("c", { tenant: "b" })]],
    ["needs a path", {}, [saying("rest")]],
    ["is not an address range", {}, [saying("c", { webhooks: { allow: { ranges: ["ten"] } } })]],
    ["urls has an unknown value", {}, [saying("c", { parts: { urls: "maybe" as never } })]],
    ["cannot open", {}, [hosted("c", { open: () => Promise.reject(new Error("cannot open")) })]],
  ])("that fails with %j changes nothing", async (problem, settings, more) => {
    const host = await hostWith([saying("a")]);
    const changes = { ...TEST_SETTINGS, auth: { apiKeys: keysFor("ada") }, ...settings };
    await expect(host.update({ ...changes, agents: [saying("b"), ...more] })).rejects.toThrow(problem);
    expect(await answerOf(`${host.url}/a`, "JSONRPC")).toBe("a");
    expect((await rpc(`${host.url}/b`)).status).toBe(404);
  });
});
