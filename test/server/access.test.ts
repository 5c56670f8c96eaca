import { describe, expect, test } from "vitest";
import { startAgent } from "../support/agent.ts";
import {
  as,
  BINDINGS,
  CARD,
  caller,
  cardAt,
  eventsOf,
  http,
  keysFor,
  message,
  PATIENTLY,
  pausing,
  refusalOf,
  rpc,
} from "./support.ts";

const auth = { apiKeys: keysFor("ada", "bob") };
const succeeds = (attempt: Promise<unknown>) => attempt.then(() => true).catch(() => false);

describe.each(BINDINGS)("%s", (binding) => {
  test("a call needs a rule that allows it", async () => {
    const { url } = await startAgent({
      auth: {
        apiKeys: [
          ...keysFor("team-a", "reader", "other"),
          { ...keysFor("admin")[0], scopes: ["all"] },
        ] as never,
      },
      anonymous: true,
      access: [
        { principals: ["key:team-*"] },
        { principals: ["key:reader", "anonymous"], operations: ["listTasks"] },
        { scopes: ["all"] },
      ],
    });
    const outcomes = async (parameters = {}) => {
      const { send, call } = caller(url, binding, parameters);
      return Promise.all(
        [send(), call("listTasks", {})].map((done) => done.then(() => "OK").catch((error) => error.reason)),
      );
    };
    expect(await outcomes(as("team-a"))).toEqual(["OK", "OK"]);
    expect(await outcomes(as("admin"))).toEqual(["OK", "OK"]);
    expect(await outcomes(as("reader"))).toEqual(["PERMISSION_DENIED", "OK"]);
    expect(await outcomes(as("other"))).toEqual(["PERMISSION_DENIED", "PERMISSION_DENIED"]);
    expect(await outcomes()).toEqual(["UNAUTHENTICATED", "OK"]);
  });

  test("a rate limit is each principal's own, and says when to retry", async () => {
    const { url } = await startAgent({ auth, limits: { rate: { requests: 3, per: "3h" } } });
    const ada = caller(url, binding, as("ada"));
    await Promise.all([ada.send(), ada.send(), ada.send()]);
    const error = await refusalOf(ada.send());
    expect(error).toMatchObject({ reason: "RATE_LIMITED", rule: "limit.rate" });
    expect(error.retryAfterMs).toBeCloseTo(3_600_000, -5);
    expect(await succeeds(caller(url, binding, as("bob")).send())).toBe(true);
  });

  test.each(["ends", "is dropped"])("a stream counts against concurrency until it %s", async (how) => {
    const { agent, proceed } = pausing();
    const { url } = await startAgent({ agent, auth, limits: { concurrency: 1 } });
    const { call } = caller(url, binding, as("ada"));
    const leave = new AbortController();
    const stream = await call("sendStreamingMessage", message(), leave.signal);
    expect(await refusalOf(call("listTasks", {}))).toMatchObject({
      rule: "limit.concurrency",
      retryAfterMs: 1000,
    });
    expect(await succeeds(caller(url, binding, as("bob")).call("listTasks", {}))).toBe(true);
    if (how === "ends") proceed();
    else leave.abort();
    await succeeds(eventsOf(stream));
    await expect.poll(() => succeeds(call("listTasks", {})), PATIENTLY).toBe(true);
  });

  test("a refused call gives its place back", async () => {
    const { url } = await startAgent({ limits: { concurrency: 1 }, shedding: { calls: 1 } });
    const { call } = caller(url, binding);
    for (const operation of ["getTask", "subscribeToTask", "getTask"] as const) {
      expect((await refusalOf(call(operation, { id: "none" }))).reason).toBe("TASK_NOT_FOUND");
    }
  });

  test("a server with too much in progress sheds new calls and finishes the old", async () => {
    const { agent, proceed } = pausing();
    const { url } = await startAgent({ agent, shedding: { calls: 1 } });
    const { call, send } = caller(url, binding);
    const stream = await call("sendStreamingMessage", message());
    expect(await refusalOf(send())).toMatchObject({
      reason: "UNAVAILABLE",
      rule: "server.overloaded",
      retryAfterMs: 1000,
    });
    proceed();
    expect((await eventsOf(stream)).at(-1)?.statusUpdate?.status.state).toBe("TASK_STATE_COMPLETED");
    expect(await succeeds(send())).toBe(true);
  });
});

test("a server short of memory sheds calls", async () => {
  const { url } = await startAgent({ shedding: { memory: "1MiB" } });
  await expect.poll(async () => (await rpc(url)).status, PATIENTLY).toBe(503);
});

test("the card names a scope that every rule needs, and offers no anonymous access that the rules deny", async () => {
  const access = [{ scopes: ["a2a", "write"] }, { scopes: ["a2a"], operations: ["getTask" as const] }];
  const { url } = await startAgent({ auth, anonymous: true, access });
  expect((await cardAt(url)).securityRequirements).toEqual([{ schemes: { apiKey: { list: ["a2a"] } } }]);
});

describe("a web page", () => {
  test.each(["rebound.example", "localhost.example", "127.0.0.1.example", "a@localhost", "localhost/x"])(
    "cannot reach a loopback server as %s",
    async (host) => {
      const { url } = await startAgent();
      expect(await rpc(url, { host })).toMatchObject({
        status: 403,
        text: expect.stringContaining("http.host"),
      });
      expect((await http(url + CARD, { headers: { host } })).status).toBe(403);
    },
  );

  test.each(["https://other.example", "http://localhost:3000", "null", "https://app.example.other.example"])(
    "on %s is refused, and no agent runs",
    async (origin) => {
      let runs = 0;
      const { url } = await startAgent({ cors: ["https://app.example"], agent: () => String(++runs) });
      const { status, headers } = await rpc(url, { origin });
      expect([status, headers["access-control-allow-origin"], runs]).toEqual([403, undefined, 0]);
    },
  );

  test("on the CORS list gets its preflight answered, and can read results and refusals", async () => {
    const origin = "https://app.example";
    const { url } = await startAgent({ auth, cors: ["https://App.example/"] });
    const headers = {
      origin,
      "access-control-request-method": "POST",
      "access-control-request-headers": "x-api-key",
    };
    const allowed = { "access-control-allow-origin": origin };
    expect(await http(`${url}/jsonrpc`, { method: "OPTIONS", headers })).toMatchObject({
      status: 204,
      headers: { ...allowed, "access-control-allow-headers": "x-api-key" },
    });
    expect(await rpc(url, { origin })).toMatchObject({ status: 401, headers: allowed });
    expect(await rpc(url, { origin, ...as("ada") }, "SendStreamingMessage")).toMatchObject({
      status: 200,
      headers: allowed,
    });
  });
});
