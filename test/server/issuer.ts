import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import { onTestFinished } from "vitest";

export const AUDIENCE = "parley-tests";

async function keyNamed(kid: string) {
  const { privateKey, publicKey } = await generateKeyPair("ES256");
  return { privateKey, jwk: { ...(await exportJWK(publicKey)), kid } };
}

/** An OpenID Connect provider on loopback. `state` changes what it answers. */
export async function startIssuer() {
  let key = await keyNamed("one");
  let path = "/keys";
  const state = { status: 200, requests: 0, metadata: {} };
  const server = createServer((request, response) => {
    state.requests++;
    const body =
      request.url === path ? { keys: [key.jwk] } : { issuer, jwks_uri: issuer + path, ...state.metadata };
    response.writeHead(state.status).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  async function bearer(claims: JWTPayload = {}) {
    const payload = { iss: issuer, aud: AUDIENCE, sub: "ada", exp: Date.now() / 1000 + 600, ...claims };
    const token = await new SignJWT(payload)
      .setProtectedHeader({ alg: "ES256", kid: key.jwk.kid })
      .sign(key.privateKey);
    return { authorization: `Bearer ${token}` };
  }
  /** Replaces the key, and moves it to another path. */
  async function rotate() {
    key = await keyNamed("two");
    path = "/new-keys";
  }
  return { rotate, issuer, settings: { issuer, audience: AUDIENCE }, bearer, state };
}
