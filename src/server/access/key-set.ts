import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey } from "jose";
import { Egress } from "../../egress/egress.ts";
import { discard, get, readBounded } from "../../egress/get.ts";
import { withoutQuery } from "../../protocol/display.ts";
import { A2AError } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";
import { isRecord } from "../../protocol/values.ts";
import type { JwtIssuer } from "../settings/auth.ts";

const FETCH_TIMEOUT_MS = 5000;
const RETRY_MS = 1000;

export function discoveryUrlOf(issuer: string): string {
  return `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;
}

/** An issuer's signing keys, fetched when first needed and again when a token names a new one. */
export class KeySet {
  private readonly settings: JwtIssuer;
  private readonly egress: Egress;
  private readonly keys: JWTVerifyGetKey;
  private lastFailure: { at: number; cause: unknown } | undefined;

  constructor(settings: JwtIssuer) {
    this.settings = settings;
    const { jwksUrl, issuer } = settings;
    // The operator typed this origin. Any other that discovery names must be public.
    this.egress = new Egress({ allow: { origins: [jwksUrl ?? issuer] } });
    this.keys = createRemoteJWKSet(new URL(jwksUrl ?? issuer), {
      // Until this has passed, a token signed with a new key is called invalid.
      cooldownDuration: RETRY_MS,
      [customFetch]: () => this.fetchKeys(),
    });
  }

  /** Fails with a jose error when the token is at fault, and with UNAVAILABLE when the issuer is. */
  readonly find: JWTVerifyGetKey = async (header, token) => {
    try {
      return await this.keys(header, token);
    } catch (cause) {
      const isTokenAtFault =
        cause instanceof errors.JWKSNoMatchingKey ||
        cause instanceof errors.JWKSMultipleMatchingKeys ||
        cause instanceof errors.JOSENotSupported;
      if (isTokenAtFault) throw cause;
      throw new A2AError("UNAVAILABLE", "The token's issuer cannot be reached for its keys.", {
        rule: "auth.issuer",
        retryAfterMs: RETRY_MS,
        cause,
      });
    }
  };

  close(): Promise<void> {
    return this.egress.close();
  }

  private async discover(): Promise<string> {
    const { issuer } = this.settings;
    const metadata = await this.fetchJson(discoveryUrlOf(issuer));
    if (!isRecord(metadata) || metadata.issuer !== issuer || typeof metadata.jwks_uri !== "string") {
      throw new Error(`The discovery document does not give the keys of exactly ${issuer}`);
    }
    return metadata.jwks_uri;
  }

  private async fetchKeys(): Promise<Response> {
    // Strangers can set off a fetch, so an issuer in trouble is not asked once for each of them.
    if (this.lastFailure && Date.now() - this.lastFailure.at < RETRY_MS) throw this.lastFailure.cause;
    try {
      // Discovery is repeated each time, since an issuer may move its keys.
      const keySet = await this.fetchJson(this.settings.jwksUrl ?? (await this.discover()));
      if (!isRecord(keySet) || !Array.isArray(keySet.keys)) throw new Error("The answer is not a key set");
      return Response.json(keySet);
    } catch (cause) {
      this.lastFailure = { at: Date.now(), cause };
      throw cause;
    }
  }

  private async fetchJson(url: string): Promise<unknown> {
    const { statusCode, body } = await get(this.egress, url, {
      signal: AbortSignal.timeout(FETCH_TIMEOUT_MS),
    });
    if (statusCode === 200) return JSON.parse((await readBounded(body, MiB)).toString());
    discard(body);
    throw new Error(`${withoutQuery(url)} answered ${statusCode}`);
  }
}
