import type { CustomAuth } from "../settings/auth.ts";
import type { Authenticator } from "./authenticator.ts";

export function customAuthenticator(hook: CustomAuth): Authenticator {
  const { scheme } = hook;
  const takesTokens = scheme.oauth2SecurityScheme ?? scheme.openIdConnectSecurityScheme;
  const word = scheme.httpAuthSecurityScheme?.scheme ?? (takesTokens ? "Bearer" : "Custom");
  return {
    name: "custom",
    scheme,
    challenge: `${word} realm="a2a"`,
    async authenticate(credentials) {
      const identity = await hook.authenticate(credentials);
      if (!identity) return undefined;
      // Otherwise every caller whose lookup came back empty would share one owner.
      if (typeof identity.principal !== "string" || identity.principal === "") {
        throw new TypeError("auth.custom gave an identity without a principal");
      }
      return { ...identity, principal: `custom:${identity.principal}` };
    },
  };
}
