import type { Owner } from "../../protocol/caller.ts";
import { keyOf } from "./keys.ts";
import type { Presence } from "./presence.ts";
import { type Condition, execute, type Program, row } from "./program.ts";
import { scan } from "./scan.ts";
import type { Session } from "./session.ts";
import { countTasks, lockTask, type Names } from "./task-rows.ts";

const IS_STALE = `written_at < ? AND holder IS NULL
  AND NOT EXISTS (SELECT 1 FROM parley_webhooks w WHERE w.task_id = r.id AND w.due_at IS NOT NULL)`;

/** By table, what else must hold before a trace goes. A send stays as long as the task that it led to. */
const TRACES = {
  parley_sends: "NOT EXISTS (SELECT 1 FROM parley_tasks t WHERE t.task = r.task AND t.owner = r.owner)",
  parley_contexts: "TRUE",
  parley_audit: "TRUE",
};

/** Deletes in small transactions, between which requests go on. */
export class Removal {
  private readonly session: Session;
  private readonly presence: Presence;

  constructor(session: Session, presence: Presence) {
    this.session = session;
    this.presence = presence;
  }

  deleteTask(owner: Owner, taskId: string, staleBefore?: number): Promise<boolean> {
    const program = (): Program<boolean> => this.remove(this.session.keyOfOwner(owner), taskId, staleBefore);
    return this.session.write({ program, task: { owner, taskId }, isNews: staleBefore === undefined });
  }

  async deleteOwner(owner: Owner): Promise<number> {
    const isOwned: Condition = ["owner || '' = ?", this.session.keyOfOwner(owner)];
    const tasks = await this.deleteTasks(isOwned);
    await this.deleteTraces(isOwned);
    return tasks;
  }

  async sweep(before: number): Promise<number> {
    const tasks = await this.deleteTasks([IS_STALE, before], before);
    await this.deleteTraces(["written_at < ?", before]);
    await this.session.write({ program: () => execute("DELETE FROM parley_task_counts WHERE tasks = 0") });
    return tasks;
  }

  private async deleteTasks(condition: Condition, staleBefore?: number): Promise<number> {
    const search = { table: "parley_tasks", columns: "id, names", conditions: [condition] };
    let count = 0;
    for await (const page of scan<{ id: number; names: string }>(this.session, search)) {
      const deletions = page.map(({ names }) => {
        const [principal, tenant, taskId] = JSON.parse(names) as Names;
        return this.deleteTask({ principal, tenant }, taskId, staleBefore);
      });
      count += (await Promise.all(deletions)).filter(Boolean).length;
    }
    return count;
  }

  private async deleteTraces(condition: Condition): Promise<void> {
    const [test, value = null] = condition;
    for (const [table, mayGo] of Object.entries(TRACES)) {
      const sql = `DELETE FROM ${table} AS r WHERE id BETWEEN ? AND ? AND agent = ? AND ${test} AND ${mayGo}`;
      for await (const page of scan(this.session, { table, columns: "id", conditions: [condition] })) {
        const ids = page.map(({ id }) => id);
        const values = [Math.min(...ids), Math.max(...ids), this.session.agent, value];
        await this.session.write({ program: () => execute(sql, ...values) });
      }
    }
  }

  private *remove(owner: string, taskId: string, staleBefore: number | undefined): Program<boolean> {
    const task = yield* lockTask(owner, taskId);
    if (!task) return false;
    if (staleBefore === undefined) {
      yield* execute("DELETE FROM parley_audit WHERE task = ? AND owner = ?", keyOf(taskId), owner);
    } else if (
      !(yield* row(`SELECT 1 FROM parley_tasks r WHERE id = ? AND ${IS_STALE}`, task.id, staleBefore))
    ) {
      return false;
    }
    yield* execute("DELETE FROM parley_webhooks WHERE task_id = ?", task.id);
    yield* execute("DELETE FROM parley_events WHERE task_id = ?", task.id);
    yield* execute("DELETE FROM parley_tasks WHERE id = ?", task.id);
    yield* countTasks(owner, task.state, this.presence.slot, -1);
    return true;
  }
}
