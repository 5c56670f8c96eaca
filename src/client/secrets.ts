import type { Credentials } from "../negotiation/credentials/settings.ts";

/** A webhook's secrets travel in the body. */
const SECRET_MEMBER = /("(?:token|credentials)"\s*:\s*)"(?:[^"\\]|\\.)*"/g;

/** A header value such as "en" is no secret, and hiding it would leave no sentence whole. */
const SHORTEST_SECRET_HEADER = 4;
/** A token that was fetched, or passed on for a caller, is known only by its form. */
const JWT = /(?<![\w-])eyJ[\w-]+\.[\w-]+\.[\w-]+/g;

function secretsIn({ bearer, apiKey = {}, basic, headers = {} }: Credentials): string[] {
  return [
    bearer,
    ...(typeof apiKey === "string" ? [apiKey] : Object.values(apiKey)),
    basic?.password,
    basic && Buffer.from(`${basic.username}:${basic.password}`).toString("base64"),
    ...Object.values(headers)
      .map((value) => value.replace(/^(bearer|basic) /i, ""))
      .filter((value) => value.length >= SHORTEST_SECRET_HEADER),
  ].filter((secret): secret is string => typeof secret === "string" && secret !== "");
}

/** Takes out of a text the credentials that an agent has quoted back. */
export function secretCensor(credentials: Credentials | undefined): (text: string) => string {
  const spellings = secretsIn(credentials ?? {})
    .flatMap((secret) => [
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(secret.toWellFormed()),
    ])
    // One secret may hold another.
    .sort((one, other) => other.length - one.length);
  return (text) =>
    spellings.reduce((shown, secret) => shown.replaceAll(secret, "[hidden]"), text).replace(JWT, "[hidden]");
}

/** Makes wire messages fit to show. They come without credentials, but an agent may quote one back. */
export function wireCensor(credentials: Credentials | undefined, longest: number): (text: string) => string {
  const censor = secretCensor(credentials);
  return (text) => {
    const shown = censor(text.replace(SECRET_MEMBER, '$1"[hidden]"'));
    return shown.length > longest ? `${shown.slice(0, longest)}…` : shown;
  };
}
