import type { Owner } from "../../protocol/caller.ts";
import { digest } from "../digest.ts";
import type { SendOutcome } from "../store.ts";
import { keyOf } from "./keys.ts";
import { isAbandoned, type Presence } from "./presence.ts";
import { execute, type Program, row } from "./program.ts";
import type { Session } from "./session.ts";

type Claim = "claimed" | "pending" | SendOutcome;

const CLAIM = `
  INSERT INTO parley_sends (agent, owner, send, written_at, holder) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`;
const READ = `
  SELECT outcome, CASE WHEN ${isAbandoned("holder")} THEN 1 ELSE 0 END AS abandoned
  FROM parley_sends WHERE send = ?`;
const SETTLE = `
  INSERT INTO parley_sends (agent, owner, send, written_at, outcome, task) VALUES (?, ?, ?, ?, ?, ?)
  ON CONFLICT (send) DO UPDATE SET outcome = excluded.outcome, task = excluded.task, holder = NULL`;
const DROP = "DELETE FROM parley_sends WHERE send = ? AND holder = ?";
const ABANDON = "UPDATE parley_sends SET holder = 0 WHERE send = ? AND holder = ?";

/** Claims on sends that may be repeated. A claim and its outcome share a row, and so one index entry. */
export class Sends {
  private readonly session: Session;
  private readonly presence: Presence;

  constructor(session: Session, presence: Presence) {
    this.session = session;
    this.presence = presence;
  }

  claim(owner: Owner, key: string): Promise<Claim> {
    return this.session.write({
      program: () => this.takeOrRead(owner, key),
      onLanded: (claim) => {
        if (claim !== "claimed") return;
        this.presence.letGo(this.nameOf(owner, key), () => this.settle(owner, key, undefined));
      },
    });
  }

  settle(owner: Owner, key: string, outcome: SendOutcome | undefined): Program<number> {
    const { session } = this;
    const send = this.nameOf(owner, key);
    if (!outcome) return execute(DROP, send, session.processId);
    return execute(
      SETTLE,
      session.agent,
      session.keyOfOwner(owner),
      send,
      Date.now(),
      JSON.stringify(outcome),
      outcome.kind === "task" ? keyOf(outcome.taskId) : null,
    );
  }

  abandon(owner: Owner, key: string): Program<number> {
    return execute(ABANDON, this.nameOf(owner, key), this.session.processId);
  }

  nameOf(owner: Owner, key: string): string {
    return digest(this.session.keyOfOwner(owner) + JSON.stringify(key));
  }

  private *takeOrRead(owner: Owner, key: string): Program<Claim> {
    const { session } = this;
    const send = this.nameOf(owner, key);
    // It goes round again only if the earlier claim is dropped between the two statements.
    for (;;) {
      if (
        yield* execute(CLAIM, session.agent, session.keyOfOwner(owner), send, Date.now(), session.processId)
      ) {
        return "claimed";
      }
      const earlier = yield* row<{ outcome: string | null; abandoned: number }>(
        READ,
        ...this.presence.judge(),
        send,
      );
      if (earlier?.outcome) return JSON.parse(earlier.outcome);
      if (earlier) return earlier.abandoned ? { kind: "unknown" } : "pending";
    }
  }
}
