// The verbs and paths of HTTP+JSON (specification 11.3), which both halves follow.
import { invalidParams } from "../../protocol/errors.ts";
import type { Operation } from "../../protocol/operations.ts";
import type { ProtocolVersion } from "../../protocol/parameters.ts";
import { CURRENT_JSON, type Dialect, type JsonCodec, type Method } from "../dialect.ts";
import { LEGACY_REST } from "../legacy/protobuf-dialects.ts";

export const REST = "HTTP+JSON";

export const REST_DIALECTS: Readonly<Record<ProtocolVersion, Dialect<JsonCodec>>> = {
  "1.0": CURRENT_JSON,
  "0.3": LEGACY_REST,
};

const CONFIGS = "/tasks/{taskId}/pushNotificationConfigs";

/** In the order of matching: an action comes before the plain task, whose id would swallow it. */
const TEMPLATES: Readonly<Record<Operation, readonly [verbs: readonly string[], path: string]>> = {
  sendMessage: [["POST"], "/message:send"],
  sendStreamingMessage: [["POST"], "/message:stream"],
  cancelTask: [["POST"], "/tasks/{id}:cancel"],
  // The specification's text says POST and its schema says GET.
  subscribeToTask: [["POST", "GET"], "/tasks/{id}:subscribe"],
  getTask: [["GET"], "/tasks/{id}"],
  listTasks: [["GET"], "/tasks"],
  createTaskPushNotificationConfig: [["POST"], CONFIGS],
  listTaskPushNotificationConfigs: [["GET"], CONFIGS],
  getTaskPushNotificationConfig: [["GET"], `${CONFIGS}/{id}`],
  deleteTaskPushNotificationConfig: [["DELETE"], `${CONFIGS}/{id}`],
  getExtendedAgentCard: [["GET"], "/extendedAgentCard"],
};

const LEGACY_TEMPLATES: typeof TEMPLATES = {
  ...TEMPLATES,
  subscribeToTask: [["GET", "POST"], "/tasks/{id}:subscribe"],
  getExtendedAgentCard: [["GET"], "/card"],
};

const VARIABLE = /\{(\w+)\}/g;

export interface Route {
  readonly method: Method<JsonCodec>;
  /** A client tries them in this order. */
  readonly verbs: readonly string[];
  readonly template: string;
  /** The request's fields that the path holds, in the order of the pattern's groups. */
  readonly variables: readonly string[];
  readonly pattern: RegExp;
}

function routesOf(
  version: ProtocolVersion,
  templates: typeof TEMPLATES,
  prefix: string,
): Map<Operation, Route> {
  const routes = new Map<Operation, Route>();
  for (const [operation, [verbs, path]] of Object.entries(templates)) {
    const method = REST_DIALECTS[version].get(operation as Operation);
    if (method === undefined) continue;
    const template = prefix + path;
    const variables = [...template.matchAll(VARIABLE)].map(([, name]) => name as string);
    const pattern = new RegExp(`^${template.replace(VARIABLE, "([^/]+)")}/?$`);
    routes.set(method.operation, { method, verbs, template, variables, pattern });
  }
  return routes;
}

const PLAIN = routesOf("1.0", TEMPLATES, "");
const TENANTED = routesOf("1.0", TEMPLATES, "/{tenant}");
const LEGACY = routesOf("0.3", LEGACY_TEMPLATES, "/v1");

// A path below /v1 is 0.3's, unless the caller says that it speaks 1.0: then "v1" is a tenant.
const CURRENT_FIRST = [PLAIN, TENANTED, LEGACY];
const LEGACY_FIRST = [PLAIN, LEGACY, TENANTED];

export type Match =
  | { readonly route: Route; readonly values: readonly string[] }
  | { readonly route?: undefined; readonly allowed: readonly string[] };

/** Without a route, `allowed` lists the verbs that the path does take. */
export function matchRoute(verb: string, path: string, claimedVersion: string | undefined): Match {
  const allowed: string[] = [];
  for (const routes of claimedVersion?.startsWith("1") ? CURRENT_FIRST : LEGACY_FIRST) {
    let matched: string | undefined;
    for (const route of routes.values()) {
      const match = (matched ?? route.template) === route.template && route.pattern.exec(path);
      if (!match) continue;
      if (route.verbs.includes(verb)) return { route, values: match.slice(1) };
      matched = route.template;
      allowed.push(...route.verbs);
    }
  }
  return { allowed };
}

export function routeFor({ operation, version }: Method, tenant: unknown): Route {
  return (version === "0.3" ? LEGACY : tenant ? TENANTED : PLAIN).get(operation) as Route;
}

export function pathOf({ template, variables }: Route, request: Readonly<Record<string, unknown>>): string {
  if (variables.length === 0) return template;
  return template.replace(VARIABLE, (_, name: string) => {
    const value = request[name];
    if (typeof value !== "string" || value === "")
      throw invalidParams(name, "is required.", { rule: "request.required" });
    // Proxies resolve these two even when they are escaped, which would address another resource.
    if (value === "." || value === "..") throw invalidParams(name, "cannot be written in a URL path.");
    return encodeURIComponent(value);
  });
}
