import { generateKeyPairSync } from "node:crypto";
import { describe, expect, test } from "vitest";
import { readCard } from "../../src/negotiation/card/read.ts";
import { verifyCard } from "../../src/negotiation/card/signature.ts";
import { DEDUPLICATION_EXTENSION, RESUMPTION_EXTENSION } from "../../src/protocol/parameters.ts";
import type { ServeOptions } from "../../src/server/serve.ts";
import { startAgent } from "../support/agent.ts";
import { BINDINGS, CARD, caller, cardAt, eventsOf, http, keysFor, message, refusalOf } from "./support.ts";

const card = { name: "Greeter", description: "Says hello." };
const signingKey = {
  key: generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
};

test.each(BINDINGS)("a name, a description and a generator make a streaming agent on %s", async (binding) => {
  const { url } = await startAgent({
    card,
    async *agent({ text }) {
      yield "Hello, ";
      yield text;
    },
  });
  const events = await eventsOf(await caller(url, binding).call("sendStreamingMessage", message("Ada")));
  const said = events.flatMap((event) => event.artifactUpdate?.artifact.parts ?? []).map((part) => part.text);
  expect(said.join("")).toBe("Hello, Ada");
  expect(events.at(-1)?.statusUpdate?.status.state).toBe("TASK_STATE_COMPLETED");
});

describe("the card", () => {
  test("is complete, lists what is served and has no member of 0.3", async () => {
    const { url, port } = await startAgent({ card });
    const json = await cardAt(url);
    expect(readCard(json).repairs).toEqual([]);
    expect(json).not.toHaveProperty("url");
    expect(json.supportedInterfaces).toEqual([
      { url: `${url}/jsonrpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url: `${url}/rest`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
      { url: `127.0.0.1:${port}`, protocolBinding: "GRPC", protocolVersion: "1.0" },
    ]);
    expect(json.capabilities).toMatchObject({
      streaming: true,
      pushNotifications: true,
      extensions: [{ uri: DEDUPLICATION_EXTENSION }, { uri: RESUMPTION_EXTENSION }],
    });
  });

  test("leaves out a binding that is switched off, which then does not answer", async () => {
    const { url } = await startAgent({ bindings: ["HTTP+JSON"] });
    expect((await cardAt(url)).supportedInterfaces).toMatchObject([{ protocolBinding: "HTTP+JSON" }]);
    expect((await http(`${url}/jsonrpc`, { method: "POST" })).status).toBe(404);
  });

  test("can be read by 0.3 clients once 0.3 is served, and stays pure for those that say 1.0", async () => {
    const { url } = await startAgent({ versions: ["0.3", "1.0"] });
    const hybrid = await cardAt(url);
    expect(hybrid).toMatchObject({ url: `${url}/jsonrpc`, protocolVersion: "0.3.0" });
    expect(hybrid.supportedInterfaces[0].protocolVersion).toBe("1.0");
    expect(await cardAt(url, { headers: { "a2a-version": "1.0" } })).not.toHaveProperty("url");
  });

  test("can be cached and revalidated", async () => {
    const { url } = await startAgent();
    const { headers } = await http(url + CARD);
    const statusWith = async (sent: object) => (await http(url + CARD, { headers: { ...sent } })).status;
    expect(headers["cache-control"]).toContain("max-age=");
    expect(await statusWith({ "if-none-match": `W/${headers.etag}` })).toBe(304);
    expect(await statusWith({ "if-modified-since": headers["last-modified"] })).toBe(304);
    expect(
      await statusWith({ "if-none-match": '"old"', "if-modified-since": headers["last-modified"] }),
    ).toBe(200);
  });

  test.each([
    ["localhost:4000", "http://localhost:4000"],
    ["[::1]:4000", "http://[::1]:4000"],
    ["0.0.0.0:4000", undefined],
    ["[::]:4000", undefined],
  ])("asked for at %s, names an address that the caller can reach", async (host, expected) => {
    const { url } = await startAgent();
    const { supportedInterfaces } = await cardAt(url, { headers: { host } });
    expect(supportedInterfaces[0].url).toBe(`${expected ?? url}/jsonrpc`);
  });

  test.each(["", "/agents/echo"])(
    "names the public URL, whose proxy may pass on the prefix %j",
    async (prefix) => {
      const { port } = await startAgent({ publicUrl: "https://example.test/agents/echo/" });
      const local = `http://127.0.0.1:${port}${prefix}`;
      const { supportedInterfaces } = await cardAt(local, { headers: { host: "example.test" } });
      expect(supportedInterfaces.map((one: { url: string }) => one.url)).toEqual([
        "https://example.test/agents/echo/jsonrpc",
        "https://example.test/agents/echo/rest",
        "example.test:443",
      ]);
      expect((await caller(local, "HTTP+JSON").send()).status.state).toBe("TASK_STATE_COMPLETED");
    },
  );

  test("is signed with a key whose public half is published", async () => {
    const { url } = await startAgent({
      signingKey,
      versions: ["1.0", "0.3"],
      auth: { apiKeys: keysFor("ada") },
    });
    const keySets = [`${url}/.well-known/agent-card-keys.json`];
    expect(await verifyCard(await cardAt(url), { keySets })).toMatchObject({
      algorithm: expect.stringMatching(/^Ed/),
    });
    expect(JSON.parse((await http(keySets[0] as string)).text).keys[0]).not.toHaveProperty("d");
  });
});

test.each<[string, object, RegExp]>([
  ["another address with no word on access", { host: "0.0.0.0" }, /without signing in/],
  ["a misspelled option", { stor: "memory" }, /Did you mean "store"/],
  ["a card with no description", { card: { name: "x" } }, /card.description is required/],
  ["a skill with no id", { card: { ...card, skills: [{ name: "x" }] } }, /card.skills\[0\].id/],
  [
    "security that only the card declares",
    { card: { ...card, securitySchemes: { key: {} } } },
    /protect nothing/,
  ],
  ["an extended card that nobody could get", { extendedCard: {} }, /needs auth/],
  ["auth with no method", { auth: {} }, /must name a method/],
  [
    "an API key in place of its hash",
    { auth: { apiKeys: [{ name: "a", sha256: "secret" }] } },
    /not the key itself/,
  ],
  ["a wildcard public URL", { publicUrl: "http://0.0.0.0:80" }, /not a wildcard/],
  ["a file name in place of a certificate", { tls: { cert: "a.pem", key: "b.pem" } }, /must be PEM text/],
  [
    "signing whatever host is asked for",
    { host: "0.0.0.0", anonymous: true, signingKey },
    /publicUrl is needed/,
  ],
  ["a signing key that is none", { signingKey: { key: "nonsense" } }, /key/],
])("refuses to start with %s", async (_, options, problem) => {
  const error = await refusalOf(startAgent(options as ServeOptions));
  expect(error).toMatchObject({ reason: "INVALID_CONFIGURATION", message: expect.stringMatching(problem) });
});

test("says so when the port is taken", async () => {
  const { port } = await startAgent();
  expect(await refusalOf(startAgent({ port }))).toMatchObject({
    rule: "listen.failed",
    hint: /Another program/,
  });
});
