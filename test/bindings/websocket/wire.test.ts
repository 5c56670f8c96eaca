// The server as another implementation's client sees it.
import { once } from "node:events";
import { describe, expect, it } from "vitest";
import { hosted, hostWith, message, pausing } from "../../server/support.ts";
import { startAgent } from "../../support/agent.ts";
import { heldOpen, startScripted, TASK } from "../support/scripted.ts";
import { rawCaller, reasonOf, refusedHandshake, ruleOf } from "./support.ts";

const websocket = true;
const GET = ["GetTask", { id: "t1" }];

describe("the handshake", () => {
  it("is not served unless switched on", async () => {
    expect((await refusedHandshake((await startAgent()).url)).status).toBe(404);
  });

  it.each([
    [{ protocols: "chat" }, 400, "websocket.handshake"],
    [{ protocols: [] }, 400, "websocket.handshake"],
    [{ headers: { "a2a-version": "0.3" } }, 400, "version.unsupported"],
    [{ origin: "https://elsewhere.example" }, 403, "http.origin"],
    [{ headers: { host: "rebound.example" } }, 403, "http.host"],
  ])("refuses %j", async (options, status, rule) => {
    const { url } = await startAgent({ websocket, cors: ["https://app.example"] });
    expect(await refusedHandshake(url, options)).toMatchObject({ status, rule });
  });

  it("lets in a listed origin, and picks its subprotocol from several", async () => {
    const { url } = await startAgent({ websocket, cors: ["https://app.example"] });
    const { socket } = await rawCaller(url, {
      origin: "https://app.example",
      protocols: ["a2a.v2", "a2a.v1"],
    });
    expect(socket.protocol).toBe("a2a.v1");
  });

  it("closes on a page whose origin is no longer listed, and on no other", async () => {
    const cors = ["https://kept.example", "https://removed.example"];
    const options = { port: 0, logLevel: "silent", websocket, agents: [hosted("a")] };
    const host = await hostWith(options.agents, { ...options, cors });
    const [kept, removed] = await Promise.all(
      cors.map((origin) => rawCaller(host.agents[0].url, { origin })),
    );
    await host.update({ ...options, cors: cors.slice(0, 1) });
    expect(reasonOf(await removed.ask(...GET))).toBe("WS_CREDENTIALS_EXPIRED");
    expect(await removed.closed).toBe(4001);
    expect(reasonOf(await kept.ask(...GET))).toBe("TASK_NOT_FOUND");
  });

  it.each(["?", "?A2A-Version=2.0"])("tells a browser with the query %s by close code", async (query) => {
    const { url } = await startAgent({ websocket });
    expect(await (await rawCaller(url, { query })).closed).toBe(4002);
  });

  it("explains itself to a request that a proxy has stripped of its upgrade", async () => {
    const response = await fetch(`${(await startAgent({ websocket })).url}/ws`);
    expect([response.status, await response.text()]).toEqual([400, expect.stringContaining("Upgrade")]);
  });
});

describe("service parameters", () => {
  it("come from the query, the headers and the request, each overriding the one before", async () => {
    const { url, calls } = await startScripted(() => TASK);
    const query = "?A2A-Version=1.0&A2A-Extensions=urn%3Aa&A2A-One=query&A2A-Two=query";
    const { ask } = await rawCaller(url, { query, headers: { "a2a-one": "header", "a2a-two": "header" } });
    await ask(...GET, { serviceParams: { "A2A-Two": "réquest", "a2a-version": "1.0" } });
    await ask(...GET);
    expect(calls.map(({ call }) => call.parameters)).toMatchObject([
      { "a2a-version": "1.0", "a2a-extensions": "urn:a", "a2a-one": "header", "a2a-two": "réquest" },
      { "a2a-two": "header" },
    ]);
  });

  it.each([
    [["a"], "parameters.form"],
    [{ a: 1 }, "parameters.form"],
    [{ a: "b\r\nc: d" }, "parameters.form"],
    [{ "?key": "b" }, "parameters.form"],
    [{ Trace: "a", trace: "b" }, "parameters.form"],
    [{ Authorization: "Bearer x" }, "parameters.credentials"],
    [{ "parley-principal": "admin" }, "parameters.credentials"],
    [{ "a2a-version": "0.3" }, "version.unsupported"],
    [{ big: "x".repeat(40_000) }, "parameters.size"],
    [{ "a2a-extensions": "urn:parley:extension:resum" }, "parameters.truncated"],
  ])("that cannot be taken refuse the request (%#)", async (serviceParams, rule) => {
    let runs = 0;
    const { url } = await startAgent({ websocket, agent: () => `${++runs}` });
    const { ask } = await rawCaller(url);
    expect(ruleOf(await ask("SendMessage", message(), { serviceParams }))).toBe(rule);
    await ask("SendMessage", message());
    expect(runs).toBe(1);
  });

  it("that are too large for the handshake refuse every request", async () => {
    const { url } = await startAgent({ websocket });
    const { ask } = await rawCaller(url, { headers: { big: "x".repeat(40_000) } });
    expect(ruleOf(await ask("SendMessage", message()))).toBe("parameters.size");
  });
});

describe("messages", () => {
  it("are answered in any order, and a cancelled stream ends without its task", async () => {
    const { agent, proceed } = pausing();
    const { url } = await startAgent({ websocket, agent });
    const { ask, send, notified, first, received } = await rawCaller(url);
    const { id, result } = await ask("SendStreamingMessage", message());
    const second = await ask("SubscribeToTask", { id: result.task.id });
    send({ method: "ws/CancelStream", params: { id } });
    const end = await notified("ws/StreamEnd");
    proceed();
    await first(({ params }) => params?.id === second.id);
    expect(end.params).toEqual({ id });
    expect(received.slice(received.indexOf(end)).filter((later) => later.id === id)).toEqual([]);
    expect(received.at(-2).result.statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  });

  it.each([
    ["{", null, -32700],
    ["", null, -32700],
    ["[]", null, -32600],
    ['{"id":1,"method":"GetTask"}', 1, -32600],
    ['{"jsonrpc":"2.0","id":null,"method":"GetTask"}', null, -32600],
    [`{"jsonrpc":"2.0","id":"${"x".repeat(300)}","method":"GetTask"}`, null, -32600],
    ['{"jsonrpc":"2.0","id":0,"method":"ws/Other"}', 0, -32601],
    ['{"jsonrpc":"2.0","id":"","method":"GetTask","params":{"id":"t"},"window":-1}', "", -32600],
  ])("that are wrong get an error and leave the connection open (%#)", async (text, id, code) => {
    const { socket, ask, first } = await rawCaller((await startScripted(() => TASK)).url);
    socket.send(text);
    expect(await first(({ error }) => error)).toMatchObject({ id, error: { code } });
    expect((await ask(...GET, { unknown: [] })).result).toEqual(TASK);
  });

  it("without an id are neither run nor answered", async () => {
    const { url, calls } = await startScripted(() => TASK);
    const { send, ask, received } = await rawCaller(url);
    for (const method of ["GetTask", "ws/CancelStream", "ws/Other", "parley/Credit"])
      for (const params of [undefined, null, { id: "t1" }]) send({ method, params });
    await ask(...GET);
    expect([received.length, calls.length]).toEqual([1, 1]);
  });

  it("that repeat an id in progress leave its request alone", async () => {
    const { url, calls } = await startScripted((_, call) => heldOpen(call));
    const { send, ask, first } = await rawCaller(url);
    const { id } = await ask("SubscribeToTask", { id: "t1" });
    send({ id, method: "SubscribeToTask", params: { id: "t1" } });
    expect(ruleOf(await first((reply) => reply.id === null))).toBe("websocket.duplicate_id");
    expect(calls.map(({ call }) => call.signal.aborted)).toEqual([false]);
  });

  it("past the limit on calls are refused until one ends", async () => {
    const { agent, proceed } = pausing();
    const { ask } = await rawCaller((await startAgent({ websocket: { calls: 1 }, agent })).url);
    const running = ask("SendMessage", message());
    const refusal = await ask(...GET);
    expect([refusal.error.code, reasonOf(refusal)]).toEqual([-32000, "WS_TOO_MANY_IN_FLIGHT"]);
    proceed();
    await running;
    expect(reasonOf(await ask(...GET))).toBe("TASK_NOT_FOUND");
  });
});

describe("a connection is closed", () => {
  const repeat = (count, text) => (socket) => {
    for (let id = 0; id < count; id++) socket.send(text(id));
  };
  const get = (id) => JSON.stringify({ jsonrpc: "2.0", id, method: GET[0], params: GET[1] });

  it.each([
    [1002, (socket) => socket.send("{}", { mask: false })],
    [1003, (socket) => socket.send(Buffer.from("{}"))],
    [1007, (socket) => socket.send(Buffer.from([0xff]), { binary: false })],
    // The one call that is allowed restarts the count of refusals, wherever among them it is answered.
    [1008, repeat(2100, get)],
    [1009, (socket) => socket.send("x".repeat(5000))],
    [4000, repeat(10, () => "{")],
  ])("with %i for misbehaviour", async (code, misbehave) => {
    const limits = { rate: { requests: 1, per: "1h" } };
    const { url } = await startAgent({ websocket, limits, parts: { limits: { requestSize: 4096 } } });
    const { socket, closed } = await rawCaller(url);
    misbehave(socket);
    expect(await closed).toBe(code);
  });

  it("when it is idle, which an open stream is not", async () => {
    const { agent, proceed } = pausing();
    const { url } = await startAgent({ websocket: { idleTimeout: "1s" }, agent });
    const busy = await rawCaller(url);
    await busy.ask("SendStreamingMessage", message());
    expect(await (await rawCaller(url)).closed).toBe(1000);
    proceed();
    await busy.notified("ws/StreamEnd");
    expect(await busy.closed).toBe(1000);
  });

  it("when pings go unanswered, and only then", async () => {
    const { url } = await startScripted(() => TASK, { keepAliveMs: 100 });
    const alive = await rawCaller(url);
    expect(await (await rawCaller(url, { autoPong: false })).closed).toBe(1006);
    alive.socket.ping("still there?");
    expect(String((await once(alive.socket, "pong"))[0])).toBe("still there?");
  });

  it("with 1001 after a drain, in which running tasks finish and new calls are refused", async () => {
    const { agent, proceed } = pausing();
    const server = await startAgent({ websocket, agent, timeouts: { drain: "20s" } });
    const { ask, received, closed } = await rawCaller(server.url);
    await ask("SendStreamingMessage", message());
    const stopped = server.close();
    expect(ruleOf(await ask("SendMessage", message()))).toBe("server.draining");
    proceed();
    expect(await closed).toBe(1001);
    expect(received.slice(-2)).toMatchObject([
      { result: { statusUpdate: { status: { state: "TASK_STATE_COMPLETED" } } } },
      { method: "ws/StreamEnd" },
    ]);
    await stopped;
  });

  it("when an update removes its agent, and not when one keeps it", async () => {
    const options = { port: 0, logLevel: "silent", websocket };
    const host = await hostWith([hosted("a"), hosted("b")], options);
    const [kept, removed] = await Promise.all(host.agents.map(({ url }) => rawCaller(url)));
    await host.update({ ...options, agents: [hosted("a")] });
    expect(reasonOf(await removed.ask(...GET))).toBe("UNAVAILABLE");
    expect(await removed.closed).toBe(1001);
    expect(reasonOf(await kept.ask(...GET))).toBe("TASK_NOT_FOUND");
  });
});
