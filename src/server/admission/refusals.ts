import type { InboundCall } from "../../bindings/binding.ts";
import type { Owner } from "../../protocol/caller.ts";
import { type A2AError, disclose } from "../../protocol/errors.ts";
import type { Logger } from "../../protocol/logger.ts";
import type { AuditRecord, TaskStore } from "../../store/store.ts";
import { type Rate, RateLimiter } from "../access/rate-limiter.ts";
import { rationed } from "../telemetry/logger.ts";

// One caller's flood cannot use up the share of the others. The metrics count every refusal regardless.
const FOR_EACH_CALLER: Rate = { requests: 600, per: 60_000 };
const FOR_ALL: Rate = { requests: 3000, per: 60_000 };
const LONGEST_ID = 128;
const MOST_VERDICTS = 20;

type Source = Pick<InboundCall, "remoteAddress">;
type Facts = Pick<AuditRecord, "operation" | "messageId" | "traceId" | "verdicts" | "reason" | "rule">;

/** Whom limits count a call against. Anonymous callers can only be told apart by address. */
export function callerKey(principal: string, call: Source): string {
  return principal || (call.remoteAddress ?? "");
}

function hasRoom(limiter: RateLimiter, principal: string, call: Source): boolean {
  return limiter.take(callerKey(principal, call), FOR_EACH_CALLER) === 0 && limiter.take("*", FOR_ALL) === 0;
}

/** Writes refused calls to the log and the audit trail, at a bounded rate and size. */
export class Refusals {
  private readonly logger: Logger;
  private readonly store: TaskStore | undefined;
  private readonly records = new RateLimiter();
  private readonly causes = new RateLimiter();

  /** A call that was refused before it had named an agent has no store to go to. */
  constructor(logger: Logger, store?: TaskStore) {
    this.logger = logger;
    this.store = store;
  }

  /** The same as `disclose`. Strangers can set off failures with a cause, so those lines are bounded too. */
  disclose(error: unknown, principal: string, call: Source): A2AError {
    return disclose(
      error,
      rationed(this.logger, () => hasRoom(this.causes, principal, call)),
    );
  }

  record(owner: Owner, call: InboundCall, facts: Facts): void {
    if (!hasRoom(this.records, owner.principal, call)) return;
    const { logger } = this;
    const { binding, version, remoteAddress } = call;
    const { operation, reason, rule, traceId } = facts;
    const { principal } = owner;
    logger.info({ operation, binding, principal, remoteAddress, reason, rule, traceId }, "Call refused");

    const audit: AuditRecord = {
      ...facts,
      at: Date.now(),
      binding,
      version,
      outcome: "refused",
      messageId: facts.messageId?.slice(0, LONGEST_ID).toWellFormed(),
      verdicts:
        facts.verdicts.length > MOST_VERDICTS
          ? facts.verdicts.filter((verdict) => !verdict.accepted).slice(0, MOST_VERDICTS)
          : facts.verdicts,
    };
    this.store
      ?.commit(owner, { audit })
      .catch((err: unknown) => logger.warn({ err }, "A refusal could not be audited"));
  }
}
