import { hash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type Logger, SILENT } from "../protocol/logger.ts";
import { MemoryStore } from "./memory/memory-store.ts";
import { type Database, unusable } from "./sql/database.ts";
import type { SqlStore, SqlStoreOptions } from "./sql/sql-store.ts";
import type { Store } from "./store.ts";

export interface StoreOptions extends SqlStoreOptions {
  /** Milliseconds after which what is no longer in use is deleted. Without it, nothing is. */
  readonly retention?: number | undefined;
}

const DEFAULT_FOLDER = ".parley";
const SWEEPS_PER_RETENTION = 10;
const SHORTEST_SWEEP_INTERVAL_MS = 1000;
const LONGEST_SWEEP_INTERVAL_MS = 3_600_000;

/** Where an agent's tasks go unless a store is named. The hash keeps apart names that read alike. */
export function defaultStoreFile(agent: string): string {
  const words = agent.toLowerCase().match(/[a-z0-9]+/g) ?? ["agent"];
  const stem = words.join("-").slice(0, 48);
  return join(
    DEFAULT_FOLDER,
    stem === agent ? `${stem}.db` : `${stem}_${hash("sha256", agent).slice(0, 8)}.db`,
  );
}

/** `location` is `memory`, the path of a SQLite file or a PostgreSQL URL. */
export async function openStore(location: string | undefined, options: StoreOptions): Promise<Store> {
  const place = location ?? defaultStoreFile(options.agent);
  const store = isMemory(place) ? new MemoryStore() : await openSql(place, options);
  if (options.retention !== undefined) sweepUntilClosed(store, options.retention, options.logger);
  return store;
}

/** The agents that a file or database holds; with no location, those in the default files of this folder. */
export async function findStoredAgents(location?: string): Promise<{ agent: string; location: string }[]> {
  if (location === undefined) {
    const names = existsSync(DEFAULT_FOLDER) ? readdirSync(DEFAULT_FOLDER).sort() : [];
    const files = names.filter((name) => name.endsWith(".db")).map((name) => join(DEFAULT_FOLDER, name));
    return (await Promise.all(files.map((file) => findStoredAgents(file)))).flat();
  }
  if (isMemory(location)) return [];
  const store = await openSql(location, { agent: "", guest: true });
  try {
    return (await store.listAgents()).map((agent) => ({ agent, location }));
  } finally {
    await store.close();
  }
}

function isMemory(location: string): boolean {
  return /^(memory|:memory:)$/i.test(location);
}

async function openSql(location: string, options: StoreOptions): Promise<SqlStore> {
  const { SqlStore } = await import("./sql/sql-store.ts");
  return SqlStore.open(await databaseAt(location, options), options);
}

async function databaseAt(location: string, { guest = false }: StoreOptions): Promise<Database> {
  const scheme = /^([a-z][a-z0-9+.-]+):\/\//i.exec(location)?.[1]?.toLowerCase();
  if (scheme === "postgres" || scheme === "postgresql") {
    const { PostgresDatabase } = await import("./postgres/postgres-database.ts");
    return new PostgresDatabase(location);
  }
  if (scheme !== undefined || location.trim() === "") {
    // The rest of a URL may hold a password.
    const problem = scheme ? `A ${scheme}:// URL is not a store.` : "The name of the store is empty.";
    throw unusable(problem, "Give `memory`, the path of a SQLite file, or a postgres:// URL.");
  }
  const { SqliteDatabase } = await import("./sqlite/sqlite-database.ts");
  return new SqliteDatabase(location, guest);
}

function sweepUntilClosed(store: Store, retention: number, logger: Logger = SILENT): void {
  const wanted = retention / SWEEPS_PER_RETENTION;
  const interval = Math.min(Math.max(wanted, SHORTEST_SWEEP_INTERVAL_MS), LONGEST_SWEEP_INTERVAL_MS);
  const sweep = async (): Promise<void> => {
    try {
      const tasks = await store.sweep(Date.now() - retention);
      if (tasks > 0) logger.info({ tasks }, "Deleted tasks past their retention");
    } catch (error) {
      if (timer) logger.warn({ err: error }, "Could not apply retention");
    }
    timer &&= setTimeout(sweep, interval).unref();
  };
  // The first comes at once, or a server that restarts often would never sweep.
  let timer: NodeJS.Timeout | undefined = setTimeout(sweep).unref();
  const close = store.close.bind(store);
  store.close = () => {
    clearTimeout(timer);
    timer = undefined;
    return close();
  };
}
