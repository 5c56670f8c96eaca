import type { ServerResponse } from "node:http";
import type { ServerOptions } from "node:https";
import { onTestFinished, vi } from "vitest";
import { readCard } from "../../src/negotiation/card/read.ts";
import type { Abilities, Needs } from "../../src/negotiation/contract.ts";
import { negotiate } from "../../src/negotiation/negotiate.ts";
import { Negotiator, type NegotiatorOptions } from "../../src/negotiation/negotiator.ts";
import { type Policy, policySchema } from "../../src/negotiation/policy.ts";
import { listen } from "../egress/closed-network.ts";

export const BINDINGS = ["JSONRPC", "HTTP+JSON", "GRPC"];
export const ABLE: Abilities = { bindings: BINDINGS.map((name) => ({ name, versions: ["1.0", "0.3"] })) };
export const AGENT = "https://agent.example";
export const WELL_KNOWN = "/.well-known/agent-card.json";

export function at(url: string, protocolBinding = "JSONRPC", protocolVersion = "1.0", tenant?: string) {
  return { url, protocolBinding, protocolVersion, ...(tenant && { tenant }) };
}

export function cardWith(members: object = {}) {
  return {
    name: "Agent",
    description: "Does things",
    version: "1.0.0",
    supportedInterfaces: [at(`${AGENT}/rpc`)],
    capabilities: { streaming: true },
    defaultInputModes: ["text/plain"],
    defaultOutputModes: ["text/plain"],
    skills: [{ id: "do", name: "Do", description: "Does it", tags: ["any"] }],
    ...members,
  };
}

export const SCHEMES = {
  key: { apiKeySecurityScheme: { location: "header", name: "X-Key" } },
  query: { apiKeySecurityScheme: { location: "query", name: "apiKey" } },
  cookie: { apiKeySecurityScheme: { location: "cookie", name: "session" } },
  basic: { httpAuthSecurityScheme: { scheme: "Basic" } },
  bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } },
  mtls: { mtlsSecurityScheme: {} },
};

/** Card members that require one of the alternatives. `"key+bearer"` needs both, and `""` nothing. */
export function requiring(...alternatives: string[]) {
  const securityRequirements = alternatives.map((names) => ({
    schemes: Object.fromEntries(names.split("+").flatMap((name) => (name ? [[name, {}]] : []))),
  }));
  return { securitySchemes: SCHEMES, securityRequirements };
}

export interface Setting {
  typed?: string;
  abilities?: Partial<Abilities>;
  policy?: Policy;
  needs?: Needs;
}

export function weigh(members: object, setting: Setting = {}) {
  const { typed, abilities, policy = {}, needs } = { typed: AGENT, ...setting };
  const { card } = readCard(cardWith(members));
  return negotiate({ card, typed }, { ...ABLE, ...abilities }, policySchema.parse(policy), needs);
}

type Page = object | ((response: ServerResponse) => void);

/** A site whose pages a test can change. A plain object is served as JSON. */
export async function site(pages: Record<string, Page> = {}, tls?: ServerOptions) {
  const server = await listen((request, response) => {
    const page = pages[request.url ?? ""];
    if (typeof page === "function") page(response);
    else if (page) response.end(JSON.stringify(page));
    else response.writeHead(404).end();
  }, tls);
  return { ...server, pages, paths: () => server.requests.map(({ url }) => url) };
}

export function negotiatorFor(source: string | object, options: Partial<NegotiatorOptions> = {}) {
  const negotiator = new Negotiator({ source, abilities: ABLE, ...options });
  onTestFinished(() => negotiator.close());
  return negotiator;
}

/** Stops the calendar, and leaves timers and sockets running. Returns a function that moves it on. */
export function stopClock() {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  return (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);
}
