import type { Upgrade } from "../bindings/binding.ts";
import type { HttpExchange } from "../bindings/http/exchange.ts";
import { respondWithError } from "../bindings/rest/errors.ts";
import { hostOf, isLoopback } from "../egress/addresses.ts";
import type { Logger } from "../protocol/logger.ts";
import type { AgentCard, AgentInterface } from "../protocol/model.ts";
import type { Store } from "../store/store.ts";
import { Hub } from "./hub.ts";
import { localOrigin } from "./listener/bind.ts";
import { Listener } from "./listener/listener.ts";
import { notFound } from "./routing/paths.ts";
import { checkListening, checkUnchanged, type HostOptions, type Plan, planOf } from "./settings/plan.ts";
import type { Operator } from "./telemetry/operator.ts";

export type { Backend, BackendContext, CardDraft, HostedAgent } from "./hosted-agent.ts";
export type { HostOptions } from "./settings/plan.ts";

/** The least time that the last responses get to leave before their connections are cut. */
const FLUSH_MS = 1000;

export interface ServedAgent {
  readonly name: string;
  /** What to give a client. The card is below it. */
  readonly url: string;
  readonly tenant: string | undefined;
  readonly store: Store;
  /** As callers get it. */
  card(): Promise<AgentCard>;
  /** Known even while there is no card. */
  interfaces(): AgentInterface[];
}

export interface Host extends AsyncDisposable {
  /** The public URL if there is one, and otherwise one that works on this machine. */
  readonly url: string;
  readonly port: number;
  readonly logger: Logger;
  readonly agents: readonly ServedAgent[];
  readonly operator: Pick<Operator, "url" | "metrics" | "mount"> | undefined;
  readonly operatorUrl: string | undefined;
  /** Puts new options in force without ending any call or stream, or fails and changes nothing. */
  update(options: HostOptions): Promise<void>;
  /** Stops taking calls, gives running tasks `timeouts.drain` to finish, and releases everything. */
  close(): Promise<void>;
}

/** Serves any number of agents on one port. */
export async function startHost(options: HostOptions): Promise<Host> {
  const host = new ListeningHost(planOf(options));
  await host.start();
  return host;
}

class ListeningHost implements Host {
  port = 0;
  private plan: Plan;
  private hub!: Hub;
  private readonly listener: Listener;
  /** Requests that came while the agents were opening. Undefined once they are open. */
  private early: [HttpExchange, Upgrade | undefined][] | undefined = [];
  /** Updates and closing take turns. */
  private lastChange: Promise<unknown> = Promise.resolve();
  private closing: Promise<void> | undefined;

  constructor(plan: Plan) {
    checkListening(plan);
    this.plan = plan;
    this.listener = new Listener(plan.settings, (exchange, upgrade) => this.serve(exchange, upgrade));
  }

  get url(): string {
    return this.hub.url;
  }

  get logger(): Logger {
    return this.hub.logger;
  }

  get agents(): readonly ServedAgent[] {
    return this.hub.fleet.agents;
  }

  get operator(): Operator | undefined {
    return this.hub.operator;
  }

  get operatorUrl(): string | undefined {
    return this.operator?.url;
  }

  async start(): Promise<void> {
    const { settings } = this.plan;
    this.port = await this.listener.listen(() => this.hub.load.isShortOfMemory);
    this.hub = new Hub(
      this.plan,
      settings.publicUrl ?? localOrigin(settings.host, this.port, !!settings.tls),
    );
    this.hub.port = this.port;
    try {
      await this.hub.apply(this.plan);
    } catch (error) {
      await this.close();
      throw error;
    }
    const early = this.early ?? [];
    this.early = undefined;
    for (const request of early) this.serve(...request);
    const { auth, anonymous } = settings;
    if (!auth && !anonymous && !isLoopback(hostOf(new URL(this.url)))) {
      this.logger.warn({ url: this.url }, "Parley does not authenticate those who reach the public URL");
    }
  }

  update(options: HostOptions): Promise<void> {
    const done = this.lastChange.then(async () => {
      this.hub.load.checkRunning();
      const plan = planOf(options, this.plan);
      checkUnchanged(this.plan.settings, plan.settings);
      checkListening(plan);
      await this.hub.apply(plan);
      this.listener.configure(plan.settings);
      this.plan = plan;
    });
    this.lastChange = done.catch(() => {});
    return done;
  }

  close(): Promise<void> {
    this.closing ??= this.lastChange.then(async () => {
      this.listener.stopAccepting();
      const deadline = Date.now() + this.plan.settings.timeouts.drain;
      await this.hub.close(() => this.listener.close(Math.max(deadline - Date.now(), FLUSH_MS)));
    });
    return this.closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  private serve(exchange: HttpExchange, upgrade: Upgrade | undefined): void {
    if (this.early) this.early.push([exchange, upgrade]);
    else if (!this.hub.serve(exchange, upgrade)) respondWithError(exchange, notFound());
  }
}
