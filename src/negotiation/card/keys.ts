import { createPrivateKey, createPublicKey, type JsonWebKey, KeyObject } from "node:crypto";
import { A2AError } from "../../protocol/errors.ts";
import { isRecord } from "../../protocol/values.ts";

/** PEM text, a JWK, or a JWK's JSON text. */
export type KeyMaterial = string | Record<string, unknown>;

export interface Key {
  readonly key: KeyObject;
  readonly kid?: string | undefined;
  /** The algorithms that it may be used with, the usual one first. */
  readonly algorithms: readonly string[];
}

/** By key type or curve. A shared secret is not among them: whoever can check with it can also forge. */
const ALGORITHMS: Record<string, readonly string[]> = {
  prime256v1: ["ES256"],
  secp384r1: ["ES384"],
  secp521r1: ["ES512"],
  ed25519: ["EdDSA", "Ed25519"],
  rsa: ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"],
};

const SHORTEST_RSA_KEY = 2048;

function parsed(material: KeyMaterial): KeyMaterial {
  if (typeof material !== "string") return material;
  const text = material.trim();
  return text.startsWith("{") ? JSON.parse(text) : text;
}

function described(key: KeyObject, jwk: Record<string, unknown> = {}): Key {
  const possible = ALGORITHMS[key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? ""] ?? [];
  const algorithms = possible.filter((algorithm) => algorithm === (jwk.alg ?? algorithm));
  const isShort = (key.asymmetricKeyDetails?.modulusLength ?? SHORTEST_RSA_KEY) < SHORTEST_RSA_KEY;
  if (algorithms.length === 0 || isShort) throw new Error("The key is not fit for signing cards");
  return { key, kid: typeof jwk.kid === "string" ? jwk.kid : undefined, algorithms };
}

function imported(material: KeyMaterial, create: typeof createPublicKey | typeof createPrivateKey): Key {
  if (typeof material === "string") return described(create(material));
  return described(create({ key: material as JsonWebKey, format: "jwk" }), material);
}

// The cause is left out, since a parser's message may quote the key.
function unusable(kind: "private" | "public"): A2AError {
  return new A2AError("INVALID_CONFIGURATION", `The key is not a usable ${kind} key.`, {
    rule: "card.key",
    hint: "Give an EC, Ed25519 or RSA (2048 bits or more) key, as PEM text with no passphrase or as a JWK.",
  });
}

export function privateKeyOf(material: KeyMaterial | KeyObject): Key {
  try {
    const key =
      material instanceof KeyObject ? described(material) : imported(parsed(material), createPrivateKey);
    if (key.key.type === "private") return key;
  } catch {}
  throw unusable("private");
}

export function pinnedKeysOf(material: KeyMaterial): Key[] {
  try {
    const pinned = parsed(material);
    return isRecord(pinned) && Array.isArray(pinned.keys)
      ? keysInSet(pinned)
      : [imported(pinned, createPublicKey)];
  } catch {
    throw unusable("public");
  }
}

/** A set may also hold keys for other uses, of unknown types, or past their time (RFC 7517, 5). */
export function keysInSet({ keys }: Record<string, unknown>): Key[] {
  return (Array.isArray(keys) ? keys : []).filter(isRecord).flatMap((jwk) => {
    const hasExpired = typeof jwk.exp === "number" && jwk.exp * 1000 <= Date.now();
    try {
      return hasExpired || (jwk.use ?? "sig") !== "sig" ? [] : imported(jwk, createPublicKey);
    } catch {
      return [];
    }
  });
}
