import { generateKeyPairSync } from "node:crypto";
import { afterAll, describe, expect, it } from "vitest";
import { signCard, verifyCard } from "../../src/negotiation/card/signature.ts";
import { AGENT, at, cardWith, requiring } from "../negotiation/cards.ts";
import { python, startProgram } from "../support/programs.ts";
import { inProject } from "../support/project-root.ts";

const { privateKey, publicKey } = generateKeyPairSync("ec", {
  namedCurve: "P-256",
  privateKeyEncoding: { type: "pkcs8", format: "pem" },
  publicKeyEncoding: { type: "spki", format: "pem" },
});
const sdk = startProgram([python("sdk"), inProject("test/peers/python/card_signing.py")]);
afterAll(() => sdk.close());

async function ask(request: object) {
  sdk.writeLine(JSON.stringify(request));
  return JSON.parse(await sdk.readLine());
}

describe.each([
  ["a plain card", cardWith()],
  [
    "empty fields and text beyond ASCII",
    cardWith({
      name: "Café 😀",
      description: "",
      skills: [{ id: "a", name: "A", description: "", tags: [] }],
    }),
  ],
  [
    "extension parameters",
    cardWith({
      capabilities: {
        extensions: [{ uri: "urn:x", required: false, params: { "\u{1f600}": 1, "\ufb33": [0.5, ""] } }],
      },
    }),
  ],
  [
    "schemes and the 0.3 members that Python merges in",
    cardWith({
      ...requiring("key", "bearer"),
      capabilities: { extendedAgentCard: true },
      supportedInterfaces: [at(AGENT), at(AGENT, "JSONRPC", "0.3")],
    }),
  ],
])("with %s", (_, card) => {
  it("the Python SDK's signature verifies, until the card is changed", async () => {
    const served = await ask({ card, privateKey });
    expect(await verifyCard(served, { keys: [publicKey] })).toEqual({ kid: "python", algorithm: "ES256" });
    await expect(verifyCard({ ...served, name: "Other" }, { keys: [publicKey] })).rejects.toMatchObject({
      rule: "card.signature",
    });
  });

  it("the Python SDK verifies ours, until the card is changed", async () => {
    const signed = await signCard(card, { key: privateKey });
    expect(await ask({ card: signed, publicKey })).toBe(true);
    expect(await ask({ card: { ...signed, name: "Other" }, publicKey })).toBe(false);
  });
});
