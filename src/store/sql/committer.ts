import type { Owner } from "../../protocol/caller.ts";
import { digest } from "../digest.ts";
import { isExpendable } from "../rules.ts";
import type { Change } from "../store.ts";
import { AuditTrail } from "./audit-trail.ts";
import { noteContext } from "./contexts.ts";
import type { Presence } from "./presence.ts";
import type { Program } from "./program.ts";
import type { Sends } from "./sends.ts";
import type { Session } from "./session.ts";
import type { TaskWriter, WriteResult } from "./task-writer.ts";

const RETRY_WINDOW_MS = 60_000;

/** Stores changes, and sees to it that one which failed neither happens twice nor leaves anything held. */
export class Committer {
  private readonly session: Session;
  private readonly presence: Presence;
  private readonly tasks: TaskWriter;
  private readonly sends: Sends;
  private readonly audit: AuditTrail;
  /** When changes that were reported as failed proved to have been stored, by their fingerprints. */
  private readonly landed = new Map<string, number>();

  constructor(session: Session, presence: Presence, tasks: TaskWriter, sends: Sends) {
    this.session = session;
    this.presence = presence;
    this.tasks = tasks;
    this.sends = sends;
    this.audit = new AuditTrail(session);
  }

  async commit(owner: Owner, change: Change): Promise<WriteResult> {
    const { task } = change;
    const wasLettingGo = this.keep(owner, change);
    try {
      const result = await this.session.write({
        program: () => this.apply(owner, change),
        task: task && { owner, taskId: task.head.id },
        isNews: task !== undefined && task.mode !== "create",
        onLanded: (landed) => this.noteLanded(owner, change, landed),
      });
      this.keep(owner, change);
      if (this.landed.size > 0) this.forgetLanded(owner, change);
      return result;
    } catch (error) {
      // A failed `take` or `end` says nothing about a turn that this process may be running.
      if (wasLettingGo || task?.mode === "append") this.letTaskGo(owner, change);
      this.letClaimGo(owner, change);
      throw error;
    }
  }

  private *apply(owner: Owner, change: Change): Program<WriteResult> {
    if (this.landed.size > 0 && this.landed.has(fingerprintOf(owner, change))) return "due";
    const { task, send, issuedContext, audit } = change;
    // A new task's own row vouches for its context, which spares most requests a table.
    const issuesContext = task?.mode === "create" && task.head.contextId === issuedContext;
    const result = task ? yield* this.tasks.write(owner, task, issuesContext) : "stored";
    if (result === "conflict") return result;
    if (send) yield* this.sends.settle(owner, send.key, send.outcome);
    if (issuedContext !== undefined && !issuesContext) yield* noteContext(this.session, owner, issuedContext);
    if (audit) yield* this.audit.record(owner, audit, isExpendable(change));
    return result;
  }

  private noteLanded(owner: Owner, change: Change, result: WriteResult): void {
    if (result === "conflict") return;
    this.landed.set(fingerprintOf(owner, change), performance.now());
    if (change.task?.head.running) this.letTaskGo(owner, change);
  }

  private forgetLanded(owner: Owner, change: Change): void {
    this.landed.delete(fingerprintOf(owner, change));
    for (const [fingerprint, at] of this.landed) {
      if (performance.now() - at < RETRY_WINDOW_MS) return;
      this.landed.delete(fingerprint);
    }
  }

  /** True if the task was about to be let go. */
  private keep(owner: Owner, { task, send }: Change): boolean {
    if (!this.presence.hasChores) return false;
    if (send) this.presence.keep(this.sends.nameOf(owner, send.key));
    return task !== undefined && this.presence.keep(this.tasks.choreName(owner, task.head.id));
  }

  private letTaskGo(owner: Owner, { task }: Change): void {
    if (!task) return;
    const { id } = task.head;
    this.presence.letGoUnlessKept(this.tasks.choreName(owner, id), () => this.tasks.abandon(owner, id));
  }

  private letClaimGo(owner: Owner, { send }: Change): void {
    if (!send) return;
    const { key } = send;
    const mayHaveRun = send.outcome !== undefined;
    this.presence.letGoUnlessKept(this.sends.nameOf(owner, key), () =>
      mayHaveRun ? this.sends.abandon(owner, key) : this.sends.settle(owner, key, undefined),
    );
  }
}

function fingerprintOf({ principal, tenant }: Owner, change: Change): string {
  return digest(JSON.stringify([principal, tenant, change]));
}
