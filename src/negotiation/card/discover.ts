import CachePolicy from "http-cache-semantics";
import { Egress, type EgressOptions } from "../../egress/egress.ts";
import { discard, type GetResponse, get, readBounded } from "../../egress/get.ts";
import { originOf } from "../../egress/guard.ts";
import { A2AError } from "../../protocol/errors.ts";
import { VERSION_PARAMETER } from "../../protocol/parameters.ts";
import { readBytes, USUAL_JSON_FAULTS } from "../../protocol/settings/text-file.ts";
import { isRecord } from "../../protocol/values.ts";
import { headersForCard } from "../credentials/authenticator.ts";
import type { Credentials } from "../credentials/settings.ts";
import { briefly, DOCUMENT_LIMITS, whyFailed } from "../documents.ts";
import { printable, quoted, refusalError } from "../refusal.ts";
import { type CardReading, invalidCard, parseCardText, readCard } from "./read.ts";
import { isElsewhere, namesPath, placesAgain, placesFor, type Source, sourceOf } from "./source.ts";

/** Reads the card at an address that is not HTTP's. It gives nothing for a scheme that it does not know. */
export type CardFetcher = (url: URL, egress: Egress, signal: AbortSignal) => Promise<Uint8Array> | undefined;

export interface DiscoveryOptions {
  readonly fetchCard?: CardFetcher | undefined;
  readonly egress?: EgressOptions | undefined;
  /** Sent to the origin typed, and only if it will not show its card without them. */
  readonly credentials?: Credentials | undefined;
}

export interface DiscoveredCard extends CardReading {
  /** As it was received, which is what a signature is checked against. */
  readonly json: unknown;
  /** The URL that answered, after redirects. Absent for a file or an object. */
  readonly url?: string | undefined;
  /** What the server that answered calls itself. */
  readonly software?: string | undefined;
}

export interface Retrieval {
  readonly discovered: DiscoveredCard;
  readonly freshForMs: number;
  /** What the next request builds on. */
  readonly cached?: { readonly place: URL; readonly policy: CachePolicy };
}

const FRESH_BY_DEFAULT_MS = 60_000;
/** A card that forbids caching would otherwise be fetched for every call. */
const FRESH_AT_LEAST_MS = 1000;
const FRESH_AT_MOST_MS = 86_400_000;

/** Without the version, an agent that serves both gives its 0.3 card. */
const REQUEST = { headers: { accept: "application/json", [VERSION_PARAMETER]: "1.0" } };

/** Finds and reads a card, given a host, a base URL, the card's own URL or a file. */
export async function discover(
  source: string | URL,
  options: DiscoveryOptions = {},
): Promise<DiscoveredCard> {
  return (await retrieve(sourceOf(source), options)).discovered;
}

export async function retrieve(
  source: Source,
  options: DiscoveryOptions,
  previous?: Retrieval,
): Promise<Retrieval> {
  const { url } = source;
  if (url === undefined) {
    const json = source.json ?? parseCardText(readBytes(source.file), USUAL_JSON_FAULTS);
    return { discovered: { ...readCard(json), json }, freshForMs: FRESH_BY_DEFAULT_MS };
  }
  const tls = options.credentials?.tls;
  const origins = [originOf(url), `https://${url.host}`];
  const wayOut = new Egress(options.egress).derive({ allow: { origins }, tls });
  try {
    return await briefly(wayOut, (egress, signal) =>
      search(url, { ...options, wayOut: egress, signal }, previous),
    );
  } catch (cause) {
    if (cause instanceof A2AError && cause.reason === "NEGOTIATION_FAILED") throw cause;
    throw unreachable(url, whyFailed(cause), "Check the address, and that the agent is running.", cause);
  }
}

interface Search extends DiscoveryOptions {
  readonly wayOut: Egress;
  readonly signal: AbortSignal;
}

async function search(typed: URL, context: Search, previous: Retrieval | undefined): Promise<Retrieval> {
  const fetched = await context.fetchCard?.(typed, context.wayOut, context.signal);
  if (fetched) {
    const json = parseCardText(fetched);
    return { discovered: { ...readCard(json), json, url: typed.href }, freshForMs: FRESH_BY_DEFAULT_MS };
  }
  const places = previous?.cached ? placesAgain(typed, previous.cached.place) : placesFor(typed);
  let problem: A2AError | undefined;
  for (const place of places) {
    const known = place.href === previous?.cached?.place.href ? previous.cached.policy : undefined;
    const headers = known?.revalidationHeaders(REQUEST) ?? REQUEST.headers;
    const response = await ask(place, headers as Record<string, string>, context);
    const { statusCode: status } = response;
    // Among several places the typed URL is only a guess. It may well be an endpoint, which answers anything.
    const isGuess = place === typed && places.length > 1;

    if (status === 200) {
      try {
        const json = await readCardJson(response, places.length > 1);
        const policy = new CachePolicy(REQUEST, { status, headers: response.headers }, { shared: false });
        const software = [response.headers.server ?? [], response.headers["x-powered-by"] ?? []]
          .flat()
          .join(" ");
        const discovered = { ...readCard(json), json, url: response.url.href, software };
        if (!previous && isElsewhere(place, typed) && !namesPath(discovered.card, typed))
          throw anotherAgents(typed, discovered.card.name);
        return retrieved(discovered, place, policy);
      } catch (error) {
        if (!(error instanceof A2AError)) throw error;
        if (!isGuess) problem ??= error.rule === "egress.size" ? invalidCard(error.message) : error;
        continue;
      }
    }
    discard(response.body);
    if (status === 304 && known && previous) {
      return retrieved(
        previous.discovered,
        place,
        known.revalidatedPolicy(REQUEST, { status, headers: response.headers }).policy,
      );
    }
    const answer = `${printable(place.pathname)} answered HTTP ${status}.`;
    if (status === 401 || status === 403) {
      problem ??= unreachable(
        typed,
        answer,
        "Give credentials that may read the card: bearer, basic, headers or tls.",
      );
    } else if (!isGuess && (status >= 500 || status === 429)) {
      // Looking further could find the card of another agent on the same host.
      throw problem ?? unreachable(typed, answer, "Try again later.");
    }
  }
  const tried = printable(places.map(({ pathname }) => pathname).join(", "));
  throw (
    problem ??
    unreachable(typed, `There is none at ${tried}.`, "Give the agent's base URL or the URL of its card.")
  );
}

async function ask(place: URL, headers: Record<string, string>, context: Search): Promise<GetResponse> {
  const { wayOut, signal } = context;
  const response = await get(wayOut, place, { headers, signal });
  if (response.statusCode !== 401 && response.statusCode !== 403) return response;
  const credentials = await headersForCard(context.credentials ?? {});
  if (Object.keys(credentials).length === 0) return response;
  discard(response.body);
  return get(wayOut, place, { headers, credentials, signal });
}

/** Many sites answer every path with 200, so while searching it takes more than JSON to be a card. */
async function readCardJson({ body }: GetResponse, isSearching: boolean): Promise<unknown> {
  const json = parseCardText(await readBounded(body, DOCUMENT_LIMITS.bytes));
  const signs = ["supportedInterfaces", "supported_interfaces", "url", "skills", "capabilities"];
  if (!isSearching || (isRecord(json) && signs.some((member) => member in json))) return json;
  throw invalidCard("The JSON that was served is not a card.");
}

function retrieved(discovered: DiscoveredCard, place: URL, policy: CachePolicy): Retrieval {
  const { expires, "cache-control": directives = "" } = policy.toObject().resh;
  // The library's guess from Last-Modified alone can run to days.
  const isStated = expires !== undefined || /max-age|no-cache|no-store/i.test(String(directives));
  const freshForMs = isStated ? (policy.maxAge() - policy.age()) * 1000 : FRESH_BY_DEFAULT_MS;
  const bounded = Math.min(Math.max(freshForMs || 0, FRESH_AT_LEAST_MS), FRESH_AT_MOST_MS);
  return { discovered, freshForMs: bounded, cached: { place, policy } };
}

function anotherAgents(typed: URL, name: string): A2AError {
  return unreachable(
    typed,
    `There is none below ${printable(typed.pathname)}, and the one at the origin, of ${quoted(name)}, does not name that path.`,
    `Check the path, or give ${originOf(typed)} if you mean that agent.`,
  );
}

function unreachable(typed: URL, why: string, hint: string, cause?: unknown): A2AError {
  const message = `The Agent Card cannot be fetched from ${originOf(typed)}. ${why}`;
  return refusalError({ code: "card.unreachable", message, hint }, cause);
}
