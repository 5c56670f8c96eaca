import { z } from "zod";
import type { InboundCall } from "../../bindings/binding.ts";
import type { Identity } from "../../protocol/caller.ts";
import type { SecurityScheme } from "../../protocol/model.ts";
import { OPERATION_NAMES } from "../../protocol/operations.ts";
import { isRecord, type MaybePromise } from "../../protocol/values.ts";

export const httpUrl = z.url({ protocol: /^https?$/ });
export const pem = z.string().includes("-----BEGIN ", "must be PEM text, not the name of a file");

// The characters that OAuth allows, which also keeps a scope from breaking out of a challenge.
const scopes = z.array(z.string().regex(/^[!#-[\]-~]+$/, "must be one scope, without spaces or quotes"));

const apiKey = z.strictObject({
  name: z
    .string()
    .min(1)
    .describe("The caller becomes key:<name>. Keys that share a name share their tasks."),
  sha256: z
    .string()
    .trim()
    .toLowerCase()
    .regex(/^[0-9a-f]{64}$/, "must be the key's SHA-256 hash in hex, not the key itself")
    .describe("The SHA-256 hash of the key, in hex."),
  scopes: scopes.default([]).describe("Scopes that the key holds, for access rules."),
});

const jwtIssuer = z
  .strictObject({
    issuer: z
      .string()
      .min(1)
      .describe("The exact iss claim. Its keys are found by OpenID Connect discovery."),
    audience: z.string().min(1).describe("What the aud claim must include."),
    jwksUrl: httpUrl.optional().describe("Where the keys are, for an issuer without discovery."),
    scopes: scopes.default([]).describe("Scopes that every token must hold."),
  })
  .refine(({ issuer, jwksUrl }) => jwksUrl !== undefined || httpUrl.safeParse(issuer).success, {
    path: ["issuer"],
    error: "must be a URL, unless jwksUrl is given",
  });

function areDistinct(values: readonly string[]): boolean {
  return new Set(values).size === values.length;
}

export const authSettings = z.strictObject({
  apiKeys: z
    .array(apiKey)
    .min(1)
    .refine((keys) => areDistinct(keys.map((key) => key.sha256)), "must not list one key twice")
    .optional()
    .describe("Keys that callers send in the X-API-Key header."),
  jwt: z
    .array(jwtIssuer)
    .min(1)
    .refine((all) => areDistinct(all.map((one) => one.issuer)), "must not list one issuer twice")
    .optional()
    .describe("Issuers whose bearer tokens are accepted."),
  mtls: z
    .strictObject({ ca: pem.describe("The authorities that sign callers' certificates, as PEM text.") })
    .optional()
    .describe("Client certificates. Needs tls."),
});

/** Authentication of your own. It is asked before the other methods. */
export interface CustomAuth {
  /** How the card tells callers to sign in. */
  readonly scheme: SecurityScheme;
  /** Gives undefined for a call that it does not recognise, or throws an A2AError to refuse it. */
  authenticate(
    call: Pick<InboundCall, "parameters" | "remoteAddress" | "certificate">,
  ): MaybePromise<Identity | undefined>;
}

export const authOptions = authSettings
  .extend({
    custom: z
      .custom<CustomAuth>(
        (value) => isRecord(value) && isRecord(value.scheme) && typeof value.authenticate === "function",
        "must have a scheme and an authenticate function",
      )
      .optional(),
  })
  .refine((methods) => Object.values(methods).some(Boolean), "must name a method, such as apiKeys or jwt");

export const accessRule = z.strictObject({
  principals: z
    .array(z.string().min(1))
    .min(1)
    .optional()
    .describe("Whom the rule is for, such as key:billing or anonymous. A final * matches any ending."),
  scopes: scopes.default([]).describe("Scopes that the caller must hold, all of them."),
  operations: z.array(z.enum(OPERATION_NAMES)).min(1).optional().describe("What it allows. By default, all."),
});

export type AuthSettings = z.output<typeof authOptions>;
export type ApiKey = z.output<typeof apiKey>;
export type JwtIssuer = z.output<typeof jwtIssuer>;
export type AccessRule = z.output<typeof accessRule>;
