import pg from "pg";
import { type Database, type Fault, type Job, newProcessId, type TaskName } from "../sql/database.ts";
import { execute, type Program, row } from "../sql/program.ts";
import { channelOf, payloadsOf, readPayload } from "./news.ts";
import { runProgram, TYPES } from "./statements.ts";

const READERS = 4;
const CONNECT_TIMEOUT_MS = 5000;
const STATEMENT_TIMEOUT_MS = 20_000;
/** "parley" in ASCII. */
const MIGRATION_LOCK = 0x7061726c6579;

// A replica that pauses inside a transaction loses it, and so its row locks, well within a lease.
// Plans are kept, and one made while the tables were empty would otherwise go on reading all of them.
const SETTINGS = `
  SET default_transaction_isolation = 'read committed';
  SET idle_in_transaction_session_timeout = '4s';
  SET statement_timeout = ${STATEMENT_TIMEOUT_MS};
  SET enable_seqscan = off;
  SET jit = off;
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;

/** By the start of the SQLSTATE. */
const FAULTS: readonly [RegExp, Fault][] = [
  [/^53100/, "full"],
  [/^(40|55P03|57014|53200)/, "contended"],
  [/^(08|25006|25P03|28|3D|53|57|58)/, "unreachable"],
];

/** A transaction whose COMMIT was sent and never answered. */
interface Doubt {
  readonly number: number;
  readonly jobs: readonly Job[];
  readonly results: readonly unknown[];
}

/** One pipelined connection that writes and listens, and a few that read. */
export class PostgresDatabase implements Database {
  readonly processId = newProcessId();
  private readonly config: pg.ClientConfig;
  private readonly readers: pg.Pool;
  private writer: pg.Client | undefined;
  private watcher: { readonly channel: string; listener(task?: TaskName): void } | undefined;
  private commits = 0;
  private doubt: Doubt | undefined;

  constructor(connectionString: string) {
    this.config = {
      connectionString,
      types: TYPES,
      keepAlive: true,
      fallback_application_name: "parley",
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: STATEMENT_TIMEOUT_MS + CONNECT_TIMEOUT_MS,
    };
    this.readers = new pg.Pool({ ...this.config, max: READERS, onConnect: (client) => prepare(client) });
    // The pool drops an idle connection that breaks, and the next read makes another.
    this.readers.on("error", () => {});
  }

  read<Result>(program: Program<Result>): Promise<Result> {
    return runProgram(this.readers, program);
  }

  transact(jobs: readonly Job[]): Promise<unknown[]> {
    return this.inTransaction(async (writer) => {
      const number = ++this.commits;
      const receipt = execute(
        "UPDATE parley_processes SET last_commit = ? WHERE id = ?",
        number,
        this.processId,
      );
      const [results] = await allOrFirstFailure([
        runTogether(writer, jobs),
        runProgram(writer, receipt),
        this.announce(writer, jobs),
      ]);
      this.doubt = { number, jobs, results };
      return results;
    });
  }

  migrate(program: Program): Promise<void> {
    return this.inTransaction(async (writer) => {
      await writer.query("SELECT pg_advisory_xact_lock($1)", [MIGRATION_LOCK]);
      await runProgram(writer, program);
    });
  }

  faultOf(error: unknown): Fault {
    if (error instanceof pg.DatabaseError) {
      return FAULTS.find(([codes]) => codes.test(error.code ?? ""))?.[1] ?? "refused";
    }
    // The driver reports a lost connection as a plain Error, with no code to know it by.
    return error instanceof TypeError || error instanceof RangeError ? "refused" : "unreachable";
  }

  async watch(agent: string, listener: (task?: TaskName) => void): Promise<void> {
    this.watcher = { channel: channelOf(agent), listener };
    await this.listen(await this.connected());
  }

  async close(): Promise<void> {
    await Promise.all([this.writer?.end(), this.readers.end()]);
  }

  private async inTransaction<Result>(work: (writer: pg.Client) => Promise<Result>): Promise<Result> {
    const writer = await this.connected();
    try {
      await this.resolveDoubt(writer);
      await writer.query("BEGIN");
      const result = await work(writer);
      await writer.query("COMMIT");
      this.doubt = undefined;
      return result;
    } catch (error) {
      if (this.faultOf(error) === "unreachable") this.drop(writer);
      else await writer.query("ROLLBACK").catch(() => this.drop(writer));
      throw error;
    }
  }

  /** Each transaction writes its number to this process's row. The lock waits for one that is still ending. */
  private async resolveDoubt(writer: pg.Client): Promise<void> {
    if (!this.doubt) return;
    const { number, jobs, results } = this.doubt;
    const sql = "SELECT last_commit FROM parley_processes WHERE id = ? {lock}";
    const receipt = await runProgram(writer, row<{ last_commit: number }>(sql, this.processId));
    this.doubt = undefined;
    if (receipt?.last_commit !== number) return;
    for (const [index, job] of jobs.entries()) job.onLanded?.(results[index]);
  }

  private async announce(writer: pg.Client, jobs: readonly Job[]): Promise<void> {
    const payloads = payloadsOf(this.processId, jobs);
    if (!this.watcher || payloads.length === 0) return;
    await writer.query("SELECT pg_notify($1, unnest($2::text[]))", [this.watcher.channel, payloads]);
  }

  /** The heartbeat is a write, so a lost connection is replaced even when no request comes. */
  private async connected(): Promise<pg.Client> {
    if (this.writer) return this.writer;
    const writer = new pg.Client({ ...this.config, pipeline: true });
    writer.on("error", () => this.drop(writer));
    writer.on("notification", ({ payload }) => {
      const { sender, task } = readPayload(payload);
      if (sender !== this.processId) this.watcher?.listener(task);
    });
    try {
      await writer.connect();
      await prepare(writer);
      await this.listen(writer);
    } catch (error) {
      this.drop(writer);
      throw error;
    }
    this.writer = writer;
    return writer;
  }

  private async listen(writer: pg.Client): Promise<void> {
    if (!this.watcher) return;
    await writer.query(`LISTEN ${pg.escapeIdentifier(this.watcher.channel)}`);
    this.watcher.listener();
  }

  private drop(writer: pg.Client): void {
    if (this.writer === writer) this.writer = undefined;
    writer.connection.stream.destroy();
  }
}

async function prepare(client: pg.ClientBase): Promise<void> {
  await client.query(SETTINGS);
}

/** Jobs for different tasks share their round trips. */
function runTogether(writer: pg.Client, jobs: readonly Job[]): Promise<unknown[]> {
  const latest = new Map<string, Promise<unknown>>();
  const runs = jobs.map((job) => {
    const start = (): Promise<unknown> => runProgram(writer, job.program());
    if (!job.task) return start();
    const run = latest.get(job.task.taskId)?.then(start) ?? start();
    latest.set(job.task.taskId, run);
    return run;
  });
  return allOrFirstFailure(runs);
}

/** As `Promise.all`, but it waits for the rest: a statement sent after ROLLBACK would commit by itself. */
async function allOrFirstFailure<const Work extends readonly Promise<unknown>[]>(
  work: Work,
): Promise<{ -readonly [Index in keyof Work]: Awaited<Work[Index]> }> {
  try {
    return await Promise.all(work);
  } finally {
    await Promise.allSettled(work);
  }
}
