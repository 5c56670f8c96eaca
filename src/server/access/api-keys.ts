import { hash, randomBytes } from "node:crypto";
import type { Identity } from "../../protocol/caller.ts";
import type { ApiKey } from "../settings/auth.ts";
import { type Authenticator, badCredentials } from "./authenticator.ts";

const PREFIX = "key:";
const HEADER = "X-API-Key";
const PARAMETER = HEADER.toLowerCase();

export function generateApiKey(): string {
  return `parley_${randomBytes(32).toString("base64url")}`;
}

/** What the settings hold in place of the key. A fast hash is enough for a key too random to guess. */
export function hashApiKey(key: string): string {
  return hash("sha256", key.trim());
}

export function apiKeyAuthenticator(keys: readonly ApiKey[]): Authenticator {
  // Looking up by hash leaves the timing with nothing to tell about a key.
  const identities = new Map<string, Identity>(
    keys.map(({ name, sha256, scopes }) => [sha256, { principal: PREFIX + name, scopes }]),
  );
  return {
    name: "apiKey",
    scheme: { apiKeySecurityScheme: { location: "header", name: HEADER } },
    prefix: PREFIX,
    challenge: `ApiKey header="${HEADER}"`,
    authenticate({ parameters }) {
      const key = parameters[PARAMETER];
      if (key === undefined) return undefined;
      const identity = identities.get(hashApiKey(key));
      if (!identity) throw badCredentials("The API key is not valid.");
      return identity;
    },
  };
}
