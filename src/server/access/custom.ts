import type { CustomAuth } from "../settings/auth.ts";
import { type Authenticator, challengeOf } from "./authenticator.ts";

const PREFIX = "custom:";

export function customAuthenticator(hook: CustomAuth): Authenticator {
  const { scheme } = hook;
  return {
    name: "custom",
    scheme,
    prefix: PREFIX,
    challenge: challengeOf(scheme),
    async authenticate(credentials) {
      const identity = await hook.authenticate(credentials);
      if (!identity) return undefined;
      // Otherwise every caller whose lookup came back empty would share one owner.
      if (typeof identity.principal !== "string" || identity.principal === "") {
        throw new TypeError("auth.custom gave an identity without a principal");
      }
      return { ...identity, principal: PREFIX + identity.principal };
    },
  };
}
