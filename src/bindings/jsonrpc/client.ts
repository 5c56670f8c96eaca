import { A2AError } from "../../protocol/errors.ts";
import type { BindingClient } from "../binding.ts";
import { methodFor } from "../dialect.ts";
import { sendJson, type Unwrapped } from "../http/json-request.ts";
import { createTransport } from "../transport.ts";
import { JSONRPC, JSONRPC_DIALECTS, readResponse, writeRequest } from "./envelope.ts";

export const jsonRpcClient: BindingClient = {
  name: JSONRPC,
  versions: ["1.0", "0.3"],
  open(target) {
    const dialect = JSONRPC_DIALECTS[target.version];
    const path = target.url.pathname + target.url.search;
    let lastId = 0;
    const unwrapFor =
      (id: number) =>
      (input: Buffer | string, status: number): Unwrapped => {
        const response = readResponse(input, target.limits, status);
        if (response.error || Number(response.id ?? id) === id) return response;
        throw new A2AError("INVALID_REQUEST", "It answers another request.");
      };
    return createTransport(target, (operation, request, call, inFlight) => {
      const method = methodFor(dialect, operation);
      const id = ++lastId;
      const body = writeRequest(id, method, request, target);
      return sendJson(target, { method, verb: "POST", path, body, unwrap: unwrapFor(id) }, call, inFlight);
    });
  },
};
