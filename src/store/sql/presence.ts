import type { Logger } from "../../protocol/logger.ts";
import type { Database } from "./database.ts";
import { execute, type Program, rows } from "./program.ts";
import type { Session } from "./session.ts";

export const LEASE_MS = 10_000;

const BEATS_PER_LEASE = 5;
const DAY_MS = 86_400_000;
const FOR_EVER_MS = 2 ** 46;

/** True of a holder that is neither this process nor a living one. Its values come from `Presence.judge`. */
export function isAbandoned(holder: string): string {
  return `(${holder} <> ? AND ${holder} NOT IN (SELECT id FROM parley_processes WHERE expires_at > {now} - ?))`;
}

const RENEW = `
  INSERT INTO parley_processes (id, agent, slot, expires_at) VALUES (?, ?, ?, {now} + ?)
  ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`;
const FORGET = "DELETE FROM parley_processes WHERE id = ?";

interface Chore {
  readonly dueAt: number;
  program(): Program<unknown>;
}

/**
 * Shows other processes that this one lives. It has a single lease, which covers every task, claim and
 * delivery that names it as holder, so holding more costs no more.
 */
export class Presence {
  /** Each process counts tasks in rows of its own, so that replicas do not queue for one row. */
  slot = 0;
  private readonly session: Session;
  private readonly database: Database;
  private readonly leaseMs: number;
  private readonly logger: Logger;
  /** Things still held in this process's name that nothing in it is working on. */
  private readonly chores = new Map<string, Chore>();
  private timer: NodeJS.Timeout | undefined;
  private renewedAt = performance.now();
  private recoveredAt = Number.NEGATIVE_INFINITY;
  private isFailing = false;

  constructor(session: Session, database: Database, leaseMs: number, logger: Logger) {
    this.session = session;
    this.database = database;
    this.leaseMs = leaseMs;
    this.logger = logger;
  }

  get hasChores(): boolean {
    return this.chores.size > 0;
  }

  async join(): Promise<void> {
    await this.forgetTheGone();
    await this.session.write({ program: () => this.takeSlot() });
    this.timer = setTimeout(() => void this.beat(), this.leaseMs / BEATS_PER_LEASE).unref();
  }

  /** If this fails, the lease runs out by itself. */
  async leave(): Promise<void> {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    await this.session.write({ program: () => execute(FORGET, this.session.processId) }).catch(() => {});
  }

  private async renew(): Promise<void> {
    await this.session.write({ program: () => this.extendLease() });
    if (this.isOverdue()) this.recoveredAt = performance.now();
    this.renewedAt = performance.now();
  }

  /**
   * The values of `isAbandoned`. An outage that kept this process from renewing may have kept the others
   * too, so afterwards they get time to catch up.
   */
  judge(): [processId: number, graceMs: number] {
    const isUnsure = this.isOverdue() || performance.now() - this.recoveredAt < this.leaseMs;
    return [this.session.processId, isUnsure ? DAY_MS : 0];
  }

  /** Runs the program as soon as the database allows. */
  letGo(name: string, program: Chore["program"]): void {
    this.chores.set(name, { dueAt: 0, program });
  }

  /** The same after the time of a lease, unless `keep` comes first. */
  letGoUnlessKept(name: string, program: Chore["program"]): void {
    this.chores.set(name, { dueAt: performance.now() + this.leaseMs, program });
  }

  /** True if it was about to be let go. */
  keep(name: string): boolean {
    return this.chores.delete(name);
  }

  private isOverdue(): boolean {
    return performance.now() - this.renewedAt > this.leaseMs / 2;
  }

  private extendLease(): Program<number> {
    const { processId, agent } = this.session;
    return execute(RENEW, processId, agent, this.slot, this.database.isGone ? FOR_EVER_MS : this.leaseMs);
  }

  private *takeSlot(): Program {
    yield* execute("DELETE FROM parley_processes WHERE expires_at < {now} - ?", DAY_MS);
    const living = yield* rows<{ slot: number }>(
      "SELECT slot FROM parley_processes WHERE agent = ? AND expires_at > {now}",
      this.session.agent,
    );
    this.slot = 0;
    while (living.some(({ slot }) => slot === this.slot)) this.slot++;
    yield* this.extendLease();
  }

  private async beat(): Promise<void> {
    try {
      await (this.database.isGone ? this.forgetTheGone() : this.renew());
      const due = [...this.chores].filter(([, chore]) => chore.dueAt <= performance.now());
      await Promise.all(due.map(([name, chore]) => this.doChore(name, chore)));
      if (this.isFailing) this.logger.info({}, "The store works again");
      this.isFailing = false;
    } catch (error) {
      if (!this.isFailing && this.timer) this.logger.error({ err: error }, "The store is failing");
      this.isFailing = true;
    }
    this.timer?.refresh();
  }

  private async doChore(name: string, chore: Chore): Promise<void> {
    const isWanted = (): boolean => this.chores.get(name) === chore;
    const finish = (): void => void (isWanted() && this.chores.delete(name));
    await this.session.write({
      *program() {
        if (isWanted()) yield* chore.program();
      },
      onLanded: finish,
    });
    finish();
  }

  private async forgetTheGone(): Promise<void> {
    if (!this.database.isGone) return;
    const { processId, agent } = this.session;
    const others = await this.session.read(
      rows<{ id: number }>("SELECT id FROM parley_processes WHERE agent = ? AND id <> ?", agent, processId),
    );
    for (const { id } of others) {
      if (this.database.isGone(id)) await this.session.write({ program: () => execute(FORGET, id) });
    }
  }
}
