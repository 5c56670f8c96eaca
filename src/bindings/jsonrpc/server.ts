import { A2AError, ERROR_CODES } from "../../protocol/errors.ts";
import type { BindingServer } from "../binding.ts";
import type { JsonCodec } from "../dialect.ts";
import { STATUS_REASONS } from "../failures.ts";
import { below, withoutTrailingSlash } from "../http/address.ts";
import { JSON_TYPE, JsonCall } from "../http/json-call.ts";
import type { ParsedRequest } from "../http/served-call.ts";
import { JSONRPC, type RpcId, readRequest, resultWriter, writeError } from "./envelope.ts";

const PATH = "/jsonrpc";

class JsonRpcCall extends JsonCall {
  readonly binding = JSONRPC;
  private id: RpcId = null;
  private writeResult: ((json: string) => string) | undefined;

  protected parseJson(body: Buffer): ParsedRequest<JsonCodec> {
    const request = readRequest(body, this);
    this.id = request.id;
    if (request.refusal) throw request.refusal;
    return request;
  }

  protected resultBody(json: string): string {
    this.writeResult ??= resultWriter(this.id);
    return this.writeResult(json);
  }

  protected errorBody(error: A2AError): string {
    return writeError(this.id, error);
  }

  /** An error is an ordinary JSON-RPC response, unless proxies and HTTP libraries need to act on it. */
  protected errorStatus({ reason }: A2AError): number {
    const { http } = ERROR_CODES[reason];
    return http in STATUS_REASONS ? http : 200;
  }
}

export const jsonRpcServer: BindingServer = {
  name: JSONRPC,
  versions: ["1.0", "0.3"],
  address: (base) => below(base, PATH),
  serve(exchange, endpoint) {
    const path = withoutTrailingSlash(exchange.path);
    // Many clients are given an agent's base URL and post to it without reading the card.
    if (exchange.method === "POST" && (path === PATH || path === "")) {
      new JsonRpcCall(exchange, endpoint).answer();
    } else if (path === PATH) {
      const refusal = new A2AError("INVALID_REQUEST", "A JSON-RPC request must be a POST.");
      exchange.respond(405, { allow: "POST", "content-type": JSON_TYPE }, writeError(null, refusal));
    } else {
      return false;
    }
    return true;
  },
};
