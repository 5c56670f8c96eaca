import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { describe, expect, it, onTestFinished } from "vitest";
import { REQUESTS } from "../../src/console/requests.ts";
import type { Agent } from "../../src/index.ts";
import { keysFor } from "../server/support.ts";
import { startAgent } from "../support/agent.ts";
import { startConsole, startInspecting } from "./support.ts";

const KEY = "a-callers-secret-key";
const HELLO = { parts: [{ text: "hello" }] };

async function statusOf(url: string, headers: Record<string, string>) {
  const [response] = await once(request(url, { method: "POST", headers }).end("{}"), "response");
  response.resume();
  return response.statusCode;
}

/** A listener of the test's own, which the console has no business with. */
async function startBystander() {
  const visits: unknown[] = [];
  const server = createServer((visit, response) => response.end(String(visits.push(visit.url))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { visits, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/private` };
}

describe.each([
  ["a gateway's console", startConsole],
  ["the inspector", startInspecting],
])("%s", (_, start) => {
  const open = async (agent?: Agent) => start((await startAgent(agent && { agent })).url);

  it("answers no request without its own token, wherever else that is put", async () => {
    const [{ origin, token }, other] = await Promise.all([open(), open()]);
    for (const name of Object.keys(REQUESTS)) {
      const url = `${origin}/api/${name}`;
      expect(await statusOf(url, {})).toBe(401);
      expect(await statusOf(url, { authorization: `Bearer ${other.token}` })).toBe(401);
      expect(await statusOf(`${url}?token=${token}`, { cookie: `token=${token}` })).toBe(401);
    }
  });

  it("refuses another origin and a rebound name, even with the token", async () => {
    const { origin, token } = await open();
    const asking = (headers: object) =>
      statusOf(`${origin}/api/overview`, { authorization: `Bearer ${token}`, ...headers });
    expect(await asking({ origin })).toBe(200);
    expect(await asking({ origin: "http://127.0.0.1:1" })).toBe(403);
    expect(await asking({ origin: "null" })).toBe(403);
    expect(await asking({ host: "rebound.example", origin: "http://rebound.example" })).toBe(403);
  });

  it("serves its files under a strict policy, with their libraries' licences, and no other file", async () => {
    const { origin, token } = await open();
    for (const path of ["/", "/main.js", "/main.css", "/icon.svg"]) {
      const response = await fetch(origin + path);
      expect(response.headers.get("content-security-policy")).toMatch(
        /^default-src 'none'(?!.*(unsafe|\*|http))/,
      );
      expect(response.status).toBe(200);
      expect(await response.text()).not.toContain(token);
    }
    expect(await (await fetch(`${origin}/licenses.txt`)).text()).toMatch(/^preact\n.*MIT.*\nuplot\n.*MIT/s);
    expect((await fetch(`${origin}/..%2fsite.js`)).status).toBe(404);
  });

  it("takes no address from the browser", async () => {
    const [{ ask }, { url, visits }] = await Promise.all([open(), startBystander()]);
    const oauth2 = { clientId: "id", clientSecret: "secret", tokenUrl: url };
    for (const attempt of [{ agent: url }, { parts: [{ url }] }, { credentials: { oauth2 } }])
      expect((await ask("send", { ...HELLO, ...attempt })).problem.reason).toBe("INVALID_PARAMS");
    expect((await ask("download", { url, ticket: "made-up" })).problem.reason).toBe("PERMISSION_DENIED");
    expect(visits).toEqual([]);
  });

  it("holds a link that the agent gave to the address guard, and its ticket to that link", async () => {
    const { url, visits } = await startBystander();
    const { ask, origin } = await open(() => ({ url }));
    const [{ ticket }] = (await ask("send", HELLO)).all("step").flatMap((step) => step.artifact?.parts ?? []);
    expect((await ask("download", { url, ticket })).problem.rule).toMatch(/^part\.url_(scheme|address)$/);
    expect((await ask("download", { url: origin, ticket })).problem.reason).toBe("PERMISSION_DENIED");
    expect(visits).toEqual([]);
  });
});

describe("a gateway with authentication", () => {
  const auth = { apiKeys: keysFor(KEY) };

  it("wants of the playground what it wants of any caller", async () => {
    const { ask } = await startConsole((await startAgent()).url, { auth });
    expect((await ask("send", HELLO)).problem.rule).toBe("credentials.missing");
    const guess = await ask("send", { ...HELLO, credentials: { apiKey: "a-wrong-key" } });
    expect(guess.problem.reason).toBe("UNAUTHENTICATED");
    expect((await ask("tasks")).value.rows).toEqual([]);

    await ask("send", { ...HELLO, credentials: { apiKey: KEY } });
    const [{ taskId, owner }] = (await ask("tasks")).value.rows;
    expect(owner.principal).toMatch(/^key:/);
    // The key did not outlast its request.
    expect((await ask("cancel", { taskId })).problem.rule).toBe("credentials.missing");
  });

  it.each(["JSONRPC", "HTTP+JSON", "GRPC"])(
    "has no credential on show in the %s wire messages",
    async (binding) => {
      const upstream = await startAgent({ agent: () => `Your key is ${KEY}.` });
      const { ask } = await startConsole(upstream.url, { auth });
      const wire = JSON.stringify(
        (await ask("send", { ...HELLO, binding, credentials: { apiKey: KEY } })).all("wire"),
      );
      expect(wire).toContain("Your key is [hidden].");
      expect(wire).not.toContain(KEY);
    },
  );
});

it("does not show the credentials that a gateway holds for its upstream", async () => {
  const upstream = await startAgent({ auth: { apiKeys: keysFor(KEY) } });
  const { ask } = await startConsole({
    a: { url: `${upstream.url}?code=${KEY}`, credentials: { apiKey: KEY } },
  });
  const { value, text } = await ask("status");
  expect(value.health).toBe("up");
  expect(text).not.toContain(KEY);
});
