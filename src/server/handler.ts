import type { IncomingMessage, ServerResponse } from "node:http";
import { FetchExchange } from "../bindings/http/fetch-exchange.ts";
import { NodeExchange } from "../bindings/http/node-exchange.ts";
import { respondWithError } from "../bindings/rest/errors.ts";
import { Hub } from "./hub.ts";
import { notFound } from "./routing/paths.ts";
import { hostOptionsFor, type ServeOptions } from "./serve.ts";
import { misconfigured } from "./settings/misconfigured.ts";
import { planOf } from "./settings/plan.ts";

export interface HandlerOptions
  extends Omit<ServeOptions, "host" | "port" | "tls" | "websocket" | "extraBindings"> {
  /** Where callers reach the handler, with the path that it is mounted at. */
  readonly publicUrl: string;
}

/** As much of Fastify as the plugin uses. */
interface FastifyScope {
  removeAllContentTypeParsers(): void;
  addContentTypeParser(
    type: string,
    parser: (request: unknown, body: unknown, done: (error: null) => void) => void,
  ): void;
  all(
    path: string,
    handler: (request: { raw: IncomingMessage }, reply: { raw: ServerResponse; hijack(): void }) => void,
  ): void;
}

export interface Handler extends AsyncDisposable {
  /** For node:http and Express. It calls `next` for a path that is not the agent's. */
  readonly node: (request: IncomingMessage, response: ServerResponse, next?: () => void) => void;
  /** A plugin, to register under the prefix in `publicUrl`. */
  readonly fastify: (scope: FastifyScope) => Promise<void>;
  /** For Hono, Next.js and whatever else takes a Request and gives a Response. */
  readonly fetch: (request: Request) => Promise<Response>;
  /** Gives running tasks `timeouts.drain` to finish, and ends the streams that are left. */
  close(): Promise<void>;
}

/** Serves one agent from inside an application of yours, on the two HTTP bindings. */
export async function createHandler(options: HandlerOptions): Promise<Handler> {
  const plan = planOf(hostOptionsFor({ bindings: ["JSONRPC", "HTTP+JSON"], ...options }));
  const { publicUrl, auth, anonymous, bindings, websocket } = plan.settings;
  if (!publicUrl)
    throw misconfigured("publicUrl", "is required", "Give the URL that the handler is mounted at.");
  if (!auth && !anonymous) {
    throw misconfigured(
      "auth",
      "is required, since Parley cannot see who can reach your application",
      "Set auth, or set anonymous to true if that is what you want.",
    );
  }
  if (bindings.includes("GRPC"))
    throw misconfigured("bindings", "cannot include GRPC here", "Use serve() for gRPC.");
  if (websocket) throw misconfigured("websocket", "needs Parley's own port", "Use serve().");
  if (auth?.mtls) throw misconfigured("auth.mtls", "needs Parley's own port", "Use serve(), or auth.custom.");

  const hub = new Hub(plan, publicUrl, true);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= hub.close());
  await hub.apply(plan).catch(async (error: unknown) => {
    await close();
    throw error;
  });

  const node: Handler["node"] = (request, response, next) => {
    const exchange = new NodeExchange(request, response);
    if (hub.serve(exchange)) return;
    if (next) next();
    else respondWithError(exchange, notFound());
  };
  return {
    node,
    async fastify(scope) {
      // The bytes must reach the binding unread, to be held to its limits and read exactly.
      scope.removeAllContentTypeParsers();
      scope.addContentTypeParser("*", (_request, _body, done) => done(null));
      scope.all("/*", (request, reply) => {
        reply.hijack();
        node(request.raw, reply.raw);
      });
    },
    fetch(request) {
      const exchange = new FetchExchange(request);
      if (!hub.serve(exchange)) respondWithError(exchange, notFound());
      return exchange.response;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
