import type { Owner } from "../../protocol/caller.ts";
import { type Database, type Job, storeFailure } from "./database.ts";
import { agentKey, ownerKey } from "./keys.ts";
import type { Program } from "./program.ts";

interface Waiter {
  readonly job: Job;
  readonly since: number;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const LARGEST_GROUP = 256;
const MOST_WAITING = 100_000;

/** One agent's use of a database. Writes that arrive together share a transaction, and so one sync. */
export class Session {
  readonly agent: string;
  readonly processId: number;
  private readonly database: Database;
  private readonly waiting: Waiter[] = [];
  private flushing: Promise<void> | undefined;
  private isClosed = false;
  private lastOwner: (Owner & { readonly key: string }) | undefined;

  constructor(database: Database, agent: string) {
    this.database = database;
    this.processId = database.processId;
    this.agent = agentKey(agent);
  }

  get backlogMs(): number {
    const { waiting } = this;
    return waiting.length > LARGEST_GROUP ? performance.now() - (waiting[0] as Waiter).since : 0;
  }

  keyOfOwner({ principal, tenant }: Owner): string {
    if (this.lastOwner?.principal !== principal || this.lastOwner.tenant !== tenant) {
      this.lastOwner = { principal, tenant, key: ownerKey(this.agent, { principal, tenant }) };
    }
    return this.lastOwner.key;
  }

  async read<Result>(program: Program<Result>): Promise<Result> {
    if (this.isClosed) throw closed();
    try {
      return await this.database.read(program);
    } catch (error) {
      throw storeFailure(this.database.faultOf(error), error);
    }
  }

  write<Result>(job: Job<Result>): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.isClosed) throw closed();
      if (this.waiting.length >= MOST_WAITING) throw storeFailure("contended");
      this.waiting.push({ job, since: performance.now(), resolve, reject });
      this.flushing ??= this.flush();
    });
  }

  async close(): Promise<void> {
    this.isClosed = true;
    await this.flushing;
    await this.database.close();
  }

  private async flush(): Promise<void> {
    do {
      // Lets in whatever else has reached the sockets.
      await new Promise(setImmediate);
      await this.commit(this.waiting.splice(0, LARGEST_GROUP));
    } while (this.waiting.length > 0);
    this.flushing = undefined;
  }

  private async commit(group: readonly Waiter[]): Promise<void> {
    try {
      const results = await this.database.transact(group.map(({ job }) => job));
      for (let index = 0; index < group.length; index++) group[index]?.resolve(results[index]);
    } catch (error) {
      const fault = this.database.faultOf(error);
      if (fault === "unreachable" || group.length === 1) {
        const failure = storeFailure(fault, error);
        // Those in the queue would only wait for the same timeout.
        const failed = fault === "unreachable" ? [...group, ...this.waiting.splice(0)] : group;
        for (const { reject } of failed) reject(failure);
        return;
      }
      const half = group.length >> 1;
      await this.commit(group.slice(0, half));
      await this.commit(group.slice(half));
    }
  }
}

// Unlike an outage this does not pass, so it must not invite a retry.
function closed(): Error {
  return storeFailure("refused", new Error("The store is closed."));
}
