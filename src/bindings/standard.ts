// The three bindings of the specification, in the order in which a card lists them.
import type { BindingClient, BindingServer } from "./binding.ts";
import { grpcClient } from "./grpc/client.ts";
import { grpcServer } from "./grpc/server.ts";
import { jsonRpcClient } from "./jsonrpc/client.ts";
import { jsonRpcServer } from "./jsonrpc/server.ts";
import { restClient } from "./rest/client.ts";
import { restServer } from "./rest/server.ts";

export const STANDARD_SERVERS: readonly BindingServer[] = [jsonRpcServer, restServer, grpcServer];
export const STANDARD_CLIENTS: readonly BindingClient[] = [jsonRpcClient, restClient, grpcClient];
