// The official JavaScript SDK. With the argument `sqlite` it keeps tasks in its own database store.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import type { TaskStore } from "@a2a-js/sdk/server";
import type { SqliteDatabase } from "kysely";
import { startSdkAgent } from "../../test/support/sdk-agent.ts";

/** The documented driver needs a compiler, so the SDK gets the one that Parley uses. Its commits are not synced. */
async function sqliteStore(): Promise<TaskStore> {
  const { DatabaseTaskStore } = await import("@a2a-js/sdk/server/database");
  const { DatabaseSync } = await import("@photostructure/sqlite");
  const { Kysely, SqliteDialect } = await import("kysely");
  const migrator = new URL("cli/a2a_db.js", import.meta.resolve("@a2a-js/sdk"));
  const schema = execFileSync(process.execPath, [
    fileURLToPath(migrator),
    "upgrade",
    "--sql",
    "--dialect",
    "sqlite",
  ]);
  const file = new DatabaseSync("sdk.db");
  file.exec(`pragma journal_mode = wal; pragma synchronous = normal; ${schema}`);
  const database: SqliteDatabase = {
    close: () => file.close(),
    prepare(sql) {
      const statement = file.prepare(sql);
      return {
        reader: statement.columns().length > 0,
        all: (parameters) => statement.all(...parameters),
        run: (parameters) => statement.run(...parameters),
        iterate: (parameters) => statement.iterate(...parameters),
      };
    },
  };
  return new DatabaseTaskStore(new Kysely({ dialect: new SqliteDialect({ database }) }));
}

const { url } = await startSdkAgent(process.argv[2] === "sqlite" ? { store: await sqliteStore() } : {});
console.log(url);
