import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { MiB } from "../../protocol/limits.ts";
import { fileError } from "../../protocol/settings/text-file.ts";
import { type Database, type Fault, type Job, newProcessId, unusable } from "../sql/database.ts";
import { type Dialect, execute, inDialect, type Program, row, type Statement } from "../sql/program.ts";
import { holdProcessLock, isProcessGone } from "./process-lock.ts";

const DIALECT: Dialect = {
  serial: "INTEGER PRIMARY KEY",
  key: "TEXT",
  clustered: "WITHOUT ROWID",
  now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
  lock: "",
};

// Under WAL, only FULL syncs each commit. On macOS, only `fullfsync` makes a sync reach the disk.
// A larger cache measures slower under writes, and the operating system keeps the pages anyway.
const SETTINGS = `
  PRAGMA synchronous = FULL;
  PRAGMA fullfsync = ON;
  PRAGMA secure_delete = ON;
  PRAGMA temp_store = MEMORY;
  PRAGMA cache_size = -4096;
  PRAGMA wal_autocheckpoint = 4096;
  PRAGMA journal_size_limit = ${32 * MiB}`;

const BUSY_TIMEOUT_MS = 3000;
const WATCH_INTERVAL_MS = 100;

const FAULTS: Record<string, Fault> = {
  SQLITE_FULL: "full",
  // A size limit or quota shows as this, so one large write may be all that fails.
  SQLITE_IOERR: "contended",
  SQLITE_NOMEM: "contended",
  SQLITE_BUSY: "unreachable",
  SQLITE_CANTOPEN: "unreachable",
  SQLITE_READONLY: "unreachable",
  SQLITE_PROTOCOL: "unreachable",
};

/** One file, which several processes on one machine may share. */
export class SqliteDatabase implements Database {
  readonly processId = newProcessId();
  private readonly file: string;
  private readonly connection: DatabaseSyncInstance;
  /** Statements are made of the store's own constants, so there are only so many. */
  private readonly prepared = new Map<string, StatementSyncInstance>();
  private stopWatching: (() => void) | undefined;

  constructor(file: string, mustExist: boolean) {
    if (mustExist && !existsSync(file)) {
      throw unusable(`There is no store at ${file}.`, "Run this where the server runs, or name its store.");
    }
    try {
      if (!existsSync(file)) createPrivately(file);
      this.file = realpathSync(file);
      this.connection = new DatabaseSync(this.file, { timeout: BUSY_TIMEOUT_MS });
    } catch (cause) {
      throw fileError("open the store", file, cause);
    }
  }

  read<Result>(program: Program<Result>): Result {
    let step = program.next();
    while (!step.done) step = program.next(this.run(step.value));
    return step.value;
  }

  transact(jobs: readonly Job[]): unknown[] {
    this.read(execute("BEGIN IMMEDIATE"));
    try {
      const results = jobs.map((job) => this.read(job.program()));
      this.read(execute("COMMIT"));
      return results;
    } catch (error) {
      // After some errors, such as a full disk, SQLite has rolled back already.
      if (this.connection.isTransaction) this.connection.exec("ROLLBACK");
      throw error;
    }
  }

  migrate(program: Program): void {
    this.connection.exec("PRAGMA journal_mode = WAL");
    this.transact([{ program: () => program }]);
  }

  faultOf(error: unknown): Fault {
    const name = (error as { sqliteCodeName?: string }).sqliteCodeName;
    return FAULTS[name?.split("_", 2).join("_") ?? ""] ?? "refused";
  }

  isGone(processId: number): boolean {
    return isProcessGone(this.file, processId);
  }

  /** SQLite tells only that someone else has written, and only when asked. */
  watch(agent: string, listener: () => void): void {
    const unlock = holdProcessLock(this.file, this.processId);
    let seen = this.read(readCompany(agent, this.processId));
    const timer = setInterval(() => {
      const earlier = seen;
      try {
        seen = this.read(readCompany(agent, this.processId));
      } catch {
        return; // The next look sees whatever this one missed.
      }
      if (seen.version !== earlier.version && (seen.isShared || earlier.isShared)) listener();
    }, WATCH_INTERVAL_MS).unref();
    this.stopWatching = () => {
      clearInterval(timer);
      unlock();
    };
  }

  close(): void {
    this.stopWatching?.();
    try {
      // The driver puts off the real close, and with it this step, until its statements are collected.
      this.connection.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // The log is durable as it is, and the next process folds it in.
    }
    this.connection.close();
  }

  private run({ sql, values, wanted }: Statement): unknown {
    const statement = this.prepared.get(sql) ?? this.prepare(sql);
    if (wanted === "rows") return statement.all(...values);
    if (wanted === "row") return statement.get(...values);
    const { changes, lastInsertRowid } = statement.run(...values);
    if (wanted === "count") return changes;
    return changes === 0 ? undefined : Number(lastInsertRowid);
  }

  private prepare(sql: string): StatementSyncInstance {
    if (this.prepared.size === 0) this.connection.exec(SETTINGS);
    const statement = this.connection.prepare(inDialect(sql, DIALECT));
    this.prepared.set(sql, statement);
    return statement;
  }
}

/** SQLite gives its log and index files the permissions of this one. */
function createPrivately(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, "", { mode: 0o600, flag: "a" });
}

function* readCompany(agent: string, processId: number): Program<{ version: unknown; isShared: boolean }> {
  const file = yield* row<{ data_version: number }>("PRAGMA data_version");
  const other = yield* row(
    "SELECT 1 FROM parley_processes WHERE agent = ? AND id <> ? LIMIT 1",
    agent,
    processId,
  );
  return { version: file?.data_version, isShared: other !== undefined };
}
