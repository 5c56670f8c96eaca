import type { ServiceParameters } from "./operations.ts";

export const VERSION_PARAMETER = "a2a-version";
export const EXTENSIONS_PARAMETER = "a2a-extensions";
/** The 0.3 name of the same parameter. */
export const LEGACY_EXTENSIONS_PARAMETER = "x-a2a-extensions";
/** Asks a subscription for the events after this number, in place of a snapshot. */
export const RESUME_PARAMETER = "last-event-id";

/** Declared by agents that join a repeated send to its first task, which makes resending safe. */
export const DEDUPLICATION_EXTENSION = "urn:parley:extension:deduplication:v1";
/** Declared by agents whose event numbers can be given back in {@link RESUME_PARAMETER}. */
export const RESUMPTION_EXTENSION = "urn:parley:extension:resumption:v1";

/** These two describe one hop, so a gateway declares its own and passes on neither. */
export function isHopExtension(uri: string | undefined): boolean {
  return uri === DEDUPLICATION_EXTENSION || uri === RESUMPTION_EXTENSION;
}

export type ProtocolVersion = "1.0" | "0.3";

/** Drops the patch number, which never affects compatibility (specification 3.6). */
export function majorMinor(version: string): string | undefined {
  return /^\d+\.\d+(?=$|[.+-])/.exec(version.trim())?.[0];
}

export function extensionsIn(parameters: ServiceParameters): string[] {
  const current = parameters[EXTENSIONS_PARAMETER];
  const legacy = parameters[LEGACY_EXTENSIONS_PARAMETER];
  if (!current && !legacy) return [];
  const uris = `${current ?? ""},${legacy ?? ""}`.split(",").map((uri) => uri.trim());
  return [...new Set(uris)].filter((uri) => uri !== "");
}

// Written out, a run of digits is matched several times faster than under a counted repetition.
const hex = (digits: number): string => "[0-9a-f]".repeat(digits);
const UUID = [8, 4, 4, 4, 12].map(hex).join("-");
const UUID_OR_ULID = new RegExp(`^(?:${UUID}|${hex(32)}|[0-7][0-9a-hjkmnp-tv-z]{25})$`, "i");

/** Whether a messageId was generated. One typed by hand, such as "1", never marks a send as a repeat. */
export function isUniqueId(messageId: string): boolean {
  return UUID_OR_ULID.test(messageId);
}
