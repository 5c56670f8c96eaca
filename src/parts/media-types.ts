// Media types, and the modes that cards and callers write to say which ones they take.
import type { AgentCard, Part } from "../protocol/model.ts";

export interface MediaType {
  /** `type/subtype` in lower case, under its usual name if it was written as an alias. */
  readonly essence: string;
  /** The same as it was written. `text/xml` is `application/xml`, and is within `text/*` all the same. */
  readonly written: string;
  /** By lower-case name, with quotes removed. */
  readonly parameters: ReadonlyMap<string, string>;
}

export const OCTET_STREAM = "application/octet-stream";

const ALIASES_BY_TYPE: Record<string, string> = {
  "image/jpeg": "image/jpg image/pjpeg",
  "image/png": "image/x-png",
  "image/bmp": "image/x-ms-bmp image/x-bmp image/x-windows-bmp",
  "image/tiff": "image/tif image/x-tiff",
  "image/x-icon": "image/vnd.microsoft.icon image/ico",
  "image/svg+xml": "image/svg",
  "audio/wav": "audio/x-wav audio/wave audio/vnd.wave",
  "audio/mpeg": "audio/mp3 audio/x-mp3 audio/x-mpeg audio/mpeg3",
  "audio/mp4": "audio/m4a audio/x-m4a",
  "audio/flac": "audio/x-flac",
  "audio/aiff": "audio/x-aiff",
  "video/vnd.avi": "video/x-msvideo video/avi video/msvideo",
  "video/matroska": "video/x-matroska",
  "font/ttf": "application/x-font-ttf application/x-font-truetype",
  "font/otf": "application/x-font-otf application/vnd.ms-opentype",
  "font/woff": "application/font-woff application/x-font-woff",
  "application/pdf": "application/x-pdf",
  "application/zip": "application/x-zip-compressed application/x-zip",
  "application/gzip": "application/x-gzip application/x-gunzip application/gzipped",
  "application/x-tar": "application/tar application/x-gtar application/x-ustar",
  "application/vnd.rar": "application/x-rar-compressed application/x-rar",
  "application/vnd.sqlite3": "application/x-sqlite3",
  "application/json": "text/json",
  "application/xml": "text/xml",
  "application/yaml": "application/x-yaml text/yaml text/x-yaml",
  "application/rtf": "text/rtf",
  "text/csv": "application/csv text/x-csv text/comma-separated-values",
  "text/markdown": "text/x-markdown",
  "text/javascript": "application/javascript application/x-javascript",
  [OCTET_STREAM]: "binary/octet-stream application/x-binary application/unknown",
};

const ALIASES = new Map(
  Object.entries(ALIASES_BY_TYPE).flatMap(([type, aliases]) =>
    aliases.split(" ").map((alias) => [alias, type] as const),
  ),
);

/** Words that cards use in place of a media type. */
const SHORTHANDS = new Map([
  ["*", ["*/*"]],
  ["file", ["*/*"]],
  ["text", ["text/*"]],
  ["image", ["image/*"]],
  ["audio", ["audio/*"]],
  ["voice", ["audio/*"]],
  ["video", ["video/*"]],
  ["data", ["application/json", "application/*+json"]],
  ["json", ["application/json", "application/*+json"]],
  ["form", ["application/json"]],
  ["markdown", ["text/markdown"]],
  ["html", ["text/html"]],
  ["csv", ["text/csv"]],
  ["xml", ["application/xml"]],
  ["pdf", ["application/pdf"]],
]);

const LONGEST_MEDIA_TYPE = 1024;
const ESSENCE = /^[ \t]*([\w!#$&^.+*-]+\/[\w!#$&^.+*-]+)[ \t]*(?=;|$)/;
const PARAMETER = /;[ \t]*([\w!#$&^.+*-]+)[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|([^;]*))/g;
const CONTROL = /[^\P{Cc}\t]/u;

const MOST_REMEMBERED = 512;
const remembered = new Map<string, MediaType>();

/** Gives `undefined` for text that is not `type/subtype` with optional parameters. */
export function parseMediaType(text: string): MediaType | undefined {
  const known = remembered.get(text);
  if (known) return known;
  if (text.length > LONGEST_MEDIA_TYPE || CONTROL.test(text)) return undefined;
  const written = ESSENCE.exec(text)?.[1]?.toLowerCase();
  if (written === undefined) return undefined;
  const parameters = new Map<string, string>();
  for (const [, name = "", quoted, bare = ""] of text.matchAll(PARAMETER)) {
    // Readers disagree on which of two values counts.
    const value = quoted?.replace(/\\(.)/g, "$1") ?? bare.trim();
    if ((parameters.get(name.toLowerCase()) ?? value) !== value) return undefined;
    parameters.set(name.toLowerCase(), value);
  }
  const type = { essence: ALIASES.get(written) ?? written, written, parameters };
  if (remembered.size === MOST_REMEMBERED) remembered.clear();
  // A parser's slice of a request would keep the whole request alive.
  remembered.set(structuredClone(text), type);
  return type;
}

/** The type that a Part declares or implies. An unlabelled file has none. */
export function mediaTypeOf(part: Part): string | undefined {
  if (part.mediaType) return part.mediaType;
  if (part.text !== undefined) return "text/plain";
  return part.data === undefined ? undefined : "application/json";
}

export function isJson(essence: string): boolean {
  return essence === "application/json" || essence.endsWith("+json");
}

/** Whether content of this type is characters. */
export function isTextual(essence: string): boolean {
  return /^text\/|[/+](json|xml|yaml|toml|x-ndjson|jsonl|sql|x-sh)$/.test(essence);
}

/** A list of modes, read once. An empty list takes everything. */
export class Modes {
  readonly written: readonly string[];
  private readonly ranges: readonly MediaType[];

  constructor(modes: readonly string[] = []) {
    this.written = modes;
    const ranges = modes.flatMap((mode) => SHORTHANDS.get(mode.trim().toLowerCase()) ?? mode);
    this.ranges = ranges.flatMap((range) => parseMediaType(range) ?? []);
  }

  /** A list with no mode that can be understood rules nothing out. */
  accepts(type: MediaType): boolean {
    for (const range of this.ranges) if (covers(range, type)) return true;
    return this.ranges.length === 0;
  }

  overlaps(other: Modes): boolean {
    return (
      other.ranges.length === 0 ||
      other.ranges.some((range) => this.accepts(range)) ||
      this.ranges.some((range) => other.accepts(range))
    );
  }
}

/** Whether a media type is among the modes. */
export function acceptsMediaType(modes: readonly string[], mediaType: string): boolean {
  const type = parseMediaType(mediaType);
  return type !== undefined && new Modes(modes).accepts(type);
}

/** Whether some media type is in both lists of modes. */
export function modesOverlap(some: readonly string[], others: readonly string[]): boolean {
  return new Modes(some).overlaps(new Modes(others));
}

export type CardModes = Partial<Pick<AgentCard, "defaultInputModes" | "defaultOutputModes" | "skills">>;

/** All that an agent takes. A message names no skill, so any skill's modes will do. */
export function inputModesOf({ defaultInputModes = [], skills = [] }: CardModes): string[] {
  return [...new Set([...defaultInputModes, ...skills.flatMap((skill) => skill.inputModes ?? [])])];
}

export function outputModesOf({ defaultOutputModes = [], skills = [] }: CardModes): string[] {
  return [...new Set([...defaultOutputModes, ...skills.flatMap((skill) => skill.outputModes ?? [])])];
}

/** A parameter rules a type out only when both sides give it and they differ. */
function covers(range: MediaType, type: MediaType): boolean {
  if (!coversEssence(range.essence, type.essence) && !coversEssence(range.essence, type.written))
    return false;
  if (range.parameters.size === 0) return true;
  return [...range.parameters].every(([name, value]) => {
    const given = type.parameters.get(name);
    return name === "q" || given === undefined || comparable(name, given) === comparable(name, value);
  });
}

function coversEssence(range: string, essence: string): boolean {
  const star = range.indexOf("/*");
  if (star === -1) return range === essence;
  if (range === "*/*") return true;
  return essence.startsWith(range.slice(0, star + 1)) && essence.endsWith(range.slice(star + 2));
}

function comparable(name: string, value: string): string {
  return name === "charset" ? value.toLowerCase().replace(/[-_]/g, "") : value.toLowerCase();
}
