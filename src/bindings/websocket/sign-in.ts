import type { Identity } from "../../protocol/caller.ts";
import { A2AError, hasReason } from "../../protocol/errors.ts";
import type { Endpoint, InboundCall } from "../binding.ts";
import { ConnectionCall, type Presented } from "./connection-call.ts";
import type { Schemes } from "./credentials.ts";

const RECHECK_MS = 60_000;
/** With a look every minute, this gives the minute of notice that the specification asks for. */
const WARNING_MS = 2 * RECHECK_MS;
const MOST_FAILURES = 3;

export interface SignInEvents {
  expiresSoon(expiresAt: string): void;
  /** The credentials have expired or been revoked, or none came in time. */
  lapsed(): void;
}

/** The outcome of a handshake. There is no identity yet for a browser that has to sign in. */
export interface Opening {
  readonly presented: Presented;
  readonly schemes: Schemes;
  readonly identity: Identity | undefined;
}

/**
 * Who is on one connection. The credentials are checked anew for every request, and once a minute for the
 * sake of open streams, so that revoking them has the effect it has on the other bindings.
 */
export class SignIn {
  presented: Presented;
  readonly schemes: Schemes;
  private identity: Identity | undefined;
  private readonly endpoint: Endpoint;
  private readonly events: SignInEvents;
  private timer: NodeJS.Timeout | undefined;
  private warnedOf: number | undefined;
  /** Those that failed, and those that are still being checked. */
  private failures = 0;
  private isOver = false;

  constructor(endpoint: Endpoint, opening: Opening, timeoutMs: number, events: SignInEvents) {
    this.endpoint = endpoint;
    this.presented = opening.presented;
    this.schemes = opening.schemes;
    this.events = events;
    if (opening.identity) this.accept(opening.identity);
    else this.timer = setTimeout(events.lapsed, timeoutMs).unref();
  }

  get isSignedIn(): boolean {
    return this.identity !== undefined;
  }

  get hasAttemptsLeft(): boolean {
    return this.failures < MOST_FAILURES;
  }

  /** `call` must hold what the connection presented, and nothing that a request added. */
  async identify(call: InboundCall): Promise<Identity> {
    const { identity: known, presented } = this;
    try {
      if (!known) throw unauthenticated("The connection has not signed in.", "auth.missing");
      const identity = await this.check(call);
      if (identity.principal === known.principal) return identity;
      throw unauthenticated("The credentials now name someone else.", "auth.invalid");
    } catch (error) {
      const isRevoked = known && hasReason(error, "UNAUTHENTICATED", "PERMISSION_DENIED");
      if (isRevoked && presented === this.presented) this.events.lapsed();
      throw this.explain(error);
    }
  }

  /** Serves `ws/Authenticate`. A failure leaves the present credentials in force. */
  async authenticate(params: unknown): Promise<{ expiresAt?: string }> {
    this.failures++;
    const call = new ConnectionCall(this.presented);
    call.parameters = this.schemes.apply(call.parameters, params);
    const identity = await this.check(call).catch((error: unknown) => {
      if (hasReason(error, "UNAVAILABLE")) this.failures--;
      throw this.explain(error);
    });
    // An anonymous caller may become someone, which is how a browser signs in where signing in is optional.
    if (this.identity?.principal && identity.principal !== this.identity.principal) {
      throw new A2AError("PERMISSION_DENIED", "These credentials are someone else's.", {
        rule: "auth.principal",
        hint: "Open another connection for them.",
      });
    }
    this.failures--;
    this.presented = call;
    this.accept(identity);
    return { expiresAt: timestampOf(identity.expiresAt) };
  }

  stop(): void {
    this.isOver = true;
    clearTimeout(this.timer);
  }

  private explain(error: unknown): unknown {
    return hasReason(error, "UNAUTHENTICATED") ? this.schemes.listedIn(error) : error;
  }

  private async check(call: InboundCall): Promise<Identity> {
    const identity = await this.endpoint.identify(call);
    if (lifeLeft(identity) > 0) return identity;
    throw unauthenticated("The credentials have expired.", "auth.invalid");
  }

  /** Credentials that are short-lived from the start are warned of half way through their life. */
  private accept(identity: Identity): void {
    this.identity = identity;
    clearTimeout(this.timer);
    if (this.isOver) return;
    const left = lifeLeft(identity);
    const untilNext = identity.expiresAt === this.warnedOf ? left : left / 2;
    this.timer = setTimeout(() => this.review(identity), Math.min(untilNext, RECHECK_MS)).unref();
  }

  private review(identity: Identity): void {
    const { expiresAt } = identity;
    if (lifeLeft(identity) <= 0) return void this.events.lapsed();
    const isDue = expiresAt !== this.warnedOf && lifeLeft(identity) <= WARNING_MS;
    if (isDue) this.warnedOf = expiresAt;
    this.accept(identity);
    if (isDue) this.events.expiresSoon(timestampOf(expiresAt) as string);
    // Being busy, or out of touch with an issuer, is no reason to end a connection.
    this.recheck().catch(() => {});
  }

  private async recheck(): Promise<void> {
    const { presented } = this;
    const identity = await this.identify(new ConnectionCall(presented));
    if (presented === this.presented) this.accept(identity);
  }
}

function lifeLeft({ expiresAt = Number.POSITIVE_INFINITY }: Identity): number {
  return expiresAt - Date.now();
}

function timestampOf(time: number | undefined): string | undefined {
  return time === undefined ? undefined : (new Date(time).toJSON() ?? undefined);
}

function unauthenticated(message: string, rule: string): A2AError {
  return new A2AError("UNAUTHENTICATED", message, {
    rule,
    hint: "Send ws/Authenticate, and wait for its answer.",
  });
}
