// The shape of parley.yaml. Each area states its own settings, and this file puts them together.
import { z } from "zod";
import { sourceOf } from "../negotiation/card/source.ts";
import { filePath } from "../protocol/settings/pieces.ts";
import { agentSettings } from "../server/settings/agent.ts";
import { httpUrl } from "../server/settings/auth.ts";
import { hostSettings } from "../server/settings/host.ts";
import { upstreamSettings } from "./upstream/settings.ts";

const modes = z.array(z.string().min(1)).min(1);

const skill = z.strictObject({
  id: z.string().min(1),
  name: z.string().min(1),
  description: z.string().min(1),
  tags: z.array(z.string().min(1)).min(1),
  examples: z.array(z.string()).optional(),
  inputModes: modes.optional(),
  outputModes: modes.optional(),
});

const cardOverrides = z
  .strictObject({
    name: z.string().min(1),
    description: z.string().min(1),
    version: z.string().min(1),
    provider: z.strictObject({ organization: z.string().min(1), url: httpUrl }),
    documentationUrl: httpUrl,
    iconUrl: httpUrl,
    defaultInputModes: modes.describe(
      "The media types that callers may send, in place of the agent's and its skills'.",
    ),
    defaultOutputModes: modes,
    skills: z.array(skill).min(1).describe("Replaces all of the agent's skills."),
  })
  .partial();

/** What the gateway itself decides about an agent. */
export const frontingSettings = z.strictObject({
  card: cardOverrides.optional().describe("Members that replace those of the agent's own card."),
  partLinks: z
    .enum(["auto", "link", "inline"])
    .default("auto")
    .describe(
      "How the agent gets a fetched URL Part: by a link if it can reach one, by link always, or as bytes.",
    ),
});

/** Set at the top, these hold for each agent that does not set its own. */
export const storageSettings = agentSettings.pick({ blobs: true, retention: true }).extend({
  store: z
    .union([z.literal("memory"), filePath])
    .optional()
    .describe("memory, a SQLite file or a postgres:// URL. By default, a file for each agent in ./.parley."),
});

function isAddress(text: string): boolean {
  try {
    return sourceOf(text) !== undefined;
  } catch {
    return false;
  }
}

export const gatewayAgentSettings = z.strictObject({
  ...upstreamSettings.shape,
  url: upstreamSettings.shape.url.refine(
    isAddress,
    "must be a host, an http(s) or mqtt(s) URL, or a card file. A password goes under credentials",
  ),
  ...frontingSettings.shape,
  ...agentSettings.shape,
  ...storageSettings.shape,
});

export const agentName = z
  .string()
  .regex(/^[a-z0-9][\w-]{0,62}$/i, "must be up to 63 letters, digits, - and _, since it goes into URLs");

export const configFile = z
  .strictObject({
    $schema: z.string().optional().describe("Where editors find the JSON Schema of this file."),
    ...hostSettings.shape,
    ...storageSettings.shape,
    agents: z
      .record(agentName, gatewayAgentSettings)
      .default({})
      .describe("The agents to front. Each one's name is its default path and tenant, and names its store."),
  })
  .meta({ title: "Parley gateway configuration" });

export type GatewaySettings = Omit<z.output<typeof configFile>, "$schema">;
export type FrontingSettings = z.output<typeof frontingSettings>;
