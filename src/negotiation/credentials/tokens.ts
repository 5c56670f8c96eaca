// Access tokens by the client credentials grant (RFC 6749, 4.4).
import type { Egress } from "../../egress/egress.ts";
import { discard } from "../../egress/get.ts";
import { A2AError } from "../../protocol/errors.ts";
import type { MaybePromise } from "../../protocol/values.ts";
import type { ChosenScheme } from "../contract.ts";
import { briefly, getObject, readObject, whyFailed } from "../documents.ts";
import { type Credentials, HEADER_VALUE } from "./settings.ts";

type Client = NonNullable<Credentials["oauth2"]>;
type Issuer = NonNullable<ChosenScheme["issuer"]>;

interface Token {
  readonly value: string;
  /** From then on it is still used, while its successor is fetched. */
  readonly renewAt: number;
  readonly expiresAt: number;
}

const LIFETIME_BY_DEFAULT_S = 300;
const PAUSE_AFTER_FAILURE_MS = 2000;

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** Keeps one token fresh. However many calls wait for it, one request is made. */
export class TokenSource {
  private readonly client: Client;
  private readonly issuer: Issuer;
  private readonly scopes: readonly string[];
  private readonly egress: Egress;
  private token: Token | undefined;
  /** Outlives a failure for a moment, so that a provider in trouble is not asked on every call. */
  private request: { readonly result: Promise<string>; until: number } | undefined;

  constructor(client: Client, issuer: Issuer, scopes: readonly string[], egress: Egress) {
    this.client = client;
    this.issuer = issuer;
    this.scopes = scopes;
    this.egress = egress;
  }

  get(): MaybePromise<string> {
    const { token } = this;
    const now = Date.now();
    if (token && now < token.renewAt) return token.value;
    const renewal = this.request && now < this.request.until ? this.request.result : this.renew();
    return token && now < token.expiresAt ? token.value : renewal;
  }

  /** Forgets a token that the agent refused, unless a newer one has already replaced it. */
  drop(authorization: string | undefined): void {
    if (authorization === `Bearer ${this.token?.value}`) this.token = undefined;
  }

  private renew(): Promise<string> {
    const result = this.fetch().then(
      (token) => {
        this.token = token;
        this.request = undefined;
        return token.value;
      },
      (cause) => {
        request.until = Date.now() + PAUSE_AFTER_FAILURE_MS;
        throw cause instanceof A2AError && cause.rule === "credentials.token"
          ? cause
          : failure("UNAVAILABLE", whyFailed(cause), cause);
      },
    );
    // Nobody waits for a renewal ahead of time.
    result.catch(() => {});
    const request = { result, until: Number.POSITIVE_INFINITY };
    this.request = request;
    return result;
  }

  private fetch(): Promise<Token> {
    return briefly(this.egress.derive({ allow: this.issuer.allow }), async (egress, signal) => {
      const { url, discovery } = this.issuer;
      const named = discovery ? (await getObject(egress, url, signal)).token_endpoint : url;
      if (typeof named !== "string")
        throw failure("UNAVAILABLE", "The discovery document names no token endpoint.");
      const endpoint = egress.guard.checkUrl(named);
      const askedAt = Date.now();
      // Every provider must take the secret in a header, yet some take it only in the form.
      let answer = await this.post(egress, endpoint, "header", signal);
      if (answer.isRefused) answer = await this.post(egress, endpoint, "form", signal);
      if (answer.isRefused) {
        const code = /^\w{1,64}$/.exec(String(answer.json.error ?? ""))?.[0];
        throw failure("UNAUTHENTICATED", `The provider refused the client${code ? ` (${code})` : ""}.`);
      }
      return tokenIn(answer.json, askedAt);
    });
  }

  private async post(
    egress: Egress,
    endpoint: URL,
    secretIn: "header" | "form",
    signal: AbortSignal,
  ): Promise<{ isRefused: boolean; json: Record<string, unknown> }> {
    const { clientId, clientSecret, audience } = this.client;
    const form = new URLSearchParams({
      grant_type: "client_credentials",
      ...(this.scopes.length > 0 && { scope: this.scopes.join(" ") }),
      ...(audience && { audience }),
      ...(secretIn === "form" && { client_id: clientId, client_secret: clientSecret }),
    });
    const authorization = basicAuthorization(encodeURIComponent(clientId), encodeURIComponent(clientSecret));
    const response = await egress.dispatcher.request({
      method: "POST",
      origin: endpoint.origin,
      path: endpoint.pathname + endpoint.search,
      headers: {
        accept: "application/json",
        "content-type": "application/x-www-form-urlencoded",
        ...(secretIn === "header" && { authorization }),
      },
      body: form.toString(),
      signal,
    });
    const { statusCode } = response;
    if (statusCode === 200) return { isRefused: false, json: await readObject(response) };
    if ([400, 401, 403].includes(statusCode))
      return { isRefused: true, json: await readObject(response).catch(() => ({})) };
    discard(response.body);
    throw failure("UNAVAILABLE", `The provider answered HTTP ${statusCode}.`);
  }
}

function tokenIn(
  { access_token: value, expires_in: stated }: Record<string, unknown>,
  askedAt: number,
): Token {
  if (typeof value !== "string" || !HEADER_VALUE.test(value))
    throw failure("UNAVAILABLE", "The provider's answer holds none.");
  const lifetimeMs = (Number(stated) > 0 ? Number(stated) : LIFETIME_BY_DEFAULT_S) * 1000;
  // The last stretch is left for the call to travel in.
  return { value, renewAt: askedAt + lifetimeMs * 0.75, expiresAt: askedAt + lifetimeMs * 0.95 };
}

function failure(reason: "UNAUTHENTICATED" | "UNAVAILABLE", why: string, cause?: unknown): A2AError {
  return new A2AError(reason, `No access token could be had. ${why}`, {
    rule: "credentials.token",
    hint: "Check credentials.oauth2 and the token endpoint.",
    unsent: true,
    cause,
  });
}
