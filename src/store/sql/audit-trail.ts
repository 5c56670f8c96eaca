import type { Owner } from "../../protocol/caller.ts";
import { abridged } from "../rules.ts";
import type { AuditRecord } from "../store.ts";
import { optionalKey } from "./keys.ts";
import { execute, type Program } from "./program.ts";
import type { Session } from "./session.ts";

export type StoredAudit = [principal: string, tenant: string, record: AuditRecord];

export const EXPENDABLE_RECORDS = 50_000;

const TRIM_EVERY = 1000;

const RECORD = `
  INSERT INTO parley_audit (agent, owner, task, written_at, expendable, entry) VALUES (?, ?, ?, ?, ?, ?)`;
const TRIM = `
  DELETE FROM parley_audit WHERE agent = ? AND expendable = 1 AND id <= (
    SELECT id FROM parley_audit WHERE agent = ? AND expendable = 1
    ORDER BY id DESC LIMIT 1 OFFSET ${EXPENDABLE_RECORDS})`;

export class AuditTrail {
  private readonly session: Session;
  private expendables = 0;

  constructor(session: Session) {
    this.session = session;
  }

  *record(owner: Owner, record: AuditRecord, isExpendable: boolean): Program {
    const { agent } = this.session;
    const key = this.session.keyOfOwner(owner);
    const task = optionalKey(record.taskId) ?? null;
    const entry: StoredAudit = [owner.principal, owner.tenant, isExpendable ? abridged(record) : record];
    yield* execute(RECORD, agent, key, task, Date.now(), Number(isExpendable), JSON.stringify(entry));
    if (isExpendable && this.expendables++ % TRIM_EVERY === 0) yield* execute(TRIM, agent, agent);
  }
}
