import type { Target } from "../binding.ts";
import { AUTHENTICATE } from "./protocol.ts";

/** A server cannot make the client ask its issuer for tokens more often than this. */
const SHORTEST_PAUSE_MS = 250;

/**
 * Answers a server's warning with a fresh token, so that the connection's streams go on. If that fails in
 * any way, the connection ends when the old token does, and its streams resume on another.
 */
export class TokenRenewal {
  private readonly renewToken: Target["renewToken"];
  private authorization: string | undefined;
  private notBefore = 0;
  private count = 0;

  constructor({ renewToken }: Target, authorization: string | undefined) {
    this.renewToken = renewToken;
    this.authorization = authorization;
  }

  /** Never rejects. */
  async renew(send: (text: string) => void): Promise<void> {
    if (!this.authorization || Date.now() < this.notBefore) return;
    this.notBefore = Number.POSITIVE_INFINITY;
    const renewed = await this.renewToken?.(this.authorization).catch(() => undefined);
    this.notBefore = Date.now() + SHORTEST_PAUSE_MS;
    if (!renewed) return;
    const { scheme, authorization } = renewed;
    this.authorization = authorization;
    const params = { credentials: { [scheme]: authorization.slice(authorization.indexOf(" ") + 1) } };
    send(JSON.stringify({ jsonrpc: "2.0", id: `token-${++this.count}`, method: AUTHENTICATE, params }));
  }
}
