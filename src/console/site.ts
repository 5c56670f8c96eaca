// The console over HTTP: its files for anyone who can reach the port, and its API for whoever has the token.
import { readFile } from "node:fs/promises";
import type { IncomingMessage, ServerResponse } from "node:http";
import { collectBody } from "../bindings/http/request-body.ts";
import { parseJson } from "../protocol/codec/json-text.ts";
import { A2AError, disclose } from "../protocol/errors.ts";
import { REQUEST_LIMITS } from "../protocol/limits.ts";
import type { Logger } from "../protocol/logger.ts";
import { checkSettings } from "../protocol/settings/check.ts";
import { answerJson, type LocalPort, type LocalRoute } from "../server/listener/local-port.ts";
import type { Answers } from "./answers.ts";
import { type Api, createApi, type Scope } from "./api.ts";
import { Reply } from "./reply.ts";
import { REQUESTS, type Requests } from "./requests.ts";
import { Secrets } from "./secrets.ts";

/** The same folder from src and from dist. */
const BUNDLE = new URL("../../dist/console/app/", import.meta.url);

const FILES = new Map<string, readonly [name: string, mediaType: string]>([
  ["/", ["index.html", "text/html"]],
  ["/main.js", ["main.js", "text/javascript"]],
  ["/main.css", ["main.css", "text/css"]],
  ["/icon.svg", ["icon.svg", "image/svg+xml"]],
  ["/licenses.txt", ["licenses.txt", "text/plain"]],
]);

const HEADERS = new Map([
  [
    "content-security-policy",
    [
      "default-src 'none'",
      "script-src 'self'",
      "style-src 'self'",
      "connect-src 'self'",
      "img-src 'self' blob:",
      "base-uri 'none'",
      "form-action 'none'",
      "frame-ancestors 'none'",
      // No string can become markup, even by a mistake in the app.
      "require-trusted-types-for 'script'",
      "trusted-types 'none'",
    ].join("; "),
  ],
  ["cache-control", "no-store"],
  ["cross-origin-resource-policy", "same-origin"],
  ["referrer-policy", "same-origin"],
  ["x-content-type-options", "nosniff"],
]);

async function serveFile(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const [name, mediaType] = FILES.get(request.url?.split("?")[0] ?? "") ?? [];
  if (!name) return answerJson(response, 404, { error: "The paths here begin at /, the console." });
  const bytes = await readFile(new URL(name, BUNDLE));
  response.writeHead(200, { "content-type": `${mediaType}; charset=utf-8` }).end(bytes);
}

function endpointOf({ method, url = "" }: IncomingMessage): keyof Requests {
  const name = url.slice("/api/".length);
  if (method === "POST" && Object.hasOwn(REQUESTS, name)) return name as keyof Requests;
  throw new A2AError("METHOD_NOT_FOUND", "The console has no such request.");
}

async function perform<Name extends keyof Requests>(
  api: Api,
  name: Name,
  request: IncomingMessage,
  reply: Reply<Answers[Name]>,
): Promise<void> {
  const body = await collectBody(request, request.headers["content-length"], REQUEST_LIMITS.bytes);
  const json = parseJson(body, REQUEST_LIMITS);
  let asked: Requests[Name];
  try {
    asked = checkSettings(REQUESTS[name], json) as Requests[Name];
  } catch (error) {
    throw (error as A2AError).with({ reason: "INVALID_PARAMS" });
  }
  await api[name](asked, reply);
}

function apiRoute(api: Api, secrets: Secrets, logger: Logger): LocalRoute {
  return async (request, response) => {
    const reply = new Reply(response);
    try {
      if (!secrets.admits(request.headers.authorization)) {
        throw new A2AError("UNAUTHENTICATED", "The console needs the token that was printed at start.", {
          rule: "console.token",
          hint: "Each start prints a new address. Open the latest.",
        });
      }
      await perform(api, endpointOf(request), request, reply);
    } catch (error) {
      if (!reply.signal.aborted) reply.fail(error instanceof A2AError ? error : disclose(error, logger));
    }
    response.end();
  };
}

/** Serves the console on a port, and gives the address that opens it. A fragment never leaves the browser. */
export function mountConsole(port: Pick<LocalPort, "url" | "mount">, scope: Scope, logger: Logger): string {
  const secrets = new Secrets();
  const routes = { "/": serveFile, "/api": apiRoute(createApi(scope, secrets), secrets, logger) };
  for (const [path, route] of Object.entries(routes))
    port.mount(path, (request, response) => route(request, response.setHeaders(HEADERS)));
  return `${port.url}/#token=${secrets.token}`;
}
