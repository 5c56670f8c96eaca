import { generateKeyPairSync, type KeyObject } from "node:crypto";
import { AgentCard, generateAgentCardSignature, verifyAgentCardSignature } from "@a2a-js/sdk";
import { FlattenedSign } from "jose";
import { describe, expect, it, vi } from "vitest";
import { byTheRules, canonicalForm, escaped, prunedForm } from "../../src/negotiation/card/canonical.ts";
import { publicKeySet, signCard, verifyCard } from "../../src/negotiation/card/signature.ts";
import { AGENT, at, cardWith, negotiatorFor, requiring, site, WELL_KNOWN } from "./cards.ts";

const newKey = () => generateKeyPairSync("ec", { namedCurve: "P-256" });
const { privateKey: key, publicKey } = newKey();
const pem = (of: KeyObject) =>
  String(of.export({ format: "pem", type: of.type === "public" ? "spki" : "pkcs8" }));
const trusted = { keys: [pem(publicKey)] };
const UNTRUSTED = { reason: "NEGOTIATION_FAILED", rule: "card.signature" };

/** It has what the SDKs disagree on: text beyond ASCII, empty required fields and spelled-out defaults. */
const awkward = cardWith({
  name: "Café 😀",
  description: "",
  capabilities: {
    streaming: false,
    extensions: [{ uri: "urn:x", required: false, params: { "\u{1f600}": 1, "\ufb33": 0.5 } }],
  },
  ...requiring("key"),
});

async function signedOver(payload: string, header = {}, secret: KeyObject | Uint8Array = key) {
  const signed = await new FlattenedSign(Buffer.from(payload))
    .setProtectedHeader({ alg: "ES256", ...header })
    .sign(secret);
  return [{ protected: signed.protected, signature: signed.signature }];
}

it("reproduces the specification's canonical form", () => {
  const capabilities = { streaming: false, pushNotifications: false, extensions: [] };
  expect(
    canonicalForm(byTheRules({ name: "Example Agent", description: "", capabilities, skills: [] }) ?? {}),
  ).toBe(
    '{"capabilities":{"pushNotifications":false,"streaming":false},"description":"","name":"Example Agent","skills":[]}',
  );
});

it.each([
  ["ES256", newKey()],
  ["ES384", generateKeyPairSync("ec", { namedCurve: "P-384" })],
  ["EdDSA", generateKeyPairSync("ed25519")],
  ["RS256", generateKeyPairSync("rsa", { modulusLength: 2048 })],
])("signs and verifies with %s, from PEM or JWK", async (algorithm, { privateKey }) => {
  for (const material of [
    `\ufeff${pem(privateKey).replaceAll("\n", "\r\n")}`,
    JSON.stringify(privateKey.export({ format: "jwk" })),
  ]) {
    const signingKey = { key: material, kid: "k1" };
    const keys = [await publicKeySet(signingKey)];
    expect(keys[0]?.keys[0]).not.toHaveProperty("d");
    expect(await verifyCard(await signCard(awkward, signingKey), { keys })).toEqual({ kid: "k1", algorithm });
  }
});

it("refuses to sign with a key that is public or too short", async () => {
  for (const unfit of [pem(publicKey), generateKeyPairSync("rsa", { modulusLength: 1024 }).privateKey]) {
    await expect(signCard(awkward, { key: unfit })).rejects.toMatchObject({ rule: "card.key" });
  }
});

it.each([
  { supportedInterfaces: [at("https://other.example")] },
  { securityRequirements: [] },
  { securityRequirements: [{}, { schemes: { key: {} } }] },
  { supportsAuthenticatedExtendedCard: true },
  { signatures: [] },
  { signatures: [{ protected: "!", signature: "!" }] },
])("detects the change %j", async (change) => {
  await expect(
    verifyCard({ ...(await signCard(awkward, { key })), ...change }, trusted),
  ).rejects.toMatchObject(UNTRUSTED);
});

it("lets 0.3 members be added to a signed card only where they change nothing", async () => {
  const hybrid = {
    ...(await signCard(cardWith(), { key })),
    url: "https://other.example",
    protocolVersion: "0.3.0",
  };
  await expect(verifyCard(hybrid, trusted)).resolves.toBeDefined();
  const empty = await signCard(cardWith({ supportedInterfaces: [] }), { key });
  await expect(verifyCard({ ...empty, url: "https://other.example" }, trusted)).rejects.toMatchObject(
    UNTRUSTED,
  );
});

it("verifies a 0.3 card signed whole, and a card signed with escaped text", async () => {
  const legacy = { name: "Old", url: AGENT, protocolVersion: "0.3.0", capabilities: {} };
  const signatures = await signedOver(canonicalForm(legacy));
  await expect(verifyCard({ ...legacy, signatures }, trusted)).resolves.toBeDefined();
  await expect(
    verifyCard({ ...legacy, signatures, url: "https://other.example" }, trusted),
  ).rejects.toMatchObject(UNTRUSTED);

  const card = cardWith({ name: "Café 😀" });
  const payload = escaped(prunedForm(card));
  expect(payload).toContain(String.raw`"Caf\u00e9 \ud83d\ude00"`);
  await expect(
    verifyCard({ ...card, signatures: await signedOver(payload) }, trusted),
  ).resolves.toBeDefined();
});

it("takes no signature made with the public key as a shared secret", async () => {
  const signatures = await signedOver(
    canonicalForm(cardWith()),
    { alg: "HS256" },
    Buffer.from(pem(publicKey)),
  );
  await expect(verifyCard(cardWith({ signatures }), trusted)).rejects.toMatchObject(UNTRUSTED);
});

describe("the official JS SDK", () => {
  const sign = generateAgentCardSignature(key, { alg: "ES256", typ: "JOSE", kid: "js" });

  it("signs cards that verify, as JSON and as it serves its own objects", async () => {
    const signed = await sign(awkward as never);
    for (const served of [signed, AgentCard.fromJSON(signed)]) {
      expect(await verifyCard(JSON.parse(JSON.stringify(served)), trusted)).toEqual({
        kid: "js",
        algorithm: "ES256",
      });
    }
  });

  it("signs its own objects so that they verify, unless it has left their schemes unsigned", async () => {
    const open = await sign(AgentCard.fromJSON(cardWith()));
    await expect(verifyCard(JSON.parse(JSON.stringify(open)), trusted)).resolves.toBeDefined();
    const guarded = JSON.parse(JSON.stringify(await sign(AgentCard.fromJSON(awkward))));
    await expect(verifyCard(guarded, trusted)).rejects.toMatchObject({
      ...UNTRUSTED,
      message: expect.stringContaining("without its securitySchemes"),
    });
    const asHinted = await sign(AgentCard.toJSON(AgentCard.fromJSON(awkward)) as never);
    await expect(verifyCard(asHinted, trusted)).resolves.toBeDefined();
  });

  it.each([awkward, cardWith()])("verifies ours", async (card) => {
    vi.spyOn(console, "debug").mockImplementation(() => {});
    await expect(
      verifyAgentCardSignature(async () => publicKey)((await signCard(card, { key })) as never),
    ).resolves.toBeUndefined();
  });
});

describe("key sets", () => {
  it("are never taken from the card's own jku", async () => {
    const forger = { key: newKey().privateKey };
    const keys = await site({ "/jwks": await publicKeySet(forger) });
    const card = await signCard(cardWith(), { ...forger, jku: `${keys.url}/jwks` });
    await expect(verifyCard(card, trusted)).rejects.toMatchObject(UNTRUSTED);
    expect(keys.requests).toEqual([]);
  });

  it("rotate, and a withdrawn or expired key stops a card that has not changed", async () => {
    const next = { key: newKey().privateKey };
    const { url, pages } = await site({
      "/jwks": await publicKeySet({ key }),
      [WELL_KNOWN]: await signCard(cardWith(), { key }),
    });
    const negotiator = negotiatorFor(url, {
      policy: { signature: { keySets: [`${url}/down`, `${url}/jwks`] } },
    });
    const standing = async () => {
      await negotiator.refresh();
      const { contract, refusal } = await negotiator.outcome();
      return contract?.signature ?? refusal?.code;
    };
    expect(await standing()).toBe("verified");
    pages["/down"] = { keys: [{ kty: "unknown" }] };
    pages["/jwks"] = await publicKeySet(next);
    expect(await standing()).toBe("card.signature");
    pages[WELL_KNOWN] = await signCard(await signCard(cardWith(), { key }), next);
    expect(await standing()).toBe("verified");
    pages["/jwks"] = { keys: [{ ...(await publicKeySet(next)).keys[0], exp: 1 }] };
    expect(await standing()).toBe("card.signature");
  });
});
