import { z } from "zod";
import { linkSettings } from "../../client/settings.ts";
import { duration } from "../../protocol/settings/pieces.ts";

/** What only a gateway sets about the agent behind it. */
export const upstreamOnly = {
  url: z.string().trim().min(1).describe("The agent: a host, a base URL, its card's URL or a card file."),
  ca: z.string().min(1).optional().describe("Authorities to trust in place of the system's, as PEM text."),
  forwardCredentials: z
    .boolean()
    .default(false)
    .describe("Pass each caller's own credentials on, even though the gateway authenticates callers itself."),
  giveUpAfter: duration
    .prefault("24h")
    .describe("How long the agent may be out of reach before the tasks that it was working on fail."),
};

export const upstreamSettings = linkSettings.extend(upstreamOnly);

export type UpstreamSettings = z.input<typeof upstreamSettings>;
