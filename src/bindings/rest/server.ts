import { parseJson } from "../../protocol/codec/json-text.ts";
import type { Schema } from "../../protocol/codec/schema.ts";
import { duplicateKey } from "../../protocol/codec/violation.ts";
import { A2AError, invalidParams } from "../../protocol/errors.ts";
import { OPERATIONS } from "../../protocol/operations.ts";
import { VERSION_PARAMETER } from "../../protocol/parameters.ts";
import { isRecord } from "../../protocol/values.ts";
import type { BindingServer, Endpoint } from "../binding.ts";
import type { JsonCodec } from "../dialect.ts";
import { below } from "../http/address.ts";
import type { HttpExchange, ResponseHeaders } from "../http/exchange.ts";
import { JSON_TYPE, JsonCall } from "../http/json-call.ts";
import { inboundParameters } from "../http/parameters.ts";
import type { ParsedRequest } from "../http/served-call.ts";
import { inPartTerms } from "../legacy/conventions.ts";
import { httpStatusOf, respondWithError, writeRestError } from "./errors.ts";
import { matchRoute, REST, type Route } from "./routes.ts";

const PATH = "/rest";
const A2A_TYPE = "application/a2a+json";

type Fields = Record<string, unknown>;

class RestCall extends JsonCall {
  readonly binding = REST;
  private readonly route: Route;
  private readonly values: readonly string[];

  constructor(exchange: HttpExchange, endpoint: Endpoint, route: Route, values: readonly string[]) {
    super(exchange, endpoint);
    this.route = route;
    this.values = values;
    this.version = route.method.version;
  }

  /** Not every client reads A2A's own media type, so it goes only to those that mention it. */
  protected override get contentType(): string {
    const { accept, "content-type": sent } = this.exchange.headers;
    return accept?.includes(A2A_TYPE) || sent?.includes(A2A_TYPE) ? A2A_TYPE : JSON_TYPE;
  }

  /** A shared cache does not know that an API key makes a reply private. */
  protected override withReplyParameters(headers: ResponseHeaders): ResponseHeaders {
    if (this.exchange.method === "GET") headers["cache-control"] ??= "no-store";
    return super.withReplyParameters(headers);
  }

  protected parseJson(body: Buffer): ParsedRequest<JsonCodec> {
    const { method } = this.route;
    return { method, decode: () => method.request.read(this.gather(body), this) };
  }

  protected resultBody(json: string): string {
    return json;
  }

  protected errorBody(error: A2AError): string {
    return writeRestError(error, this.version);
  }

  protected errorStatus(error: A2AError): number {
    return httpStatusOf(error);
  }

  /** Puts the request together from its body, query and path. */
  private gather(body: Buffer): unknown {
    const { method, variables } = this.route;
    const json = body.length === 0 ? {} : this.readBody(body);
    if (!isRecord(json)) return json;
    const schema = OPERATIONS[method.operation].request;
    if (this.exchange.query !== "") addQuery(json, schema, this.exchange.query);
    variables.forEach((name, index) => {
      setField(json, schema, name, decodeSegment(name, this.values[index] as string));
    });
    return json;
  }

  private readBody(body: Buffer): unknown {
    try {
      return parseJson(body, this.limits);
    } catch (error) {
      throw this.version === "0.3" ? inPartTerms(error) : error;
    }
  }
}

function addQuery(json: Fields, schema: Schema, query: string): void {
  const seen = new Set<string>();
  for (const [key, text] of new URLSearchParams(query)) {
    const field = schema.byName.get(key);
    if (field === undefined || text === "") continue;
    if (seen.size === seen.add(field.name).size) throw duplicateKey(field.name).toError();
    let value: unknown = text;
    if (field.kind === "bool" && /^(?:true|false)$/i.test(text)) value = text.toLowerCase() === "true";
    else if (field.kind === "enum" && /^\d+$/.test(text)) value = Number(text);
    // An offset's plus sign is often left unescaped, and so arrives as a space.
    else if (field.kind === "timestamp") value = text.replace(" ", "+");
    setField(json, schema, field.name, value);
  }
}

/** Two places may name a field, but never with different values: a proxy may have checked the other one. */
function setField(json: Fields, schema: Schema, name: string, value: unknown): void {
  for (const key in json) {
    if (schema.byName.get(key)?.name !== name) continue;
    if (json[key] && json[key] !== value)
      throw invalidParams(name, "is given twice, with different values.", { rule: "request.duplicate_key" });
    delete json[key];
  }
  json[name] = value;
}

function decodeSegment(name: string, segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw invalidParams(name, "is not percent-encoded UTF-8.", { rule: "request.encoding" });
  }
}

export const restServer: BindingServer = {
  name: REST,
  versions: ["1.0", "0.3"],
  address: (base) => below(base, PATH),
  serve(exchange, endpoint) {
    const { method, path } = exchange;
    if (path !== PATH && !path.startsWith(`${PATH}/`)) return false;
    const match = matchRoute(method, path.slice(PATH.length), inboundParameters(exchange)[VERSION_PARAMETER]);
    if (match.route) {
      new RestCall(exchange, endpoint, match.route, match.values).answer();
    } else if (match.allowed.length > 0) {
      const allow = match.allowed.join(", ");
      respondWithError(exchange, new A2AError("METHOD_NOT_FOUND", `This path takes only ${allow}.`), {
        allow,
      });
    } else {
      respondWithError(exchange, new A2AError("METHOD_NOT_FOUND", "No operation has this path."));
    }
    return true;
  },
};
