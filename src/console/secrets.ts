import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";

function isSame(one: string, other: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(one), digest(other));
}

/** One console's secrets. They last as long as the process, and are never stored or logged. */
export class Secrets {
  readonly token = randomBytes(24).toString("base64url");
  private readonly ticketKey = randomBytes(32);

  admits(authorization = ""): boolean {
    return isSame(authorization, `Bearer ${this.token}`);
  }

  /** Proves that this agent gave this link. The browser cannot make one, so it cannot choose an address. */
  ticketFor(agent: string, url: string): string {
    return createHmac("sha256", this.ticketKey)
      .update(JSON.stringify([agent, url]))
      .digest("base64url");
  }

  honours(agent: string, url: string, ticket: string): boolean {
    return isSame(ticket, this.ticketFor(agent, url));
  }
}
