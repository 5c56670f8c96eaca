import { z } from "zod";
import type { MaybePromise } from "../../protocol/values.ts";
import { originSetting, webUrlSetting } from "../policy.ts";

export const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
export const HEADER_VALUE = /^[ -~]+$/;

const secret = z.string().trim().min(1).regex(HEADER_VALUE, "must be one line of ASCII text");

export const credentialsSchema = z.strictObject({
  apiKey: z
    .union([secret, z.record(z.string(), secret)])
    .optional()
    .describe("Sent where the card says. If it needs several, give each under its scheme's name."),
  bearer: secret.optional().describe("A token. It also meets OAuth2 and OpenID Connect requirements."),
  basic: z
    .strictObject({ username: z.string().regex(/^[^:]*$/, "must not hold a colon"), password: z.string() })
    .optional()
    .describe("HTTP Basic authentication."),
  oauth2: z
    .strictObject({
      clientId: z.string().min(1),
      clientSecret: z.string().min(1),
      tokenUrl: webUrlSetting.optional().describe("Used in place of the endpoint that the card names."),
      scopes: z.array(z.string().min(1)).optional().describe("Asked for in place of the card's."),
      audience: z.string().min(1).optional().describe("For providers that want one."),
    })
    .optional()
    .describe("Client credentials, for OAuth2 and OpenID Connect schemes."),
  tls: z
    .strictObject({ cert: z.string().min(1), key: z.string().min(1) })
    .optional()
    .describe("A client certificate and its key, as PEM text."),
  headers: z
    .record(z.string().regex(HEADER_NAME, "must be a header's name"), secret)
    .optional()
    .describe("Secret headers to send as they are."),
  origins: z
    .array(originSetting)
    .optional()
    .describe("Origins that may receive these credentials, besides the one typed."),
});

/** In code, `bearer` may be a function. It is asked at every call, so it keeps its own cache. */
export const credentialsInCode = credentialsSchema.extend({
  bearer: z
    .union([
      secret,
      z.custom<() => MaybePromise<string>>((value) => typeof value === "function", "must be a function"),
    ])
    .optional(),
});

export type Credentials = z.output<typeof credentialsInCode>;
