// The server and the gateway load when they are first called, so that a client never pays for them.
import type * as config from "./gateway/config.ts";
import type * as gateway from "./gateway/gateway.ts";
import type * as handler from "./server/handler.ts";
import type * as server from "./server/serve.ts";

/** Serves one agent on every binding. */
export const serve: typeof server.serve = async (options) =>
  (await import("./server/serve.ts")).serve(options);

/** Serves one agent from inside an application of yours, on the two HTTP bindings. */
export const createHandler: typeof handler.createHandler = async (options) =>
  (await import("./server/handler.ts")).createHandler(options);

/** Serves remote agents on every binding, with the settings of a parley.yaml. */
export const startGateway: typeof gateway.startGateway = async (options) =>
  (await import("./gateway/gateway.ts")).startGateway(options);

/** Reads a parley.yaml, or its like in JSON, for `startGateway`. */
export const readGatewayConfig: typeof config.readGatewayConfig = async (path) =>
  (await import("./gateway/config.ts")).readGatewayConfig(path);
