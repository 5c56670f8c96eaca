import type { ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { expect, it, vi } from "vitest";
import { at, cardWith, negotiatorFor, site, stopClock, WELL_KNOWN } from "./cards.ts";

const oauth2 = { clientId: "my client", clientSecret: "s&cret" };

async function setUp(kind: "oauth2" | "openIdConnect" = "oauth2") {
  const grants: Record<string, string | undefined>[] = [];
  const provider = await site({
    "/token": async (response: ServerResponse) => {
      const form = Object.fromEntries(new URLSearchParams(await text(response.req)));
      grants.push({ ...form, authorization: response.req.headers.authorization });
      const isRefused = behaviour.refuses(form);
      response.statusCode = isRefused ? 401 : 200;
      response.end(
        JSON.stringify(
          isRefused ? { error: "invalid_client" } : { access_token: `t${grants.length}`, expires_in: 100 },
        ),
      );
    },
  });
  const behaviour = { refuses: (_form: Record<string, string>) => false };
  provider.pages["/openid"] = { token_endpoint: `${provider.url}/token` };
  const scheme = {
    type: kind,
    flows: { clientCredentials: { tokenUrl: `${provider.url}/token` } },
    openIdConnectUrl: `${provider.url}/openid`,
  };
  const card = cardWith({
    supportedInterfaces: [at("/rpc")],
    securitySchemes: { sso: scheme },
    security: [{ sso: ["read", "write"] }],
  });
  const agent = await site({ [WELL_KNOWN]: card });
  const negotiator = negotiatorFor(agent.url, { credentials: { oauth2, origins: [provider.url] } });
  const contract = await negotiator.contract();
  return {
    agent,
    provider,
    behaviour,
    grants,
    negotiator,
    contract,
    ask: () => negotiator.parameters(contract),
  };
}

it.each(["oauth2", "openIdConnect"] as const)("fetches one token for many calls by %s", async (kind) => {
  const { ask, grants } = await setUp(kind);
  await Promise.all(Array.from({ length: 20 }, ask));
  expect(ask()).toEqual({ authorization: "Bearer t1" });
  expect(grants).toEqual([
    {
      grant_type: "client_credentials",
      scope: "read write",
      authorization: `Basic ${btoa("my%20client:s%26cret")}`,
    },
  ]);
});

it("renews ahead of expiry without stalling, and waits once the token has expired", async () => {
  const pass = stopClock();
  const { ask } = await setUp();
  await ask();
  pass(80);
  expect(ask()).toEqual({ authorization: "Bearer t1" });
  await vi.waitFor(() => expect(ask()).toEqual({ authorization: "Bearer t2" }));
  pass(100);
  await expect(ask()).resolves.toEqual({ authorization: "Bearer t3" });
});

it("replaces a refused token once, however many calls report it", async () => {
  const { ask, negotiator, contract } = await setUp();
  const refused = await ask();
  for (const _ of [1, 2]) {
    expect(negotiator.invalidate(contract, refused)).toBe(true);
    expect(await ask()).toEqual({ authorization: "Bearer t2" });
  }
});

it("puts the secret in the form for a provider that wants it there", async () => {
  const { ask, behaviour, grants } = await setUp();
  behaviour.refuses = (form) => !form.client_secret;
  await ask();
  expect(grants[1]).toMatchObject({
    client_id: "my client",
    client_secret: "s&cret",
    authorization: undefined,
  });
});

it("reports a refusal, and pauses before asking again", async () => {
  const pass = stopClock();
  const { ask, behaviour, grants } = await setUp();
  behaviour.refuses = () => true;
  const refusal = {
    reason: "UNAUTHENTICATED",
    unsent: true,
    message: expect.stringContaining("(invalid_client)"),
  };
  for (const _ of [1, 2]) await expect(ask()).rejects.toMatchObject(refusal);
  expect(grants).toHaveLength(2);
  behaviour.refuses = () => false;
  pass(3);
  expect(await ask()).toEqual({ authorization: "Bearer t3" });
});

it("sends the secret to no endpoint that only the card vouches for", async () => {
  const { agent, provider } = await setUp();
  const { refusal } = await negotiatorFor(agent.url, { credentials: { oauth2 } }).outcome();
  expect(refusal).toMatchObject({ code: "credentials.origin", hint: expect.stringContaining(provider.url) });

  const own = await site({ "/own": { access_token: "own" } });
  const pinned = negotiatorFor(agent.url, {
    credentials: { oauth2: { ...oauth2, tokenUrl: `${own.url}/own` } },
  });
  expect(await pinned.parameters(await pinned.contract())).toEqual({ authorization: "Bearer own" });
  expect(provider.requests).toEqual([]);
});

it("follows neither a discovery document nor a redirect to another private address", async () => {
  const other = await site();
  const discovering = await setUp("openIdConnect");
  discovering.provider.pages["/openid"] = { token_endpoint: `${other.url}/token` };
  const redirecting = await setUp();
  redirecting.provider.pages["/token"] = (response: ServerResponse) =>
    void response.writeHead(307, { location: other.url }).end();
  for (const { ask } of [discovering, redirecting])
    await expect(ask()).rejects.toMatchObject({ reason: "UNAVAILABLE", rule: "credentials.token" });
  expect(other.requests).toEqual([]);
});
