import type { InboundCall } from "../../bindings/binding.ts";
import type { Identity } from "../../protocol/caller.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { SecurityScheme } from "../../protocol/model.ts";
import type { MaybePromise } from "../../protocol/values.ts";

export type Credentials = Pick<InboundCall, "parameters" | "remoteAddress" | "certificate">;

/** One way to sign in. */
export interface Authenticator {
  /** Its key in the card's `securitySchemes`. */
  readonly name: string;
  readonly scheme: SecurityScheme;
  /** How all its principals begin. Each method has its own, so no two can collide. */
  readonly prefix: string;
  /** The scopes that it demands of every caller. */
  readonly scopes?: readonly string[];
  /** Its entry in WWW-Authenticate. */
  readonly challenge?: string | undefined;
  /** Gives undefined when the call has no credentials of this kind, and fails when it has bad ones. */
  authenticate(credentials: Credentials): MaybePromise<Identity | undefined>;
  close?(): Promise<void>;
}

/** `<method>:<issuer>#<subject>`, escaped so that no other issuer and subject give the same text. */
export function issuedPrincipal(method: string, issuer: string, subject: string): string {
  return `${method}:${issuer.replace(/[%#]/g, encodeURIComponent)}#${subject}`;
}

/** A scheme's entry in WWW-Authenticate. */
export function challengeOf(scheme: SecurityScheme): string {
  const takesTokens = scheme.oauth2SecurityScheme ?? scheme.openIdConnectSecurityScheme;
  const otherwise = takesTokens ? "Bearer" : scheme.apiKeySecurityScheme ? "ApiKey" : "Custom";
  return `${scheme.httpAuthSecurityScheme?.scheme ?? otherwise} realm="a2a"`;
}

export function signInRequired(): A2AError {
  return new A2AError("UNAUTHENTICATED", "This call needs credentials.", {
    rule: "auth.missing",
    hint: "The Agent Card's securitySchemes says which.",
  });
}

export function badCredentials(message: string): A2AError {
  return new A2AError("UNAUTHENTICATED", message, { rule: "auth.invalid" });
}

export function missingScopes(scopes: readonly string[]): A2AError {
  return new A2AError("PERMISSION_DENIED", `The credentials lack the scope ${scopes.join(", ")}.`, {
    rule: "auth.scope",
    metadata: { scope: scopes.join(" ") },
  });
}

export function scopesLacking(identity: Identity, needed: readonly string[]): string[] {
  return needed.filter((scope) => !identity.scopes?.includes(scope));
}
