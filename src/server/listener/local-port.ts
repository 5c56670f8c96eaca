import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { Logger } from "../../protocol/logger.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import { cannotBeRebound, hostIn } from "../access/browser-guard.ts";
import { bind, localOrigin } from "./bind.ts";

export type LocalRoute = (request: IncomingMessage, response: ServerResponse) => MaybePromise<void>;

const USUAL_PORT = 7279;

export function answerJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { "content-type": "application/json", "cache-control": "no-store" });
  response.end(`${JSON.stringify(body)}\n`);
}

/** A port for whoever runs the program. No web page can reach it but its own. */
export class LocalPort {
  url = "";
  private readonly routes = new Map<string, LocalRoute>();
  private readonly server: Server;

  constructor(logger: Logger) {
    this.server = createServer((request, response) => {
      this.dispatch(request, response).catch((err: unknown) => {
        logger.error({ err }, "An operator route failed");
        if (response.headersSent) response.destroy();
        else answerJson(response, 500, { error: "The log has the details." });
      });
    });
  }

  /** Serves one top-level path, such as `/api`, and all below it. `/` gets whatever no other route has. */
  mount(path: string, route: LocalRoute): void {
    this.routes.set(path, route);
  }

  /** Given no port, it takes the usual one, or any free one if that is taken. `field` names the setting. */
  async listen({ host, port }: { host: string; port?: number | undefined }, field: string): Promise<void> {
    const on = (wanted: number): Promise<number> => bind(this.server, { host, port: wanted }, field);
    const bound = await (port === undefined ? on(USUAL_PORT).catch(() => on(0)) : on(port));
    this.url = localOrigin(host, bound, false);
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private async dispatch(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { host, origin } = request.headers;
    if (!cannotBeRebound(hostIn(host)) || (origin !== undefined && origin !== `http://${host}`)) {
      return answerJson(response, 403, {
        error: "Use this port's address, or localhost, from its own pages only.",
      });
    }
    const [top = ""] = /^\/[^/?]*/.exec(request.url ?? "") ?? [];
    const route = this.routes.get(top) ?? this.routes.get("/");
    if (route) return route(request, response);
    answerJson(response, 404, { error: `The paths here are ${[...this.routes.keys()].join(", ")}.` });
  }
}
