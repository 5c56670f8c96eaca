// Signing and verifying Agent Cards (specification 8.4).
import { createPublicKey, type KeyObject } from "node:crypto";
import type { JWK, ProtectedHeaderParameters } from "jose";
import { Egress, type EgressOptions } from "../../egress/egress.ts";
import { checkedCopy } from "../../protocol/codec/json-reader.ts";
import { toJson } from "../../protocol/codec/json-writer.ts";
import type { A2AError } from "../../protocol/errors.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentCard, AgentCardSignature } from "../../protocol/model.ts";
import { checkSettings } from "../../protocol/settings/check.ts";
import { briefly, getObject, whyFailed } from "../documents.ts";
import { type TrustedKeys, trustedKeysSchema } from "../policy.ts";
import { printable, refusalError } from "../refusal.ts";
import { allowanceFor } from "../trust.ts";
import { canonicalForm, escaped, prunedForm, signableVersions } from "./canonical.ts";
import { type Key, type KeyMaterial, keysInSet, pinnedKeysOf, privateKeyOf } from "./keys.ts";
import { readCard } from "./read.ts";

export interface SigningKey {
  readonly key: KeyMaterial | KeyObject;
  /** The default is the JWK's own, or else its thumbprint. */
  readonly kid?: string | undefined;
  /** Where the public key is published. */
  readonly jku?: string | undefined;
}

export interface Signer {
  readonly kid: string | undefined;
  readonly algorithm: string;
}

/** Enough for several rotations, and a bound on the work that a card can cause. */
const MOST_SIGNATURES = 16;

/** The JWK set to publish for a signing key. */
export async function publicKeySet(signingKey: SigningKey): Promise<{ keys: [JWK] }> {
  const { calculateJwkThumbprint } = await import("jose");
  const { key, kid, algorithms } = privateKeyOf(signingKey.key);
  const jwk = createPublicKey(key).export({ format: "jwk" }) as JWK;
  return {
    keys: [
      {
        ...jwk,
        kid: signingKey.kid ?? kid ?? (await calculateJwkThumbprint(jwk)),
        alg: algorithms[0],
        use: "sig",
      },
    ],
  };
}

/**
 * Adds a signature over the specification's canonical form. Where the official SDKs would compute
 * another form, it adds a second signature for them. The header's `form` tells the two apart.
 */
export async function signCard(unchecked: AgentCard, signingKey: SigningKey): Promise<AgentCard> {
  const { FlattenedSign } = await import("jose");
  const card = checkedCopy(schemas.AgentCard, unchecked);
  const { key } = privateKeyOf(signingKey.key);
  const [{ alg, kid }] = (await publicKeySet(signingKey)).keys;
  const sign = async (form: "specification" | "pruned", payload: string): Promise<AgentCardSignature> => {
    const header = { alg, typ: "JOSE", kid, jku: signingKey.jku, form };
    const signed = await new FlattenedSign(Buffer.from(payload)).setProtectedHeader(header).sign(key);
    return { protected: signed.protected as string, signature: signed.signature };
  };
  const json = toJson(schemas.AgentCard, card);
  const [exact, pruned] = [canonicalForm(json), prunedForm(json)];
  const signatures = [await sign("specification", exact), ...(card.signatures ?? [])];
  if (pruned !== exact) signatures.splice(1, 0, await sign("pruned", pruned));
  return { ...card, signatures };
}

/**
 * Checks a card, as the JSON that was received, against trusted keys. A signature's own `jku` and `jwk`
 * are never used: whoever forged the card chose them too.
 */
export async function verifyCard(
  json: unknown,
  trusted: TrustedKeys,
  egress?: EgressOptions,
): Promise<Signer> {
  const { keys, keySets } = checkSettings(trustedKeysSchema, trusted);
  const known = keys.flatMap(pinnedKeysOf);
  const { signatures = [] } = readCard(json).card;
  if (signatures.length === 0) throw untrusted("The card is not signed.");

  const card = json as Record<string, unknown>;
  const checked = signatures.slice(0, MOST_SIGNATURES);
  const signerAmong = signatureChecker(card, checked);
  let signer = await signerAmong(known);
  let outage: unknown;
  for (const url of keySets) {
    if (signer) break;
    const fetched = await fetchKeySet(url, egress).catch((error) => {
      outage = error;
      return [];
    });
    known.push(...fetched);
    signer = await signerAmong(fetched);
  }
  if (signer) return signer;
  if (card.securitySchemes && (await signatureChecker({ ...card, securitySchemes: {} }, checked)(known))) {
    throw untrusted(
      "A trusted key signed the card without its securitySchemes, so anyone could have written those.",
      "The JS SDK leaves them out when it signs its typed object. Sign AgentCard.toJSON(card) instead.",
    );
  }
  throw outage ?? untrusted("No signature on the card was made over it by a trusted key.");
}

function signatureChecker(
  json: Record<string, unknown>,
  signatures: readonly AgentCardSignature[],
): (keys: readonly Key[]) => Promise<Signer | undefined> {
  const versions = signableVersions(json);
  const encode = (forms: string[]): string[] =>
    [...new Set(forms)].map((form) => Buffer.from(form).toString("base64url"));
  const exact = versions.map(canonicalForm);
  const pruned = versions.map(prunedForm);
  // A pruned form cannot show that an empty member was added or removed, so ours are held to the exact one.
  const payloadsByForm = new Map<unknown, string[]>([
    ["specification", encode(exact)],
    [undefined, encode([...exact, ...pruned, ...pruned.map(escaped)])],
  ]);

  return async (keys) => {
    const { flattenedVerify } = await import("jose");
    for (const signature of signatures) {
      const { alg = "", kid, form } = await headerOf(signature);
      const fitting = keys.filter((key) => key.algorithms.includes(alg) && (key.kid ?? kid) === kid);
      for (const { key } of fitting) {
        for (const payload of payloadsByForm.get(form) ?? []) {
          const isValid = await flattenedVerify({ ...signature, payload }, key).catch(() => false);
          if (isValid) return { kid: kid === undefined ? undefined : printable(String(kid)), algorithm: alg };
        }
      }
    }
    return undefined;
  };
}

async function headerOf(signature: AgentCardSignature): Promise<ProtectedHeaderParameters> {
  const { decodeProtectedHeader } = await import("jose");
  try {
    return decodeProtectedHeader(signature);
  } catch {
    return {};
  }
}

async function fetchKeySet(url: string, options: EgressOptions | undefined): Promise<Key[]> {
  const wayOut = new Egress(options).derive({ allow: allowanceFor(new URL(url)) });
  try {
    return keysInSet(await briefly(wayOut, (egress, signal) => getObject(egress, url, signal)));
  } catch (cause) {
    const message = `The key set at ${new URL(url).host} cannot be read. ${whyFailed(cause)}`;
    throw refusalError(
      { code: "card.unreachable", message, hint: "Check its URL, or pin the key itself." },
      cause,
    );
  }
}

function untrusted(
  message: string,
  hint = "Have the card signed again by a trusted key, or trust the key that its owner now uses.",
): A2AError {
  return refusalError({ code: "card.signature", message, hint });
}
