import type { Egress } from "../../egress/egress.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { ServiceParameters } from "../../protocol/operations.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import { notGivenFor } from "../axes/security.ts";
import type { ChosenScheme, HeldCredentials, Route } from "../contract.ts";
import { refusalError } from "../refusal.ts";
import type { Trust } from "../trust.ts";
import { type Credentials, HEADER_VALUE } from "./settings.ts";
import { basicAuthorization, TokenSource } from "./tokens.ts";

/** What one route's calls carry. */
interface Plan {
  readonly fixed: ServiceParameters;
  readonly token?: (() => MaybePromise<string>) | undefined;
  readonly source?: TokenSource | undefined;
  latest?: { readonly token: string; readonly parameters: ServiceParameters };
}

const MOST_TOKEN_SOURCES = 64;

export function heldIn({
  apiKey,
  bearer,
  basic,
  oauth2,
  tls,
  headers = {},
  origins,
}: Credentials): HeldCredentials {
  const names = Object.keys(headers).map((name) => name.toLowerCase());
  return {
    apiKey: typeof apiKey === "string" ? true : apiKey && Object.keys(apiKey),
    bearer: bearer !== undefined,
    basic: basic !== undefined,
    oauth2: oauth2 && { tokenUrl: oauth2.tokenUrl },
    tls: tls !== undefined,
    headers: names.length > 0 ? names : undefined,
    origins,
  };
}

/** The credentials that can be presented before a card has said how. */
export async function headersForCard({
  bearer,
  basic,
  headers,
}: Credentials): Promise<Record<string, string>> {
  const sent = inLowerCase(headers);
  if (bearer) sent.authorization = bearerAuthorization(typeof bearer === "string" ? bearer : await bearer());
  else if (basic) sent.authorization = basicAuthorization(basic.username, basic.password);
  return sent;
}

/** Turns credentials into the service parameters that a route's security asks for. */
export class Authenticator {
  private readonly credentials: Credentials;
  private readonly trust: Trust;
  private readonly egress: Egress;
  private readonly plans = new WeakMap<Route, Plan>();
  private readonly sources = new Map<string, TokenSource>();

  constructor(credentials: Credentials, trust: Trust, egress: Egress) {
    this.credentials = credentials;
    this.trust = trust;
    this.egress = egress;
  }

  parameters(route: Route): MaybePromise<ServiceParameters> {
    const plan = this.planFor(route);
    if (plan.token === undefined) return plan.fixed;
    const token = plan.token();
    return token instanceof Promise ? token.then((value) => withToken(plan, value)) : withToken(plan, token);
  }

  invalidate(route: Route, sent: ServiceParameters): boolean {
    const { source, token } = this.planFor(route);
    source?.drop(sent.authorization);
    return token !== undefined;
  }

  egressFor(route: Route): Egress {
    return this.egress.derive({
      allow: route.allow,
      tls: this.maySendTo(route) ? this.credentials.tls : undefined,
    });
  }

  /** Stored terms may be older than these credentials, so their word on the origin is not enough. */
  private maySendTo({ url, interface: { protocolBinding }, security }: Route): boolean {
    if (!security.sendsCredentials) return false;
    const target = new URL(url);
    if (this.trust.mayReceiveCredentials(target, this.credentials.origins, protocolBinding)) return true;
    throw refusalError(notGivenFor(target));
  }

  private planFor(route: Route): Plan {
    let plan = this.plans.get(route);
    if (plan === undefined) {
      plan = this.maySendTo(route) ? this.plan(route.security.schemes) : { fixed: {} };
      this.plans.set(route, plan);
    }
    return plan;
  }

  private plan(schemes: readonly ChosenScheme[]): Plan {
    const { apiKey, bearer, basic, headers } = this.credentials;
    const fixed = inLowerCase(headers);
    let token: Plan["token"];
    let source: TokenSource | undefined;
    for (const scheme of schemes) {
      const { using, name, parameter = "", cookie } = scheme;
      const key = typeof apiKey === "string" ? apiKey : apiKey?.[name];
      if (using === "apiKey" && key) {
        fixed[parameter] = cookie ? [fixed.cookie ?? [], `${cookie}=${key}`].flat().join("; ") : key;
      } else if (using === "basic" && basic)
        fixed.authorization = basicAuthorization(basic.username, basic.password);
      else if (using === "bearer" && typeof bearer === "string")
        fixed.authorization = bearerAuthorization(bearer);
      else if (using === "bearer" && typeof bearer === "function") token = bearer;
      else if (using === "oauth2") {
        source = this.sourceFor(scheme);
        token = source?.get.bind(source);
      }
    }
    return { fixed: Object.freeze(fixed), token, source };
  }

  private sourceFor({ issuer, scopes: asked = [] }: ChosenScheme): TokenSource | undefined {
    const { oauth2, origins, tls } = this.credentials;
    if (!oauth2 || !issuer) return undefined;
    const endpoint = new URL(issuer.url);
    if (issuer.url !== oauth2.tokenUrl && !this.trust.mayReceiveCredentials(endpoint, origins)) {
      throw refusalError(notGivenFor(endpoint));
    }
    const { scopes = asked } = oauth2;
    const key = JSON.stringify([issuer.url, scopes]);
    const source =
      this.sources.get(key) ?? new TokenSource(oauth2, issuer, scopes, this.egress.derive({ tls }));
    if (this.sources.size === MOST_TOKEN_SOURCES) this.sources.clear();
    this.sources.set(key, source);
    return source;
  }
}

function withToken(plan: Plan, token: string): ServiceParameters {
  if (plan.latest === undefined || plan.latest.token !== token) {
    plan.latest = {
      token,
      parameters: Object.freeze({ ...plan.fixed, authorization: bearerAuthorization(token) }),
    };
  }
  return plan.latest.parameters;
}

/** A token is often pasted with its scheme in front. */
function bearerAuthorization(token: string): string {
  if (typeof token === "string" && HEADER_VALUE.test(token.trim()))
    return `Bearer ${token.trim().replace(/^bearer +/i, "")}`;
  throw new A2AError("INVALID_CONFIGURATION", "credentials.bearer must give one line of ASCII text.", {
    unsent: true,
  });
}

function inLowerCase(headers: Record<string, string> = {}): Record<string, string> {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
}
