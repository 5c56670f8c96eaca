import { parseJson } from "../../protocol/codec/json-text.ts";
import { A2AError, hasReason } from "../../protocol/errors.ts";
import { OPERATIONS } from "../../protocol/operations.ts";
import type { BindingClient, Target } from "../binding.ts";
import { methodFor } from "../dialect.ts";
import { withoutTrailingSlash } from "../http/address.ts";
import { sendJson, type Unwrapped, withQuery } from "../http/json-request.ts";
import { createTransport } from "../transport.ts";
import { readRestError } from "./errors.ts";
import { pathOf, REST, REST_DIALECTS, type Route, routeFor } from "./routes.ts";

type Fields = Readonly<Record<string, unknown>>;

export const restClient: BindingClient = {
  name: REST,
  versions: ["1.0", "0.3"],
  open(target) {
    const base = withoutTrailingSlash(target.url.pathname);
    const unwrap = (input: Buffer | string, status: number): Unwrapped => unwrapReply(input, status, target);
    return createTransport(target, (operation, request, call, inFlight) => {
      const fields = request as Fields;
      const method = methodFor(REST_DIALECTS[target.version], operation);
      const route = routeFor(method, fields.tenant);
      const path = base + pathOf(route, fields) + target.url.search;
      const send = (verb: string): Promise<unknown> => {
        const located =
          verb === "POST"
            ? { path, body: method.request.write(request, target) }
            : { path: withQuery(path, queryOf(route, fields)), body: undefined };
        return sendJson(target, { method, verb, unwrap, ...located }, call, inFlight);
      };
      const [verb, otherVerb] = route.verbs as [string, string?];
      return otherVerb ? withEitherVerb(send, verb, otherVerb) : send(verb);
    });
  },
};

/** A server that routes only POST takes a GET's action for part of the task id, and finds no such task. */
async function withEitherVerb(
  send: (verb: string) => Promise<unknown>,
  verb: string,
  otherVerb: string,
): Promise<unknown> {
  try {
    return await send(verb);
  } catch (first) {
    if (!hasReason(first, "METHOD_NOT_FOUND") && !(verb === "GET" && hasReason(first, "TASK_NOT_FOUND")))
      throw first;
    return send(otherVerb).catch((second: unknown) => {
      throw hasReason(second, "METHOD_NOT_FOUND", "INVALID_REQUEST") ? first : second;
    });
  }
}

function queryOf({ method, variables }: Route, request: Fields): string {
  return OPERATIONS[method.operation].request.fields
    .filter(({ name }) => request[name] !== undefined && request[name] !== "" && !variables.includes(name))
    .map(({ name }) => `${name}=${encodeURIComponent(String(request[name]))}`)
    .join("&");
}

function unwrapReply(input: Buffer | string, status: number, { limits, version }: Target): Unwrapped {
  // A deletion may be answered with no body.
  const result = input.length === 0 ? undefined : parseJson(input, limits);
  const error = readRestError(result, status, version);
  if (error) return { error };
  if (status >= 300) throw new A2AError("INVALID_REQUEST", "It is an error in no known form.");
  return { result };
}
