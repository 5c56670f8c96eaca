// The media-type-schemas extension, by which a card gives the shape of each type that the agent uses.
import type { AgentCard, AgentExtension } from "../protocol/model.ts";
import { isRecord, type JsonValue } from "../protocol/values.ts";
import { parseMediaType } from "./media-types.ts";

export const SCHEMAS_EXTENSION = "https://a2a-protocol.org/extensions/media-type-schemas/v1";

export interface SchemaEntry {
  readonly mediaType: string;
  readonly schema?: unknown;
  readonly url?: string;
  readonly dialect?: string;
  readonly digest?: string;
}

type Extensible = Partial<Pick<AgentCard, "capabilities">>;

function declarationIn(card: Extensible): AgentExtension | undefined {
  return card.capabilities?.extensions?.find(({ uri }) => uri === SCHEMAS_EXTENSION);
}

function isEntry(entry: unknown): entry is SchemaEntry {
  if (!isRecord(entry) || typeof entry.mediaType !== "string") return false;
  return [entry.url, entry.dialect, entry.digest].every(
    (text) => text === undefined || typeof text === "string",
  );
}

export function schemaEntriesOf(card: Extensible): SchemaEntry[] {
  const entries: unknown = declarationIn(card)?.params?.schemas;
  return Array.isArray(entries) ? entries.filter(isEntry) : [];
}

function identityOf(mediaType: string): string {
  const type = parseMediaType(mediaType);
  return JSON.stringify([type?.essence, [...(type?.parameters ?? [])].sort()]);
}

/** The card with these schemas published in it, in place of any that it has for the same types. */
export function withSchemas<Card extends Extensible>(
  card: Card,
  schemas: Record<string, unknown> = {},
): Card {
  const added = Object.entries(schemas).map(([mediaType, schema]) => ({ mediaType, schema }));
  if (added.length === 0) return card;
  const replaced = new Set(added.map(({ mediaType }) => identityOf(mediaType)));
  const kept = schemaEntriesOf(card).filter(({ mediaType }) => !replaced.has(identityOf(mediaType)));
  const declared = declarationIn(card);
  const params = { ...declared?.params, schemas: [...kept, ...added] as JsonValue };
  const others = card.capabilities?.extensions?.filter((extension) => extension !== declared) ?? [];
  const extensions = [...others, { ...declared, uri: SCHEMAS_EXTENSION, params }];
  return { ...card, capabilities: { ...card.capabilities, extensions } };
}
