import { hash } from "node:crypto";
import { dirname, resolve } from "node:path";
import { sourceOf } from "../negotiation/card/source.ts";
import { readSettingsFile } from "../protocol/settings/file.ts";
import { configFile, type GatewaySettings } from "./settings.ts";

export const DEFAULT_CONFIG = "parley.yaml";

const LONGEST_READABLE_PART = 36;

/** Reads a parley.yaml, or its like in JSON. The result can be given to `startGateway`. */
export async function readGatewayConfig(path: string): Promise<GatewaySettings> {
  const { $schema: _, ...settings } = await readSettingsFile(configFile, path);
  for (const agent of Object.values(settings.agents)) {
    const isRelativeFile = !agent.url.includes("://") && sourceOf(agent.url).file !== undefined;
    if (isRelativeFile) agent.url = resolve(dirname(path), agent.url);
  }
  return settings;
}

/** A name for an agent that was given none. It is the same on every run, and never another address's. */
export function nameForAddress(address: string): string {
  const { url, file } = sourceOf(address);
  const identity = url?.href.replace(/\/*(\.well-known\/agent(-card)?\.json)?$/, "") ?? `${file}`;
  // The path and query are left to the hash, since either may hold a secret.
  const words = (url?.host ?? "file").slice(0, LONGEST_READABLE_PART).match(/[a-z0-9]+/g) ?? [];
  return [...words, hash("sha256", identity).slice(0, 10)].join("-");
}
