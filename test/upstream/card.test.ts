import { expect, it } from "vitest";
import { Concealment } from "../../src/gateway/upstream/concealment.ts";
import { clientOf } from "../client/helpers.ts";
import { freePort } from "../support/free-port.ts";
import { jsonRpcAt, startScriptedAgent } from "../support/scripted-agent.ts";
import { gatewayTo } from "./helpers.ts";

it("shows no trace of the upstream's address or signature", async () => {
  const peer = await startScriptedAgent({});
  const { url } = peer;
  const flows = { clientCredentials: { tokenUrl: `${url}/token`, scopes: {} } };
  peer.card = {
    description: `Ask me at ${url}/rpc or elsewhere.`,
    provider: { organization: "Acme", url },
    documentationUrl: `${url.replace("127.0.0.1", "localhost")}/docs`,
    iconUrl: "https://cdn.example.com/icon.png",
    capabilities: { extensions: [{ uri: "urn:x:geo", params: { tiles: [`${url}/tiles`] } }] },
    securitySchemes: { oauth: { oauth2SecurityScheme: { flows } } },
    skills: [{ id: "s", name: "S", description: "S", tags: ["s"], examples: [`curl ${new URL(url).host}`] }],
    signatures: [{ protected: "e30", signature: "c2ln" }],
  };
  const gateway = await gatewayTo(peer);
  const text = await (await fetch(`${gateway.url}/.well-known/agent-card.json`)).text();
  expect(text).not.toMatch(new RegExp(`:${new URL(url).port}\\b|signatures`));
  expect(JSON.parse(text)).toMatchObject({
    description: "Ask me at [upstream] or elsewhere.",
    iconUrl: "https://cdn.example.com/icon.png",
    securitySchemes: { oauth: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
  });
});

it.each([
  ["http://agent:9000", "An agent at agent:9000, http://agent/docs", "An agent at [upstream] [upstream]"],
  [
    "https://a.example.com",
    "A.example.com, not b.a.example.com or a.example.com.au",
    "[upstream], not b.a.example.com or a.example.com.au",
  ],
  ["http://[::1]:9000", "see http://[::1]:9000/x", "see [upstream]"],
])("hides %s only where it is an address", (address, text, hidden) => {
  expect(new Concealment(address, undefined).hide(text)).toBe(hidden);
});

it.each([
  ["1.0", ["1.0"]],
  ["0.3", ["1.0", "0.3"]],
])("in front of an upstream of %s, offers %j", async (version, offered) => {
  const peer = await startScriptedAgent({});
  peer.card = { supportedInterfaces: [jsonRpcAt(peer.url, version)] };
  const { card } = await clientOf(await gatewayTo(peer));
  expect([...new Set(card.supportedInterfaces.map(({ protocolVersion }) => protocolVersion))]).toEqual(
    offered,
  );
});

it("puts its public prefix in place of the upstream's, in the addresses of both versions", async () => {
  const peer = await startScriptedAgent({});
  peer.card = { supportedInterfaces: [jsonRpcAt(`${peer.url}/backend/a2a`, "0.3")] };
  const port = await freePort();
  const publicUrl = `http://127.0.0.1:${port}/agents/echo`;
  await gatewayTo(peer, {}, { port, publicUrl });
  const card = await (await fetch(`${publicUrl}/.well-known/agent-card.json`)).json();
  const urls = [card, ...card.additionalInterfaces, ...card.supportedInterfaces].map(({ url }) => url);
  expect(new Set(urls)).toEqual(new Set([`${publicUrl}/jsonrpc`, `${publicUrl}/rest`, `127.0.0.1:${port}`]));
});

it("does not ask callers for credentials that the gateway holds", async () => {
  const securitySchemes = { key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } } };
  const peer = await startScriptedAgent(
    {},
    { securitySchemes, securityRequirements: [{ schemes: { key: {} } }] },
  );
  const { card } = await clientOf(await gatewayTo(peer, { credentials: { apiKey: "k" } }));
  expect([card.securitySchemes, card.securityRequirements]).toEqual([undefined, undefined]);
});
