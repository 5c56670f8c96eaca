import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { lintCard } from "../../src/negotiation/card/lint.ts";
import { parseCardText, readCard } from "../../src/negotiation/card/read.ts";
import { negotiate } from "../../src/negotiation/negotiate.ts";
import { policySchema } from "../../src/negotiation/policy.ts";
import { checkedCopy } from "../../src/protocol/codec/json-reader.ts";
import { AgentCard } from "../../src/protocol/generated/a2a-schema.ts";
import { ABLE, AGENT, at, cardWith, requiring, SCHEMES } from "./cards.ts";

const read = (members: object) => readCard(cardWith(members));
const legacy = (members: object) => read({ supportedInterfaces: undefined, url: AGENT, ...members });

it("leaves a clean 1.0 card as it is", () => {
  const card = cardWith(requiring("key"));
  expect(readCard(card)).toEqual({ card, shape: "1.0", repairs: [] });
});

describe("interfaces", () => {
  it("come from url, preferredTransport and additionalInterfaces in 0.3", () => {
    const { card, shape } = legacy({
      protocolVersion: "0.3.0",
      preferredTransport: "GRPC",
      additionalInterfaces: [
        { url: AGENT, transport: "GRPC" },
        { url: `${AGENT}/v1`, transport: "rest" },
      ],
      supportsAuthenticatedExtendedCard: true,
    });
    expect(shape).toBe("0.3");
    expect(card.supportedInterfaces).toEqual([
      at(AGENT, "GRPC", "0.3.0"),
      at(`${AGENT}/v1`, "HTTP+JSON", "0.3.0"),
    ]);
    expect(card.capabilities).toEqual({ streaming: true, extendedAgentCard: true });
  });

  it.each([undefined, "0.2.6", 0.3, "v0.3", "1.0", "latest"])(
    "of an old card labelled %j speak 0.3",
    (protocolVersion) => {
      expect(legacy({ protocolVersion }).card.supportedInterfaces).toEqual([at(AGENT, "JSONRPC", "0.3")]);
    },
  );

  it("are the card's url if supportedInterfaces holds only names", () => {
    const { card } = read({ url: AGENT, supportedInterfaces: ["a2a", "JSONRPC"] });
    expect(card.supportedInterfaces).toEqual([at(AGENT, "JSONRPC", "0.3")]);
  });

  it("of a hybrid card are its supportedInterfaces alone", () => {
    const { card, shape } = read({ url: "http://elsewhere.example", protocolVersion: "0.3.0" });
    expect([shape, card.supportedInterfaces]).toEqual(["hybrid", [at(`${AGENT}/rpc`)]]);
  });

  it.each([
    [{ url: AGENT }, at(AGENT)],
    [AGENT, at(AGENT)],
    [{ url: ` ${AGENT} `, transport: "json-rpc", protocolVersion: 1 }, at(AGENT)],
    [{ url: AGENT, protocol_binding: "http+json", protocol_version: "0.3" }, at(AGENT, "HTTP+JSON", "0.3")],
  ])("are repaired from %j, and say so", (entry, expected) => {
    const { card, repairs } = read({ supportedInterfaces: [entry] });
    expect(card.supportedInterfaces).toEqual([expected]);
    expect(repairs[0]?.field).toMatch(/^supportedInterfaces\[0\]/);
  });
});

describe("security", () => {
  const key = SCHEMES.key.apiKeySecurityScheme;

  it.each([
    ["protobuf's form", SCHEMES.key],
    ["OpenAPI's form", { type: "apiKey", in: "header", name: "X-Key" }],
    ["the JS SDK's form", { scheme: { $case: "apiKeySecurityScheme", value: key } }],
    ["Python's merged form", { ...SCHEMES.key, type: "apiKey", in: "header", name: "X-Key" }],
    ["snake case", { api_key_security_scheme: key }],
  ])("schemes are read in %s", (_, scheme) => {
    expect(read({ securitySchemes: { key: scheme } }).card.securitySchemes).toEqual({ key: SCHEMES.key });
  });

  it("keeps the OAuth flow that needs no person", () => {
    const clientCredentials = { tokenUrl: `${AGENT}/token`, scopes: { read: "Read" } };
    const expected = { oauth: { oauth2SecurityScheme: { flows: { clientCredentials } } } };
    for (const flows of [
      { implicit: {}, clientCredentials },
      { flow: { $case: "clientCredentials", value: clientCredentials } },
    ]) {
      expect(read({ securitySchemes: { oauth: { type: "oauth2", flows } } }).card.securitySchemes).toEqual(
        expected,
      );
    }
  });

  it.each([
    { securityRequirements: [{ schemes: { key: { list: ["read"] } } }] },
    { securityRequirements: [{ schemes: { key: ["read"] } }] },
    { securityRequirements: [{ key: ["read"] }] },
    { securityRequirements: null, security: [{ key: ["read"] }] },
    { security: { key: "read" } },
  ])("requirements are read from %j", (members) => {
    const expected = [{ schemes: { key: { list: ["read"] } } }];
    expect(read(members).card.securityRequirements).toEqual(expected);
    expect(read({ skills: [members] }).card.skills[0]?.securityRequirements).toEqual(expected);
  });

  it.each([[[7]], [true], [Array(33).fill({})]])(
    "that cannot be read never makes the agent look open",
    (security) => {
      expect(read({ security }).card.securityRequirements).toEqual([{ schemes: { unreadable: {} } }]);
    },
  );
});

it("reads null as absent, and mends or drops one bad member without losing the rest", () => {
  const { card, repairs } = read({
    url: null,
    version: 2,
    provider: "Acme",
    defaultInputModes: "text/plain",
    capabilities: { streaming: "true", extensions: [{ uri: "urn:x", required: "TRUE" }] },
    skills: [{ id: "a", name: "A", description: "", tags: null }, 5],
  });
  expect(card).toMatchObject({
    version: "2",
    defaultInputModes: ["text/plain"],
    capabilities: { streaming: true, extensions: [{ uri: "urn:x", required: true }] },
    skills: [{ id: "a", tags: [] }],
  });
  expect(repairs.map(({ field }) => field)).toEqual([
    "provider",
    "version",
    "capabilities.streaming",
    "capabilities.extensions[0].required",
    "defaultInputModes",
    "skills[0].tags",
    "skills[1]",
  ]);
});

it("takes a byte order mark and huge integers, and refuses text that is ambiguous or too large", () => {
  expect(parseCardText(Buffer.from('\ufeff{"price":\r\n100000000000000000001}'))).toEqual({ price: 1e20 });
  for (const text of ['{"url":"a","url":"b"}', "<html>", "", `"${"x".repeat(2 ** 20)}"`]) {
    expect(() => parseCardText(Buffer.from(text))).toThrow(expect.objectContaining({ rule: "card.invalid" }));
  }
  expect(() => readCard([])).toThrow("not a JSON object");
});

it("reads any damaged card to a valid model, which lints and negotiates to printable text", () => {
  const flows = { clientCredentials: { tokenUrl: AGENT, scopes: { a: "b" } } };
  const whole = cardWith({
    url: AGENT,
    protocolVersion: "0.3.0",
    additionalInterfaces: [{ url: "localhost:50051", transport: "GRPC" }],
    supportedInterfaces: [at(AGENT), at("0.0.0.0:1", "GRPC", "0.3", "t")],
    capabilities: { extensions: [{ uri: "urn:x", required: true, params: {} }] },
    securitySchemes: { ...SCHEMES, oauth: { type: "oauth2", flows } },
    security: [{ oauth: ["a"] }, { schemes: { key: { list: [] } } }],
    signatures: [{ protected: "a", signature: "b" }],
  });
  const places = (node: unknown): [Record<string, unknown>, string][] =>
    Object.entries(typeof node === "object" && node ? node : {}).flatMap(([name, value]) => [
      [node as never, name],
      ...places(value),
    ]);
  const nasty = fc.constantFrom(
    "\u001b[2J",
    "\ud800",
    "__proto__",
    "constructor",
    "//",
    "http://[",
    "\u202e",
    "",
  );
  const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), nasty, fc.dictionary(nasty, nasty, { maxKeys: 2 }));
  const abilities = { ...ABLE, credentials: { apiKey: true as const, oauth2: {} } };

  fc.assert(
    fc.property(fc.array(fc.tuple(fc.nat(), junk), { minLength: 1, maxLength: 6 }), (damage) => {
      const json = structuredClone(whole);
      for (const [where, value] of damage) {
        const all = places(json);
        const [parent, name] = all[where % all.length] ?? [{}, ""];
        Object.defineProperty(parent, name, { value: structuredClone(value), enumerable: true });
      }
      const reading = readCard(json);
      const { card } = reading;
      const withoutParams = JSON.parse(
        JSON.stringify(card, (name, value) => (name === "params" ? undefined : value)),
      );
      expect(checkedCopy(AgentCard, withoutParams)).toEqual(withoutParams);
      const { contract, refusal } = negotiate({ card, typed: AGENT }, abilities, policySchema.parse({}));
      const shown = [...lintCard(reading), ...(contract ?? refusal).matrix, refusal ?? {}].flatMap(
        Object.values,
      );
      expect(shown.filter((text) => typeof text === "string").join()).not.toMatch(/\p{C}/u);
    }),
    { numRuns: 1000 },
  );
});
