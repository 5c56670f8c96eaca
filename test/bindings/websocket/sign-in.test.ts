import { describe, expect, it, onTestFinished, vi } from "vitest";
import { as, keysFor, message, pausing } from "../../server/support.ts";
import { startAgent } from "../../support/agent.ts";
import { createAuthority } from "../../support/certificates.ts";
import { eventually } from "../support/eventually.ts";
import { failureOf } from "../support/wires.ts";
import { connected, expiringTokens, rawCaller, reasonOf, refusedHandshake, ruleOf } from "./support.ts";

const websocket = true;
const BROWSER = { query: "?A2A-Version=1.0" };
const whoAmI = ({ caller }) => caller.principal || "nobody";
const bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } });
const signIn = (credentials) => ["ws/Authenticate", { credentials }];

async function nameOn({ ask }, members) {
  return (await ask("SendMessage", message(), members)).result.task.artifacts[0].parts[0].text;
}

function startWithKeys(options = {}) {
  return startAgent({ websocket, agent: whoAmI, auth: { apiKeys: keysFor("ada", "bob") }, ...options });
}

describe("in the handshake", () => {
  it("takes good credentials, and challenges missing or bad ones", async () => {
    const { url } = await startWithKeys();
    expect(await nameOn(await rawCaller(url, { headers: as("ada") }))).toBe("key:ada");
    for (const options of [{}, { headers: as("eve") }, { ...BROWSER, headers: as("eve") }]) {
      const { status, headers } = await refusedHandshake(url, options);
      expect([status, headers["www-authenticate"]]).toEqual([401, 'ApiKey header="X-API-Key"']);
    }
  });

  it("never takes a request's own parameters for credentials", async () => {
    const { ask } = await rawCaller((await startWithKeys()).url, { headers: as("ada") });
    expect(ruleOf(await ask("SendMessage", message(), { serviceParams: as("bob") }))).toBe(
      "parameters.credentials",
    );

    const authenticate = ({ parameters }) => ({ principal: parameters["x-user"] });
    const { url } = await startWithKeys({
      auth: { custom: { ...expiringTokens().auth.custom, authenticate } },
    });
    const behindProxy = await rawCaller(url, { headers: { "x-user": "ada" } });
    expect(await nameOn(behindProxy, { serviceParams: { "x-user": "bob" } })).toBe("custom:ada");
  });

  it("takes a client certificate, over TLS", async () => {
    const authority = await createAuthority();
    const { ca } = authority;
    const { url } = await startWithKeys({ tls: await authority.server("127.0.0.1"), auth: { mtls: { ca } } });
    const client = await connected(url, {
      egress: { tls: { ca } },
      credentials: { tls: await authority.client("ada") },
    });
    expect(client.contract.url).toMatch(/^wss:/);
    expect((await client.send("who")).text).toMatch(/^cert:.*CN=ada$/);
  });
});

describe("in band", () => {
  it("serves nothing before it, and one principal after", async () => {
    const caller = await rawCaller((await startWithKeys()).url, BROWSER);
    expect((await caller.ask("SendMessage", message())).error).toMatchObject({
      code: -32000,
      data: [{ reason: "WS_UNAUTHENTICATED", domain: "a2a-protocol.org", metadata: { schemes: "apiKey" } }],
    });
    expect((await caller.ask(...signIn({ apiKey: "ada" }))).result).toEqual({});
    expect(reasonOf(await caller.ask(...signIn({ apiKey: "bob" })))).toBe("WS_PERMISSION_DENIED");
    expect(reasonOf(await caller.ask(...signIn({ apiKey: "eve" })))).toBe("WS_UNAUTHENTICATED");
    expect(await nameOn(caller)).toBe("key:ada");
  });

  it("lets an anonymous caller become someone", async () => {
    const caller = await rawCaller((await startWithKeys({ anonymous: true })).url, BROWSER);
    expect(await nameOn(caller)).toBe("nobody");
    await caller.ask(...signIn({ apiKey: "ada" }));
    expect(await nameOn(caller)).toBe("key:ada");
  });

  it("takes a key that belongs in a cookie or the query", async () => {
    for (const [location, parameter, value] of [
      ["cookie", "cookie", "Key=ada"],
      ["query", "?Key", "ada"],
    ]) {
      const scheme = { apiKeySecurityScheme: { location, name: "Key" } };
      const authenticate = ({ parameters }) =>
        parameters[parameter] === value ? { principal: "ada" } : undefined;
      const caller = await rawCaller(
        (await startWithKeys({ auth: { custom: { scheme, authenticate } } })).url,
        BROWSER,
      );
      await caller.ask(...signIn({ custom: "ada" }));
      expect(await nameOn(caller)).toBe("custom:ada");
    }
  });

  it.each([undefined, {}, { other: "x" }, { apiKey: 1 }, { apiKey: "a\nb" }])(
    "refuses %j as malformed",
    async (given) => {
      const { ask } = await rawCaller((await startWithKeys()).url, BROWSER);
      expect((await ask(...signIn(given))).error.code).toBe(-32602);
    },
  );

  it("allows three guesses, however fast they come", async () => {
    const { ask, received, closed } = await rawCaller((await startWithKeys()).url, BROWSER);
    for (const apiKey of ["a", "b", "c", "ada"]) ask(...signIn({ apiKey })).catch(() => {});
    expect(await closed).toBe(1008);
    expect(received.filter(({ result }) => result)).toEqual([]);
  });

  it("gives a stranger little time and few bytes", async () => {
    const hasty = await startWithKeys({ websocket: { signInTimeout: "50ms" } });
    expect(await (await rawCaller(hasty.url, BROWSER)).closed).toBe(4001);
    const { socket, closed } = await rawCaller((await startWithKeys()).url, BROWSER);
    socket.send("x".repeat(70_000), { fin: false });
    expect(await closed).toBeOneOf([1009, 1006]);
  });
});

describe("credentials that run out", () => {
  async function startPaused() {
    const [tokens, { agent, proceed }] = [expiringTokens(), pausing()];
    return { ...tokens, proceed, url: (await startAgent({ websocket, agent, auth: tokens.auth })).url };
  }

  it("are warned of, then end every request and the connection", async () => {
    const { url, token } = await startPaused();
    const brief = token("ada", 2000);
    const { ask, received, closed } = await rawCaller(url, bearer(brief));
    const { id } = await ask("SendStreamingMessage", message());
    expect(await closed).toBe(4001);
    const expiresAt = new Date(Number(brief.slice(4))).toISOString();
    expect(received.filter(({ result }) => !result)).toMatchObject([
      { method: "ws/ReauthenticationRequired", params: { expiresAt } },
      {
        id,
        error: {
          code: -32000,
          data: [{ reason: "WS_CREDENTIALS_EXPIRED", metadata: { schemes: "custom" } }],
        },
      },
    ]);
  });

  it("are found revoked within a minute, on a connection that only listens", async () => {
    const { url, token, revoked } = await startPaused();
    const lasting = token("ada");
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => vi.useRealTimers());
    const { ask, closed } = await rawCaller(url, bearer(lasting));
    await ask("SendStreamingMessage", message());
    revoked.add(lasting);
    vi.advanceTimersByTime(60_000);
    expect(await closed).toBe(4001);
  });

  it("are refreshed by Parley's client without a break in its stream", async () => {
    const { url, token, proceed } = await startPaused();
    const sent = [];
    let lifeMs = 3000;
    const onWire = (_, text) => sent.push(text);
    const client = await connected(url, { credentials: { bearer: () => token("ada", lifeMs) }, onWire });
    const reply = client.stream("go").reply();
    await eventually(() => sent.join()).toContain("before");
    lifeMs = 3_600_000;
    // This one opened later, so by its end the first token has run out too.
    await (await rawCaller(url, bearer(token("ada", 3000)))).closed;
    proceed();
    expect((await reply).text).toBe("beforeafter");
    expect(sent.join()).toContain('"id":"token-1","result":{"expiresAt"');
    expect(sent.join()).not.toMatch(/SubscribeToTask|ada:/);
  });

  it("when revoked, end the connection, and its streams resume under new ones", async () => {
    const { url, token, revoked, proceed } = await startPaused();
    let current = token("ada");
    const client = await connected(url, { credentials: { bearer: () => current } });
    const stream = client.stream("go");
    for await (const { artifactUpdate } of stream) {
      if (artifactUpdate?.artifact.parts[0].text !== "before") continue;
      revoked.add(current);
      // The request that finds this out has not run, and is refused as on any binding.
      expect((await failureOf(client.send("more"))).reason).toBe("UNAUTHENTICATED");
      current = token("ada", 7_200_000);
      proceed();
    }
    expect((await stream.reply()).text).toBe("beforeafter");
  });
});
