import { z } from "zod";
import { Egress } from "../egress/egress.ts";
import { originOf } from "../egress/guard.ts";
import { sourceOf } from "../negotiation/card/source.ts";
import { createPipeline } from "../parts/pipeline.ts";
import { checkSettings } from "../protocol/settings/check.ts";
import { Client } from "./client.ts";
import { type LinkInput, linkOptions, openLink } from "./open-link.ts";
import { unlessAborted } from "./watchdog.ts";

export interface ConnectOptions extends LinkInput {
  /** URIs of the extensions that you understand. Those that the agent offers are sent with every call. */
  readonly extensions?: readonly string[] | undefined;
  /** Stops the connecting. Each later call takes a signal of its own. */
  readonly signal?: AbortSignal | undefined;
}

const connectOptions = linkOptions.extend({
  extensions: z.array(z.string().min(1)).optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

/**
 * Finds an agent's card and negotiates how to reach it. `source` is a host, a base URL, the card's URL,
 * a file or the card itself. If no terms can be agreed, it fails with NEGOTIATION_FAILED and a hint.
 */
export async function connect(source: string | URL | object, options: ConnectOptions = {}): Promise<Client> {
  const { extensions, signal, ...settings } = checkSettings(connectOptions, options);
  const link = openLink(source, settings, { extensions });
  const contract = await unlessAborted(Promise.resolve(link.negotiator.contract(settings.needs)), signal);
  const egress = new Egress(settings.egress);
  const { url } = sourceOf(source);
  const trustedOrigins = [...(url ? [originOf(url)] : []), ...(contract.allow.origins ?? [])];
  return new Client(link, contract, (card) =>
    createPipeline({ policy: settings.parts, card, sender: true, egress, trustedOrigins }),
  );
}
