import type { Credentials } from "../negotiation/credentials/settings.ts";

/** A webhook's secrets travel in the body. */
const SECRET_MEMBER = /("(?:token|credentials)"\s*:\s*)"(?:[^"\\]|\\.)*"/g;

function secretsIn({ bearer, apiKey = {}, basic, headers = {} }: Credentials): string[] {
  return [
    bearer,
    ...(typeof apiKey === "string" ? [apiKey] : Object.values(apiKey)),
    basic?.password,
    basic && Buffer.from(`${basic.username}:${basic.password}`).toString("base64"),
    ...Object.values(headers).map((value) => value.replace(/^(bearer|basic) /i, "")),
  ].filter((secret): secret is string => typeof secret === "string" && secret !== "");
}

/** Makes wire messages fit to show. They come without credentials, but an agent may quote one back. */
export function wireCensor(credentials: Credentials | undefined, longest: number): (text: string) => string {
  const secrets = secretsIn(credentials ?? {});
  return (text) => {
    let shown = text.replace(SECRET_MEMBER, '$1"[hidden]"');
    for (const secret of secrets) shown = shown.replaceAll(secret, "[hidden]");
    return shown.length > longest ? `${shown.slice(0, longest)}…` : shown;
  };
}
