import fc from "fast-check";
import { SignJWT, UnsecuredJWT } from "jose";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { Task } from "../../src/protocol/model.ts";
import { generateApiKey, hashApiKey } from "../../src/server/access/api-keys.ts";
import { issuedPrincipal } from "../../src/server/access/authenticator.ts";
import type { Agent } from "../../src/tasks/agent.ts";
import { startAgent } from "../support/agent.ts";
import { createAuthority } from "../support/certificates.ts";
import { AUDIENCE, startIssuer } from "./issuer.ts";
import { as, BINDINGS, caller, cardAt, keysFor, PATIENTLY, refusalOf, rpc } from "./support.ts";

const agent: Agent = ({ caller }) => caller.principal || "nobody";
const principalIn = (task: Task) => task.artifacts?.[0]?.parts[0]?.text;
const basic = { httpAuthSecurityScheme: { scheme: "Basic" } };

describe.each(BINDINGS)("%s", (binding) => {
  test("takes an API key of which only the hash is known, and challenges a call without one", async () => {
    const key = generateApiKey();
    const { url } = await startAgent({
      agent,
      auth: { apiKeys: [{ name: "ada", sha256: hashApiKey(key) }] },
    });
    expect(principalIn(await caller(url, binding, as(key)).send())).toBe("key:ada");
    for (const parameters of [{}, as("wrong"), as(hashApiKey(key)), as("")]) {
      const stranger = caller(url, binding, parameters);
      expect((await refusalOf(stranger.send())).reason).toBe("UNAUTHENTICATED");
      expect(stranger.replyParameters["www-authenticate"]).toBe('ApiKey header="X-API-Key"');
    }
  });

  test("takes a token by OpenID Connect, and names the scope that one lacks", async () => {
    const { issuer, settings, bearer } = await startIssuer();
    const { url } = await startAgent({ agent, auth: { jwt: [{ ...settings, scopes: ["a2a"] }] } });
    for (const claims of [{ scope: "email a2a" }, { scp: ["a2a"] }]) {
      expect(principalIn(await caller(url, binding, await bearer(claims)).send())).toBe(`jwt:${issuer}#ada`);
    }
    const weak = caller(url, binding, await bearer({ scope: "a2a.not" }));
    expect((await refusalOf(weak.send())).reason).toBe("PERMISSION_DENIED");
    expect(weak.replyParameters["www-authenticate"]).toContain('error="insufficient_scope", scope="a2a"');
  });

  test("takes a client certificate from its own authority only", async () => {
    const ours = await createAuthority("Ours");
    const [theirs, namesake] = await Promise.all([createAuthority("Theirs"), createAuthority("Ours")]);
    const { ca } = ours;
    const { url } = await startAgent({ agent, tls: await ours.server(), auth: { mtls: { ca } } });
    const send = (certificate = {}) => caller(url, binding, {}, { ca, ...certificate }).send();
    expect(principalIn(await send(await ours.client("ada")))).toBe("cert:CN=Ours#CN=ada");
    expect(principalIn(await send(await ours.client("any", "spiffe://a/b")))).toBe(
      "cert:CN=Ours#URI:spiffe://a/b",
    );
    expect((await refusalOf(send(await theirs.client("ada")))).reason).toBe("UNAUTHENTICATED");
    // OpenSSL may drop the connection over a bad signature before the refusal is sent.
    expect((await refusalOf(send(await namesake.client("ada")))).reason).toMatch(
      /UNAUTHENTICATED|UNAVAILABLE/,
    );
    expect((await refusalOf(send())).reason).toBe("UNAUTHENTICATED");
    expect((await cardAt(url, { ca })).securitySchemes).toEqual({ mutualTls: { mtlsSecurityScheme: {} } });
  });

  test("does not take a caller with an untrusted certificate for an anonymous one", async () => {
    const [ours, theirs] = await Promise.all([createAuthority("Ours"), createAuthority("Theirs")]);
    const { ca } = ours;
    const tls = await ours.server();
    const { url } = await startAgent({ agent, tls, auth: { mtls: { ca } }, anonymous: true });
    const send = (certificate = {}) => caller(url, binding, {}, { ca, ...certificate }).send();
    expect(principalIn(await send())).toBe("nobody");
    expect((await refusalOf(send(await theirs.client("ada")))).rule).toBe("auth.invalid");
  });
});

test("answers JSON-RPC with HTTP 401 and 403", async () => {
  const { url } = await startAgent({ auth: { apiKeys: keysFor("ada") }, access: [] });
  expect([(await rpc(url)).status, (await rpc(url, as("ada"))).status]).toEqual([401, 403]);
});

describe("a token", () => {
  test("is refused for each way in which it can be wrong", async () => {
    const [{ issuer, settings, bearer }, other] = await Promise.all([startIssuer(), startIssuer()]);
    const { url } = await startAgent({ auth: { jwt: [settings] }, anonymous: true });
    const claims = { iss: issuer, aud: AUDIENCE, sub: "ada", exp: Date.now() / 1000 + 600 };
    const sharedSecret = new SignJWT(claims)
      .setProtectedHeader({ alg: "HS256", kid: "one" })
      .sign(Buffer.alloc(32));
    const wrong = [
      await bearer({ exp: Date.now() / 1000 - 60 }),
      await bearer({ exp: undefined }),
      await bearer({ nbf: Date.now() / 1000 + 600 }),
      await bearer({ aud: "another" }),
      await bearer({ sub: "" }),
      await other.bearer(),
      await other.bearer({ iss: issuer }),
      { authorization: `Bearer ${new UnsecuredJWT(claims).encode()}` },
      { authorization: `Bearer ${await sharedSecret}` },
      { authorization: "Bearer nonsense" },
    ];
    for (const parameters of wrong) expect((await rpc(url, parameters)).status).toBe(401);
    expect(other.state.requests).toBe(0);
    expect((await rpc(url, await bearer())).status).toBe(200);
  });

  test("stops working when it expires, though its check was remembered", async () => {
    const { settings, bearer } = await startIssuer();
    const { url } = await startAgent({ auth: { jwt: [settings] } });
    const token = await bearer({ exp: Date.now() / 1000 + 30 });
    expect((await rpc(url, token)).status).toBe(200);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 40_000 });
    onTestFinished(() => void vi.useRealTimers());
    expect(await rpc(url, token)).toMatchObject({ status: 401, text: expect.stringContaining("expired") });
  });

  test("is not called invalid while its issuer is down, and works when the issuer is back", async () => {
    const { settings, bearer, state } = await startIssuer();
    state.status = 500;
    const { url } = await startAgent({ auth: { jwt: [settings] } });
    const token = await bearer();
    expect(await rpc(url, token)).toMatchObject({ status: 503, headers: { "retry-after": "1" } });
    state.status = 200;
    await expect.poll(async () => (await rpc(url, token)).status, PATIENTLY).toBe(200);
  });

  test("signed with a new key works a second after the last fetch, and the old key no longer does", async () => {
    const { settings, bearer, rotate } = await startIssuer();
    const { url } = await startAgent({ auth: { jwt: [settings] } });
    const [used, unused] = [await bearer(), await bearer({ sub: "bob" })];
    expect((await rpc(url, used)).status).toBe(200);
    await rotate();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 1000 });
    onTestFinished(() => void vi.useRealTimers());
    expect((await rpc(url, await bearer())).status).toBe(200);
    expect((await rpc(url, unused)).status).toBe(401);
  });

  test("does not set off a fetch each time while discovery is wrong", async () => {
    const { settings, bearer, state } = await startIssuer();
    state.metadata = { issuer: "another" };
    const { url } = await startAgent({ auth: { jwt: [settings] } });
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => void vi.useRealTimers());
    for (let round = 0; round < 3; round++) expect((await rpc(url, await bearer())).status).toBe(503);
    expect(state.requests).toBe(1);
  });

  test("is not checked with keys that discovery puts at another private address", async () => {
    const [{ issuer, settings, state }, other] = await Promise.all([startIssuer(), startIssuer()]);
    state.metadata = { jwks_uri: `${other.issuer}/keys` };
    const { url } = await startAgent({ auth: { jwt: [settings] } });
    expect((await rpc(url, await other.bearer({ iss: issuer }))).status).toBe(503);
    expect(other.state.requests).toBe(0);
  });
});

test("one name gives a different principal by each method and issuer, and the card lists them all", async () => {
  const [first, second] = await Promise.all([startIssuer(), startIssuer()]);
  const { url } = await startAgent({
    agent,
    anonymous: true,
    auth: {
      apiKeys: keysFor("ada"),
      jwt: [first.settings, { issuer: "second", audience: AUDIENCE, jwksUrl: `${second.issuer}/keys` }],
      custom: {
        scheme: basic,
        authenticate: ({ parameters }) => (parameters.user ? { principal: parameters.user } : undefined),
      },
    },
  });
  const callers = [
    as("ada"),
    await first.bearer(),
    await second.bearer({ iss: "second" }),
    { user: "key:ada" },
    {},
  ];
  const tasks = await Promise.all(callers.map((parameters) => caller(url, "JSONRPC", parameters).send()));
  expect(tasks.map(principalIn)).toEqual([
    "key:ada",
    `jwt:${first.issuer}#ada`,
    "jwt:second#ada",
    "custom:key:ada",
    "nobody",
  ]);

  const { securitySchemes, securityRequirements } = await cardAt(url);
  expect(securitySchemes).toMatchObject({
    custom: basic,
    apiKey: { apiKeySecurityScheme: { location: "header", name: "X-API-Key" } },
    jwt: {
      openIdConnectSecurityScheme: { openIdConnectUrl: `${first.issuer}/.well-known/openid-configuration` },
    },
    jwt2: { httpAuthSecurityScheme: { scheme: "Bearer" } },
  });
  expect(securityRequirements).toEqual([
    ...Object.keys(securitySchemes).map((name) => ({ schemes: { [name]: {} } })),
    {},
  ]);
});

test("the card offers only the methods that the rules let through, each with its own scopes", async () => {
  const jwt = ["one", "two"].map((issuer) => ({ issuer, audience: AUDIENCE, jwksUrl: "http://127.0.0.1:1" }));
  const access = [{ principals: ["key:ada"] }, { principals: ["jwt:two#*"], scopes: ["read"] }];
  const card = await cardAt((await startAgent({ auth: { apiKeys: keysFor("ada"), jwt }, access })).url);
  expect(Object.keys(card.securitySchemes)).toEqual(["apiKey", "jwt2"]);
  expect(card.securityRequirements).toEqual([
    { schemes: { apiKey: {} } },
    { schemes: { jwt2: { list: ["read"] } } },
  ]);
});

test("no issuer and subject spell the principal of another pair", () => {
  const whole = fc.string({ unit: fc.constantFrom("#", "%", "23", "a"), minLength: 2 });
  fc.assert(
    fc.property(whole, (text) => {
      const cuts = [...text].map((_, at) => [text.slice(0, at), text.slice(at + 1)] as const);
      const pairs = [
        ...cuts,
        ...cuts.map(([issuer, subject]) => [issuer.replace("#", "%23"), subject] as const),
      ];
      const principals = new Set(pairs.map((pair) => issuedPrincipal("jwt", ...pair)));
      expect(principals.size).toBe(new Set(pairs.map((pair) => JSON.stringify(pair))).size);
    }),
  );
});

test("a hook that gives no principal lets nobody in", async () => {
  const { url } = await startAgent({
    auth: { custom: { scheme: basic, authenticate: () => ({ principal: "" }) } },
  });
  expect((await refusalOf(caller(url, "JSONRPC").send())).reason).toBe("INTERNAL");
});
