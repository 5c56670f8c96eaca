import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Logger } from "../../protocol/logger.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import { cannotBeRebound, hostIn } from "../access/browser-guard.ts";
import { bind, localOrigin } from "../listener/bind.ts";
import type { Metrics } from "./metrics.ts";

export type OperatorRoute = (request: IncomingMessage, response: ServerResponse) => MaybePromise<void>;

export interface Readiness {
  readonly ready: boolean;
  /** For each agent, "ready" or what it lacks. */
  readonly agents: Readonly<Record<string, string>>;
}

function answer(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json", "cache-control": "no-store" });
  response.end(`${JSON.stringify(body)}\n`);
}

/** The port for those who run the server. Callers of the agents are never served on it. */
export class Operator {
  url = "";
  readonly metrics: Metrics;
  private readonly routes = new Map<string, OperatorRoute>();
  private readonly server: Server;

  constructor(metrics: Metrics, readiness: () => Promise<Readiness>, logger: Logger) {
    this.metrics = metrics;
    this.server = createServer((request, response) => {
      this.dispatch(request, response).catch((err: unknown) => {
        logger.error({ err }, "An operator route failed");
        if (response.headersSent) response.destroy();
        else answer(response, 500, { error: "The log has the details." });
      });
    });
    this.mount("/healthz", (_, response) => answer(response, 200, { alive: true }));
    this.mount("/readyz", async (_, response) => {
      const state = await readiness();
      answer(response, state.ready ? 200 : 503, state);
    });
    this.mount("/metrics", async (_, response) => {
      const text = await metrics.registry.metrics();
      response.writeHead(200, { "content-type": metrics.registry.contentType }).end(text);
    });
  }

  /** Serves one top-level path, such as `/api`, and all below it. `/` gets whatever no other route has. */
  mount(path: string, route: OperatorRoute): void {
    this.routes.set(path, route);
  }

  async listen(address: { host: string; port: number }): Promise<void> {
    this.url = localOrigin(address.host, await bind(this.server, address, "operator.port"), false);
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private async dispatch(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { host, origin } = request.headers;
    if (!cannotBeRebound(hostIn(host)) || (origin !== undefined && origin !== `http://${host}`)) {
      return answer(response, 403, {
        error: "Use this port's address, or localhost, from its own pages only.",
      });
    }
    const [top = ""] = /^\/[^/?]*/.exec(request.url ?? "") ?? [];
    const route = this.routes.get(top) ?? this.routes.get("/");
    if (route) return route(request, response);
    answer(response, 404, { error: `The paths here are ${[...this.routes.keys()].join(", ")}.` });
  }
}
