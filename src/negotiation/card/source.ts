// What a user may mean by "the agent": a host, a base URL, the URL of a card, or a file.
import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { A2AError } from "../../protocol/errors.ts";
import type { AgentCard } from "../../protocol/model.ts";
import type { OneOf } from "../../protocol/values.ts";
import { parseAddress } from "../addresses.ts";
import { isLocal } from "../trust.ts";

export type Source = OneOf<{ url: URL; file: string; json: object }>;

const CARD_NAMES = ["agent-card.json", "agent.json"];
const HOST_FIRST = /^([\w-]+(\.[\w-]+)+\.?|localhost|\[[\da-f:.]+\]|[\w-]+(?=:\d|$))(:\d+)?(\/|$)/i;

export function sourceOf(given: string | URL | object): Source {
  if (typeof given !== "string" && !(given instanceof URL)) return { json: structuredClone(given) };
  const text = String(given).trim();
  if (/^file:\/\//i.test(text)) return { file: fileURLToPath(text) };
  const hasScheme = text.includes("://");
  if (!hasScheme && text !== "" && isPath(text)) return { file: resolve(text) };

  const bare = hasScheme ? null : URL.parse(`http://${text}`);
  const url = URL.parse(hasScheme ? text : `${bare && isLocal(bare) ? "http" : "https"}://${text}`);
  if (url && /^(http|mqtt)s?:$/.test(url.protocol) && !url.username && !url.password) return { url };
  // The text is not repeated, since it may hold a password.
  throw new A2AError(
    "INVALID_CONFIGURATION",
    "The agent's address is not a host, an http(s) or mqtt(s) URL, or a file.",
    {
      rule: "card.source",
      hint: "Write it like https://agent.example.com, and give any password under credentials.",
    },
  );
}

function isPath(text: string): boolean {
  if (/^[^/]+@/.test(text)) return false;
  return (
    !HOST_FIRST.test(text) || /^[^/]*\.json$/i.test(text) || (existsSync(text) && statSync(text).isFile())
  );
}

function cardsBelow(folder: URL): URL[] {
  return CARD_NAMES.map((name) => new URL(name, folder));
}

/** Where the card may be, likeliest first. */
export function placesFor(url: URL): URL[] {
  if (/\.json$/i.test(url.pathname)) return [url];
  const belowPath = cardsBelow(new URL(`${url.origin}${url.pathname.replace(/\/*$/, "")}/.well-known/`));
  const isOrigin = url.pathname === "/";
  const atOrigin = isOrigin ? [] : cardsBelow(new URL("/.well-known/", url));
  if (url.search !== "") return [url, ...belowPath, ...atOrigin];
  return isOrigin ? belowPath : [...belowPath, url, ...atOrigin];
}

function folderAt({ pathname }: URL): string {
  return pathname.replace(/\/*$/, "/");
}

/** Whether the place is outside the path that was typed, and so may hold another agent's card. */
export function isElsewhere(place: URL, typed: URL): boolean {
  return !folderAt(place).startsWith(folderAt(typed));
}

/** Whether the card has an interface at or below the path that was typed. */
export function namesPath({ supportedInterfaces }: AgentCard, typed: URL): boolean {
  return supportedInterfaces.some((entry) => {
    const url = parseAddress(entry, typed);
    return url !== undefined && !isElsewhere(url, typed);
  });
}

/** Once found, a card is looked for only where it was and under its other name: elsewhere is another agent's. */
export function placesAgain(url: URL, found: URL): URL[] {
  const isWellKnown = (place: URL): boolean => place.pathname.includes("/.well-known/");
  const folderOf = (place: URL): string => new URL(".", place).href;
  const renamed = placesFor(url).filter((place) => isWellKnown(place) && folderOf(place) === folderOf(found));
  return [found, ...renamed.filter(({ href }) => href !== found.href)];
}
