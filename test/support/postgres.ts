import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { chownSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { freePort } from "./free-port.ts";

export interface Postgres {
  readonly port: number;
  /** The URL of a new, empty database. */
  createDatabase(): Promise<string>;
  /** `immediate` is a crash: the next start recovers from the log. */
  stop(mode?: "fast" | "immediate"): Promise<void>;
  start(): Promise<void>;
  /** Stops it and removes its files. */
  close(): Promise<void>;
}

const run = promisify(execFile);

/** PostgreSQL refuses to run as root. */
function unprivileged(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const [, uid, gid] = /^postgres:[^:]*:(\d+):(\d+)/m.exec(readFileSync("/etc/passwd", "utf8")) ?? [];
  return { uid: Number(uid), gid: Number(gid) };
}

export async function query(url: string, sql: string) {
  const client = new pg.Client(url);
  await client.connect();
  return client.query(sql).finally(() => client.end());
}

/** Starts the installed PostgreSQL on a loopback port, in a temporary folder. */
export async function startPostgres(): Promise<Postgres> {
  const programs = (await run("pg_config", ["--bindir"])).stdout.trim();
  const folder = mkdtempSync(join(tmpdir(), "parley-postgres-"));
  const user = unprivileged();
  if (user) chownSync(folder, user.uid, user.gid);
  const options = { ...user, cwd: folder };
  await run(
    join(programs, "initdb"),
    ["-D", ".", "-U", "parley", "-A", "trust", "-E", "UTF8", "-N"],
    options,
  );
  const port = await freePort();
  const urlOf = (database: string) => `postgres://parley@127.0.0.1:${port}/${database}`;
  let server: ReturnType<typeof spawn> | undefined;
  let databases = 0;

  const postgres: Postgres = {
    port,
    async createDatabase() {
      const name = `test_${++databases}`;
      await query(urlOf("postgres"), `CREATE DATABASE ${name}`);
      return urlOf(name);
    },
    async start() {
      const flags = ["-D", ".", "-h", "127.0.0.1", "-p", String(port), "-k", "", "-c", "lc_messages=C"];
      const started = spawn(join(programs, "postgres"), flags, {
        ...options,
        stdio: ["ignore", "ignore", "pipe"],
      });
      server = started;
      await new Promise<void>((resolve, reject) => {
        let log = "";
        started.stderr.on("data", (text) => {
          log = (log + text).slice(-4000);
          if (log.includes("ready to accept connections")) resolve();
        });
        started.on("error", reject).on("exit", () => reject(new Error(`PostgreSQL stopped:\n${log}`)));
      });
    },
    async stop(mode = "fast") {
      if (server?.kill(mode === "fast" ? "SIGINT" : "SIGQUIT")) await once(server, "exit");
      server = undefined;
    },
    async close() {
      await postgres.stop("immediate");
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await postgres.start();
  return postgres;
}
