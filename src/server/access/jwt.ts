import { decodeJwt, errors, type JWTPayload, jwtVerify } from "jose";
import type { Identity } from "../../protocol/caller.ts";
import { MiB } from "../../protocol/limits.ts";
import type { JsonObject } from "../../protocol/values.ts";
import { RecentMap } from "../../store/memory/recent-map.ts";
import type { JwtIssuer } from "../settings/auth.ts";
import {
  type Authenticator,
  badCredentials,
  issuedPrincipal,
  missingScopes,
  scopesLacking,
} from "./authenticator.ts";
import { discoveryUrlOf, KeySet } from "./key-set.ts";

const BEARER = /^bearer +(\S+)$/i;
const CLOCK_TOLERANCE_S = 5;
/** A signature check costs more than all the rest of a request, so its result is kept this long. */
const REMEMBER_MS = 60_000;
const REMEMBERED_BYTES = 4 * MiB;

/** `scope` is the standard claim. Microsoft Entra and Okta use `scp`. */
function scopesOf({ scope, scp }: JWTPayload): string[] {
  return [scope ?? scp].flat().flatMap((text) => (typeof text === "string" ? text.split(" ") : []));
}

function issuerOf(token: string): string | undefined {
  try {
    return decodeJwt(token).iss;
  } catch {
    return undefined;
  }
}

function explain(error: errors.JOSEError): string {
  if (error instanceof errors.JWTExpired) return "The token has expired.";
  if (error instanceof errors.JWTClaimValidationFailed)
    return `The token's ${error.claim} claim is missing or wrong.`;
  return "The token's signature is not valid.";
}

export function jwtAuthenticator(settings: JwtIssuer, name: string): Authenticator {
  const { issuer, audience, jwksUrl, scopes } = settings;
  const prefix = issuedPrincipal("jwt", issuer, "");
  const keySet = new KeySet(settings);
  const verified = new RecentMap<string, { identity: Identity; until: number }>(
    REMEMBERED_BYTES,
    (_, header) => header.length,
  );

  async function verify(authorization: string, token: string): Promise<Identity> {
    // A key set yields only public keys, which rules out "none" and the shared-secret algorithms.
    const { payload } = await jwtVerify(token, keySet.find, {
      issuer,
      audience,
      requiredClaims: ["exp"],
      clockTolerance: CLOCK_TOLERANCE_S,
    }).catch((error: unknown) => {
      throw error instanceof errors.JOSEError ? badCredentials(explain(error)) : error;
    });
    if (typeof payload.sub !== "string" || payload.sub === "")
      throw badCredentials("The token has no subject.");
    const expiresAt = (Number(payload.exp) + CLOCK_TOLERANCE_S) * 1000;
    const identity = {
      principal: prefix + payload.sub,
      scopes: scopesOf(payload),
      claims: payload as JsonObject,
      expiresAt,
    };
    const lacking = scopesLacking(identity, scopes);
    if (lacking.length > 0) throw missingScopes(lacking);
    verified.set(authorization, { identity, until: Math.min(expiresAt, Date.now() + REMEMBER_MS) });
    return identity;
  }

  return {
    name,
    scheme: jwksUrl
      ? {
          httpAuthSecurityScheme: {
            scheme: "Bearer",
            bearerFormat: "JWT",
            description: `Issued by ${issuer}.`,
          },
        }
      : { openIdConnectSecurityScheme: { openIdConnectUrl: discoveryUrlOf(issuer) } },
    prefix,
    scopes,
    challenge: 'Bearer realm="a2a"',
    authenticate({ parameters: { authorization = "" } }) {
      const known = verified.get(authorization);
      if (known && known.until > Date.now()) return known.identity;
      const token = BEARER.exec(authorization)?.[1];
      return token && issuerOf(token) === issuer ? verify(authorization, token) : undefined;
    },
    close: () => keySet.close(),
  };
}
