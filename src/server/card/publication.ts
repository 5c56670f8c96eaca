import { hash } from "node:crypto";
import type { HttpExchange } from "../../bindings/http/exchange.ts";
import { toHybridCard } from "../../bindings/legacy/card.ts";
import { type SigningKey, signCard } from "../../negotiation/card/signature.ts";
import { toJson } from "../../protocol/codec/json-writer.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentCard, AgentInterface } from "../../protocol/model.ts";
import { majorMinor, VERSION_PARAMETER } from "../../protocol/parameters.ts";
import { RecentMap } from "../../store/memory/recent-map.ts";

const MAX_AGE_S = 300;
/** Callers choose the address they ask at, so only this many are remembered. */
const EDITIONS_KEPT = 16;

interface Edition {
  readonly body: string;
  readonly etag: string;
}

/** A card as callers get it: with its interfaces, signed, and fit for caching. */
export class Publication {
  private readonly card: AgentCard;
  private readonly interfacesAt: (baseUrl: string) => AgentInterface[];
  private readonly signingKey: SigningKey | undefined;
  private readonly lastModified = new Date().toUTCString();
  private readonly editions = new RecentMap<string, Promise<Edition>>(EDITIONS_KEPT, () => 1);

  constructor(card: AgentCard, interfacesAt: (baseUrl: string) => AgentInterface[], signingKey?: SigningKey) {
    this.card = card;
    this.interfacesAt = interfacesAt;
    this.signingKey = signingKey;
  }

  async at(baseUrl: string, card = this.card): Promise<AgentCard> {
    const whole = { ...card, supportedInterfaces: this.interfacesAt(baseUrl) };
    return this.signingKey ? signCard(whole, this.signingKey) : whole;
  }

  async serve(exchange: HttpExchange, baseUrl: string): Promise<void> {
    const { headers } = exchange;
    const isForAnyVersion = majorMinor(headers[VERSION_PARAMETER] ?? "") !== "1.0";
    const key = `${isForAnyVersion} ${baseUrl}`;
    let edition = this.editions.get(key);
    if (!edition) {
      edition = this.print(baseUrl, isForAnyVersion);
      this.editions.set(key, edition);
    }
    const { body, etag } = await edition;
    const caching = {
      "cache-control": `public, max-age=${MAX_AGE_S}`,
      etag,
      "last-modified": this.lastModified,
      vary: `origin, ${VERSION_PARAMETER}`,
    };
    // A proxy that compresses makes the tag weak, so it is looked for inside the header.
    const isFresh =
      headers["if-none-match"]?.includes(etag) ?? headers["if-modified-since"] === this.lastModified;
    if (isFresh) exchange.respond(304, caching);
    else exchange.respond(200, { ...caching, "content-type": "application/json" }, body);
  }

  private async print(baseUrl: string, isForAnyVersion: boolean): Promise<Edition> {
    const card = await this.at(baseUrl);
    const body = JSON.stringify(isForAnyVersion ? toHybridCard(card) : toJson(schemas.AgentCard, card));
    return { body, etag: `"${hash("sha256", body, "base64url")}"` };
  }
}
