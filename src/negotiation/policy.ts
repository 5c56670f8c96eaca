import { z } from "zod";
import { byteSize, duration } from "../protocol/settings/pieces.ts";
import { FEATURES, SCHEME_KINDS } from "./contract.ts";

/** A scheme, host and port that the operator vouches for. */
export const originSetting = z.string().refine((text) => {
  const url = URL.parse(text);
  const isBare = url !== null && url.pathname.length <= 1 && url.username === "" && !text.includes("*");
  return isBare && /^(http|ws|mqtt)s?:$/.test(url.protocol);
}, "must be a scheme and a host, with a port if need be, such as https://agent.example.com");

export const webUrlSetting = z.url({ protocol: /^https?$/ });

const bindingNames = z.array(z.string().min(1));

export const trustedKeysSchema = z
  .strictObject({
    keys: z
      .array(z.union([z.string().min(1), z.record(z.string(), z.unknown())]))
      .default([])
      .describe("Pinned public keys: PEM text, a JWK or a JWK set. List old and new to rotate."),
    keySets: z
      .array(webUrlSetting)
      .default([])
      .describe("URLs of JWK sets, read again whenever the card is."),
  })
  .refine(({ keys, keySets }) => keys.length + keySets.length > 0, "must name keys or keySets");

export type TrustedKeys = z.input<typeof trustedKeysSchema>;

export const policySchema = z.strictObject({
  minVersion: z
    .enum(["0.3", "1.0"])
    .default("0.3")
    .describe("The oldest protocol version to speak. Agents of 0.2 are spoken to in 0.3."),
  bindings: z
    .strictObject({
      allow: bindingNames
        .min(1)
        .optional()
        .describe(
          "Use only these: JSONRPC, HTTP+JSON, GRPC, an experimental one such as websocket, or a URI.",
        ),
      forbid: bindingNames.default([]).describe("Never use these."),
    })
    .prefault({}),
  requireTls: z.boolean().default(false).describe("Refuse plain text even at an origin that you typed."),
  origins: z
    .array(originSetting)
    .min(1)
    .optional()
    .describe("The only origins at which to reach the agent. They may be private or plain text."),
  tenant: z.string().min(1).optional().describe("Use only interfaces that the card gives this tenant."),
  authSchemes: z
    .array(z.enum(SCHEME_KINDS))
    .min(1)
    .optional()
    .describe("The only ways to sign in. Leave out `none` to refuse an agent that asks for nothing."),
  signature: trustedKeysSchema.optional().describe("The card must be signed by one of these keys."),
  requiredExtensions: z
    .array(z.string().regex(/^[!-+\--~]+$/, "must be one URI"))
    .default([])
    .describe("URIs that the agent must offer, such as those for tracing and audit. Every call sends them."),
  requiredFeatures: z
    .array(z.enum(FEATURES))
    .default([])
    .describe("Features without which the agent is refused. The others are used where they exist."),
  maxContentSize: byteSize.optional().describe("The largest message to send."),
  fallbacks: z
    .strictObject({
      binding: z.boolean().default(true).describe("Try another interface that is no weaker."),
      olderVersion: z.boolean().default(false).describe("Try an older version, down to minVersion."),
      polling: z.boolean().default(true).describe("Poll where a stream is not to be had."),
      pollInterval: duration
        .refine((ms) => ms > 0, "must be more than 0")
        .prefault("500ms")
        .describe("The longest pause between two polls."),
      latencyBudget: duration.optional().describe("Do not poll if updates could arrive later than this."),
    })
    .prefault({}),
});

/** The terms on which an agent may be reached, as written in code or YAML. */
export type Policy = z.input<typeof policySchema>;
/** The same with its defaults, from `checkSettings(policySchema, policy)`. */
export type CheckedPolicy = z.output<typeof policySchema>;
