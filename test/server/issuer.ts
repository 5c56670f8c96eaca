import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, type JWTPayload, SignJWT } from "jose";
import { onTestFinished } from "vitest";

export const AUDIENCE = "parley-tests";

/** An OpenID Connect provider on loopback. `state` changes what it answers. */
export async function startIssuer() {
  const { privateKey, publicKey } = await generateKeyPair("ES256");
  const keys = [{ ...(await exportJWK(publicKey)), kid: "one" }];
  const state = { status: 200, requests: 0, metadata: {} };
  const server = createServer((request, response) => {
    state.requests++;
    const body =
      request.url === "/keys" ? { keys } : { issuer, jwks_uri: `${issuer}/keys`, ...state.metadata };
    response.writeHead(state.status).end(JSON.stringify(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  async function bearer(claims: JWTPayload = {}) {
    const payload = { iss: issuer, aud: AUDIENCE, sub: "ada", exp: Date.now() / 1000 + 600, ...claims };
    const token = await new SignJWT(payload)
      .setProtectedHeader({ alg: "ES256", kid: "one" })
      .sign(privateKey);
    return { authorization: `Bearer ${token}` };
  }
  return { issuer, settings: { issuer, audience: AUDIENCE }, bearer, state };
}
