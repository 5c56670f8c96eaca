import type { BindingServer, Upgrade } from "../bindings/binding.ts";
import { loadExperimentalServers } from "../bindings/experimental.ts";
import type { HttpExchange } from "../bindings/http/exchange.ts";
import { STANDARD_SERVERS } from "../bindings/standard.ts";
import type { Logger } from "../protocol/logger.ts";
import { Authentication } from "./access/authentication.ts";
import { originsOf } from "./access/browser-guard.ts";
import { Load } from "./access/load.ts";
import { Fleet } from "./agent/fleet.ts";
import { Router } from "./routing/router.ts";
import type { Plan } from "./settings/plan.ts";
import type { Configuration, Shared } from "./shared.ts";
import { createLogger, withBareErrors } from "./telemetry/logger.ts";
import type { Metrics } from "./telemetry/metrics.ts";
import { Operator, type Readiness } from "./telemetry/operator.ts";
import type { Tracing } from "./telemetry/tracing.ts";

/** All of a server but its port: the agents, and the way from an exchange to one of them. */
export class Hub implements Shared {
  readonly url: string;
  readonly logger: Logger;
  readonly load: Load;
  readonly fleet: Fleet = new Fleet(this);
  port: number | undefined;
  metrics: Metrics | undefined;
  tracing: Tracing | undefined;
  operator: Operator | undefined;
  configuration!: Configuration;
  private experimental: readonly BindingServer[] | undefined;
  private readonly router: Router;
  private readonly ownLogger: { level: string } | undefined;

  constructor({ settings }: Plan, url: string, isMounted = false) {
    const ownLogger = settings.logger ? undefined : createLogger(settings.logLevel);
    this.url = url;
    this.ownLogger = ownLogger;
    this.logger = settings.logger ? withBareErrors(settings.logger) : (ownLogger as Logger);
    this.load = new Load(settings.shedding);
    this.router = new Router(this, isMounted);
  }

  /** Puts a plan in force, or fails and changes nothing. Calls in progress finish under the one before. */
  async apply({ settings, agents }: Plan): Promise<void> {
    if (settings.tracing)
      this.tracing ??= await (await import("./telemetry/tracing.ts")).Tracing.start(settings.tracing);
    if (settings.operator && !this.operator) await this.openOperatorPort(settings.operator);
    this.experimental ??= await loadExperimentalServers(settings);
    const previous: Configuration | undefined = this.configuration;
    const standard = settings.bindings.flatMap((name) => STANDARD_SERVERS.filter((one) => one.name === name));
    const configuration: Configuration = {
      settings,
      origins: originsOf(settings),
      authentication: await Authentication.create(settings.auth, settings.anonymous),
      bindings: [...new Set(standard), ...this.experimental, ...settings.extraBindings],
    };
    const activate = await this.fleet.prepare(configuration, agents);

    this.configuration = configuration;
    this.load.limits = settings.shedding;
    if (this.ownLogger) this.ownLogger.level = settings.logLevel;
    const started = activate();
    this.router.arrange(this.fleet.agents);
    // Requests that are being authenticated may still be waiting for an issuer's keys.
    if (previous)
      setTimeout(() => previous.authentication.close(), previous.settings.timeouts.headers).unref();
    await started;
  }

  /** Answers the exchange and returns true, or returns false if its path is none of ours. */
  serve(exchange: HttpExchange, upgrade?: Upgrade): boolean {
    return this.router.serve(exchange, upgrade);
  }

  /** Lets running work finish, then ends what is left. `closePort` runs once every caller has its answer. */
  async close(closePort?: () => Promise<void>): Promise<void> {
    const configuration: Configuration | undefined = this.configuration;
    this.load.isDraining = true;
    await this.fleet.stop(configuration?.settings.timeouts.drain ?? 0);
    await Promise.allSettled(configuration?.bindings.map((binding) => binding.close?.()) ?? []);
    await closePort?.();
    await this.fleet.close();
    this.load.close();
    this.operator?.close();
    await configuration?.authentication.close();
    await this.tracing
      ?.close()
      .catch((err: unknown) => this.logger.warn({ err }, "Some spans were not sent"));
  }

  private async openOperatorPort(address: { host: string; port?: number | undefined }): Promise<void> {
    const { Metrics } = await import("./telemetry/metrics.ts");
    this.metrics = new Metrics(this.load);
    this.operator = new Operator(this.metrics, () => this.readiness(), this.logger);
    await this.operator.listen(address, "operator.port");
  }

  /** One agent in trouble is no reason to take the others out of service. */
  private async readiness(): Promise<Readiness> {
    const { fleet, load } = this;
    const states = await Promise.all(fleet.agents.map(async (agent) => [agent.name, await agent.state()]));
    const ready = !load.isDraining && states.some(([, state]) => state === "ready");
    return { ready, agents: Object.fromEntries(states) };
  }
}
