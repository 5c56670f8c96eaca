import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey } from "jose";
import { Egress } from "../../egress/egress.ts";
import { discard, get, readBounded } from "../../egress/get.ts";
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
  private keys: Promise<JWTVerifyGetKey> | undefined;
  private lastFailure: { at: number; cause: unknown } | undefined;

  constructor(settings: JwtIssuer) {
    this.settings = settings;
    // The operator typed this origin. Any other that discovery names must be public.
    this.egress = new Egress({ allow: { origins: [settings.jwksUrl ?? settings.issuer] } });
  }

  /** Fails with a jose error when the token is at fault, and with UNAVAILABLE when the issuer is. */
  readonly find: JWTVerifyGetKey = async (header, token) => {
    try {
      this.keys ??= this.locate().catch((error: unknown) => {
        this.keys = undefined;
        throw error;
      });
      return await (await this.keys)(header, token);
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

  private async locate(): Promise<JWTVerifyGetKey> {
    const url = this.settings.jwksUrl ?? (await this.discover());
    return createRemoteJWKSet(new URL(url), {
      [customFetch]: async (address) => Response.json(await this.fetchJson(address)),
    });
  }

  private async discover(): Promise<string> {
    const { issuer } = this.settings;
    const metadata = await this.fetchJson(discoveryUrlOf(issuer));
    if (!isRecord(metadata) || metadata.issuer !== issuer || typeof metadata.jwks_uri !== "string") {
      throw new Error(`The discovery document does not give the keys of exactly ${issuer}`);
    }
    return metadata.jwks_uri;
  }

  private async fetchJson(url: string): Promise<unknown> {
    // Strangers can set off a fetch, so an issuer in trouble is not asked once for each of them.
    if (this.lastFailure && Date.now() - this.lastFailure.at < RETRY_MS) throw this.lastFailure.cause;
    try {
      const { statusCode, body } = await get(this.egress, url, {
        signal: AbortSignal.timeout(FETCH_TIMEOUT_MS),
      });
      if (statusCode === 200) return JSON.parse((await readBounded(body, MiB)).toString());
      discard(body);
      throw new Error(`${url} answered ${statusCode}`);
    } catch (cause) {
      this.lastFailure = { at: Date.now(), cause };
      throw cause;
    }
  }
}
