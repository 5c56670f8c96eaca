import { KeyObject } from "node:crypto";
import { z } from "zod";
import { type PartOptions, partPolicySchema } from "../../parts/policy.ts";
import { checkSettings } from "../../protocol/settings/check.ts";
import { duration } from "../../protocol/settings/pieces.ts";
import { blobLocationSchema } from "../../store/blobs/settings.ts";
import { TENANT } from "../admission/checks.ts";
import type { HostedAgent } from "../hosted-agent.ts";
import { isReserved } from "../routing/paths.ts";
import { accessRule, httpUrl } from "./auth.ts";
import { misconfigured } from "./misconfigured.ts";

/** Segments that no client or proxy would escape or resolve away. */
const PLAIN_PATH = /^(\/[\w~-][\w.~-]*)*\/?$/;

const positive = duration.refine((ms) => ms > 0, "must be longer than 0");

const limits = z.strictObject({
  rate: z
    .strictObject({
      requests: z.int().min(1).describe("Calls in each period. They may come all at once."),
      per: positive.prefault("1s"),
    })
    .optional(),
  concurrency: z.int().min(1).optional().describe("Calls and streams in progress at once."),
});

const signingKey = z.strictObject({
  key: z.string().min(1).describe("A private key, as PEM or JWK text."),
  kid: z.string().min(1).optional().describe("The key's id. By default, its thumbprint."),
  jku: httpUrl.optional().describe("Where its public half is published."),
});

/** The settings of one agent, whatever does its work. */
export const agentSettings = z.strictObject({
  path: z
    .string()
    .overwrite((path) => (path.startsWith("/") ? path : `/${path}`))
    .regex(PLAIN_PATH, "must be a path of letters, digits and - _ . ~, such as /billing")
    .refine((path) => !isReserved(path), "must not begin with /jsonrpc, /rest or /blobs")
    .optional()
    .describe("Where the agent is served. By default /<name>; / is the root."),
  tenant: z
    .string()
    .regex(TENANT, "must be 1 to 256 printable characters")
    .optional()
    .describe("Picks the agent at the root, and so over gRPC. By default, its name."),
  store: z
    .string()
    .min(1)
    .optional()
    .describe("memory, a SQLite file or a postgres:// URL. By default, a file in .parley."),
  blobs: blobLocationSchema.optional(),
  retention: positive
    .optional()
    .describe("How long tasks, files and audit records are kept. By default, for good."),
  parts: partPolicySchema.optional().describe("What Parts may hold, and how large a request may be."),
  webhooks: z
    .strictObject({
      allow: partPolicySchema.shape.allow.describe(
        "Exceptions to the rule that webhooks are public and use https.",
      ),
    })
    .prefault({}),
  limits: limits.prefault({}).describe("For each principal, or each address of an anonymous caller."),
  access: z.array(accessRule).optional().describe("When given, a call needs a rule that allows it."),
  versions: z
    .array(z.enum(["1.0", "0.3"]))
    .min(1)
    .overwrite((versions) => [...new Set(versions)].sort().reverse())
    .optional()
    .describe("The A2A versions to serve. By default 1.0, and 0.3 in front of an upstream that offers it."),
  signingKey: signingKey.optional().describe("Signs the card."),
});

/** The same, with what only code can give. The Part pipeline checks its own options. */
export const agentOptions = agentSettings.extend({
  parts: z.custom<PartOptions>().optional(),
  signingKey: signingKey
    .extend({ key: z.union([z.string().min(1), z.custom<KeyObject>((key) => key instanceof KeyObject)]) })
    .optional(),
});

export type AgentOptions = z.input<typeof agentOptions>;
export type Limits = z.output<typeof limits>;

/** An agent whose settings have been checked, and whose address is settled. */
export interface PlacedAgent extends z.output<typeof agentOptions>, Pick<HostedAgent, "name" | "open"> {
  /** Empty for the root. It has no trailing slash. */
  readonly path: string;
}

export function placeAgent(hosted: HostedAgent): PlacedAgent {
  const { name, open: _, ...options } = hosted;
  const settings = checkSettings(agentOptions, options);
  const path = (settings.path ?? `/${name}`).replace(/\/$/, "");
  if (name === "" || !PLAIN_PATH.test(path) || isReserved(path)) {
    throw misconfigured(`The agent ${JSON.stringify(name)}`, "needs a path, since its name cannot be one");
  }
  const tenant = settings.tenant ?? (path === "" ? undefined : name);
  return { ...settings, name, path, tenant, open: (context) => hosted.open(context) };
}
