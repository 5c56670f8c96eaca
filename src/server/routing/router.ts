import type { Endpoint, Upgrade } from "../../bindings/binding.ts";
import type { HttpExchange } from "../../bindings/http/exchange.ts";
import { respondWithError } from "../../bindings/rest/errors.ts";
import { hostOf, isLoopback } from "../../egress/addresses.ts";
import { disclose } from "../../protocol/errors.ts";
import { BrowserGuard } from "../access/browser-guard.ts";
import { Admission } from "../admission/admission.ts";
import type { RunningAgent } from "../agent/running-agent.ts";
import type { Shared } from "../shared.ts";
import { failureOf } from "../telemetry/failure.ts";
import { serveDocument } from "./documents.ts";
import { isReserved } from "./paths.ts";
import { Tenants } from "./tenants.ts";

interface Route {
  /** Empty, or a path with no trailing slash. */
  readonly prefix: string;
  readonly endpoint: Endpoint;
  /** Whose card is here. The root may have none. */
  readonly agent: RunningAgent | undefined;
}

function isBelow(path: string, prefix: string): boolean {
  return path.startsWith(prefix) && (path.length === prefix.length || path[prefix.length] === "/");
}

/** Leads each exchange to its agent, and there to the binding or document that it is for. */
export class Router {
  private readonly shared: Shared;
  private readonly isMounted: boolean;
  private readonly tenants = new Tenants();
  private readonly root: Endpoint;
  /** Longest first. */
  private routes: readonly Route[] = [];
  private guard!: BrowserGuard;

  /** In someone else's application, the guard must leave that application's own paths alone. */
  constructor(shared: Shared, isMounted: boolean) {
    this.isMounted = isMounted;
    this.shared = shared;
    this.root = new Admission(shared, this.tenants);
  }

  arrange(agents: readonly RunningAgent[]): void {
    const { settings, origins } = this.shared.configuration;
    const { host, publicUrl } = settings;
    const acceptsAnyHost = !isLoopback(this.isMounted ? hostOf(new URL(this.shared.url)) : host);
    this.guard = new BrowserGuard({ acceptsAnyHost, publicUrl, origins });
    this.tenants.arrange(agents);
    const routes: Route[] = agents.map((agent) => {
      const prefix = agent.deployment.settings.path;
      return { prefix, agent, endpoint: prefix === "" ? this.root : agent.endpoint };
    });
    if (!routes.some(({ prefix }) => prefix === ""))
      routes.push({ prefix: "", agent: undefined, endpoint: this.root });
    // Some proxies strip the public prefix, and some pass it on.
    const publicPrefix = new URL(this.shared.url).pathname.replace(/\/$/, "");
    const prefixed = routes.map((route) => ({ ...route, prefix: publicPrefix + route.prefix }));
    this.routes = [...routes, ...prefixed].sort((one, other) => other.prefix.length - one.prefix.length);
  }

  serve(exchange: HttpExchange, upgrade: Upgrade | undefined): boolean {
    const route = this.routes.find(({ prefix }) => isBelow(exchange.path, prefix));
    if (!route) return false;
    const path = exchange.path.slice(route.prefix.length);
    if (this.isMounted && !isReserved(path)) return false;
    try {
      if (!this.guard.admit(exchange)) return true;
      exchange.path = path;
      return this.dispatch(exchange, upgrade, route);
    } catch (error) {
      const labels = { agent: route.agent?.name ?? "", binding: "HTTP", operation: "unknown" };
      this.shared.metrics?.countCall(labels, failureOf(error));
      respondWithError(exchange, disclose(error, this.shared.logger));
      return true;
    }
  }

  private dispatch(
    exchange: HttpExchange,
    upgrade: Upgrade | undefined,
    { endpoint, agent }: Route,
  ): boolean {
    for (const binding of this.shared.configuration.bindings) {
      if (upgrade ? binding.upgrade?.(exchange, upgrade, endpoint) : binding.serve?.(exchange, endpoint))
        return true;
    }
    return agent !== undefined && !upgrade && serveDocument(exchange, agent, this.shared);
  }
}
