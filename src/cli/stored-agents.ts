// Finds the stores of the gateways that run, or ran, from this folder.
import { existsSync, readdirSync } from "node:fs";
import { dirname, parse } from "node:path";
import { nameForAddress, readGatewayConfig } from "../gateway/config.ts";
import { suggest } from "../protocol/settings/problems.ts";
import type { BlobLocation } from "../store/blobs/settings.ts";
import { defaultStoreFile, openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";
import { usageError } from "./failure.ts";
import { configIn } from "./gateway-options.ts";
import type { OutputFlags } from "./terminal/output.ts";

export interface StoreFlags extends OutputFlags {
  readonly config?: string;
  readonly store?: string;
}

export interface Storage {
  readonly name: string;
  readonly location?: string | undefined;
  readonly blobs?: BlobLocation | undefined;
}

export interface StoredAgent extends Storage {
  readonly store: Store;
}

function namesOfDefaultStores(): string[] {
  const folder = dirname(defaultStoreFile("any"));
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files
    .map((file) => parse(file).name)
    .filter((name, at) => parse(defaultStoreFile(name)).base === files[at]);
}

async function storageOf(wanted: string | undefined, flags: StoreFlags): Promise<Storage[]> {
  const path = configIn(flags);
  const config = path === undefined ? undefined : await readGatewayConfig(path);
  const configured = Object.entries(config?.agents ?? {});
  const location = flags.store ?? config?.store;
  const names = new Set([...configured.map(([name]) => name), ...(location ? [] : namesOfDefaultStores())]);

  if (wanted !== undefined) {
    const isAddress = /[.:/]/.test(wanted);
    const identity = isAddress ? nameForAddress(wanted) : wanted;
    const name = configured.find(([, { url }]) => nameForAddress(url) === identity)?.[0] ?? identity;
    if (!location && !names.has(name) && !existsSync(defaultStoreFile(name))) {
      const hint = names.size > 0 ? suggest(wanted, [...names]) : "Run this in the gateway's folder.";
      throw usageError(`Nothing is stored for ${wanted}.`, hint);
    }
    names.clear();
    names.add(name);
  }
  return [...names].map((name) => {
    const own = config?.agents[name];
    return { name, location: flags.store ?? own?.store ?? location, blobs: own?.blobs ?? config?.blobs };
  });
}

/** Opens the stores beside any gateway that is using them, and closes them after `work`. */
export async function withStoredAgents<T>(
  wanted: string | undefined,
  flags: StoreFlags,
  work: (agents: readonly StoredAgent[]) => Promise<T>,
): Promise<T> {
  const all = await storageOf(wanted, flags);
  // An agent that was configured but never started has no file yet.
  const lasting = all.filter(({ name, location }) =>
    location ? location !== "memory" : existsSync(defaultStoreFile(name)),
  );
  if (lasting.length === 0) {
    throw all.some(({ location }) => location === "memory")
      ? usageError(
          "A memory store cannot be reached from another process.",
          "Start the gateway with a lasting store.",
        )
      : usageError(
          "No stored agent was found.",
          "Run this in the gateway's folder, with the same agent, --config and --store.",
        );
  }
  const agents: StoredAgent[] = [];
  try {
    for (const storage of lasting) {
      agents.push({
        ...storage,
        store: await openStore(storage.location, { agent: storage.name, guest: true }),
      });
    }
    return await work(agents);
  } finally {
    await Promise.all(agents.map(({ store }) => store.close()));
  }
}
