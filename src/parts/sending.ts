// Builds Parts that the pipeline at the other end will accept.
import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { checkedCopy } from "../protocol/codec/json-reader.ts";
import { A2AError } from "../protocol/errors.ts";
import { Part as PartSchema } from "../protocol/generated/a2a-schema.ts";
import { MiB } from "../protocol/limits.ts";
import type { Part } from "../protocol/model.ts";
import { fileError } from "../protocol/settings/text-file.ts";
import { asBuffer } from "../protocol/values.ts";
import { bytesOf, chunksOf } from "./content/bytes.ts";
import { formatOf } from "./content/formats.ts";
import { countControls, HEAD_SIZE, isProgram, signatureOf } from "./content/signatures.ts";
import type { OutgoingFile } from "./inspection.ts";
import {
  acceptsMediaType,
  type CardModes,
  inputModesOf,
  isTextual,
  OCTET_STREAM,
  parseMediaType,
} from "./media-types.ts";
import { identify, otherTextIn } from "./stages/detect.ts";
import { cleanFilename } from "./stages/structure.ts";

export interface SendingOptions {
  /** Inferred when it is not given. */
  readonly mediaType?: string | undefined;
  /** The receiver's card or its modes. A Part that it would refuse is refused here. */
  readonly accepts?: CardModes | readonly string[] | undefined;
}

export interface FileOptions extends SendingOptions {
  readonly filename?: string | undefined;
  /** Puts a large file where the receiver can fetch it, and gives the URL. */
  readonly upload?: ((file: OutgoingFile) => Promise<string>) | undefined;
  /** The most bytes to send inline: 4 MiB when there is an `upload`, and otherwise what fits a request. */
  readonly inlineLimit?: number | undefined;
}

const INLINE_BY_CHOICE = 4 * MiB;
/** Its base64 just fits a request of the default size. */
const INLINE_AT_MOST = 23 * MiB;

interface FileSource {
  readonly size: number;
  readonly head: Buffer;
  readonly name?: string | undefined;
  stream(): AsyncIterable<Uint8Array>;
  bytes(): Promise<Uint8Array>;
}

export function textPart(text: string, options: SendingOptions = {}): Part {
  return labelled({ text }, options.mediaType ?? "text/plain", options);
}

/** Refuses a value that JSON would silently change, such as a bigint or NaN. */
export function dataPart(data: unknown, options: SendingOptions = {}): Part {
  return labelled({ data }, options.mediaType ?? "application/json", options);
}

/** From a path or from bytes: inline if the file is small, and otherwise as a link. */
export async function filePart(file: string | URL | Uint8Array, options: FileOptions = {}): Promise<Part> {
  const source = file instanceof Uint8Array ? inMemory(file) : await onDisk(file);
  const filename = cleanFilename(options.filename ?? source.name ?? "");
  const mediaType = options.mediaType ?? (await inferMediaType(source.head, filename));
  checkAccepted(mediaType, options);
  const labels = filename === undefined ? { mediaType } : { mediaType, filename };
  const { upload, inlineLimit = upload ? INLINE_BY_CHOICE : INLINE_AT_MOST } = options;
  if (source.size <= inlineLimit) return { raw: await source.bytes(), ...labels };
  if (upload) return { url: await upload({ ...labels, stream: source.stream }), ...labels };
  throw new A2AError(
    "INVALID_PARAMS",
    `The file has ${source.size} bytes, and ${inlineLimit} can go inline.`,
    {
      rule: "part.size",
      hint: "Send a URL Part, or give filePart an upload function.",
    },
  );
}

function inMemory(bytes: Uint8Array): FileSource {
  const head = asBuffer(bytes).subarray(0, HEAD_SIZE);
  return { size: bytes.length, head, stream: () => chunksOf(bytesOf(bytes)), bytes: async () => bytes };
}

async function onDisk(file: string | URL): Promise<FileSource> {
  const name = file instanceof URL ? fileURLToPath(file) : file;
  try {
    const status = await stat(name);
    // A pipe has no size, and can be read only once.
    if (!status.isFile()) return { ...inMemory(await readFile(name)), name };
    const head = await buffer(createReadStream(name, { end: HEAD_SIZE - 1 }));
    return {
      size: status.size,
      head,
      name,
      stream: () => createReadStream(name),
      bytes: () => readFile(name),
    };
  } catch (cause) {
    throw fileError("read", name, cause);
  }
}

/** The content decides. The name chooses among the types that the content could be, such as docx for a zip. */
async function inferMediaType(head: Buffer, filename = ""): Promise<string> {
  const { lookup } = await import("mime-types");
  const named = parseMediaType((filename.includes(".") && lookup(filename)) || "")?.essence;
  const format = named === undefined ? undefined : formatOf(named);
  const signature = signatureOf(head);
  if (signature && !isProgram(signature)) {
    if (named && format?.signatures.includes(signature)) return named;
    return (await identify(head, signature)) ?? signature;
  }
  if (signature) return signature;
  const isMarked = /^(fffe|feff)/.test(head.toString("hex", 0, 2));
  // The head may end inside a character.
  const isText = isMarked || (countControls(head) === 0 && (head.length >= 64 || isUtf8(head)));
  if (!isText)
    return (await identify(head)) ?? (named && !format && !isTextual(named) ? named : OCTET_STREAM);
  // A .ts file of text is no video, and a linker's .map file is no JSON.
  if (named && !isMarked && otherTextIn(named, head)) return "text/plain";
  const fitsText = named && (isTextual(named) || (!format && /^(application|message|model)\//.test(named)));
  return fitsText ? named : "text/plain";
}

function labelled(content: object, mediaType: string, options: SendingOptions): Part {
  checkAccepted(mediaType, options);
  return checkedCopy(PartSchema, { ...content, mediaType }, ["parts", 0]);
}

function checkAccepted(mediaType: string, { accepts = [] }: SendingOptions): void {
  const modes = Array.isArray(accepts) ? accepts : inputModesOf(accepts as CardModes);
  if (modes.length === 0 || acceptsMediaType(modes, mediaType)) return;
  const allowedModes = modes.join(", ");
  throw new A2AError(
    "CONTENT_TYPE_NOT_SUPPORTED",
    `The receiver accepts only ${allowedModes}, not ${mediaType}.`,
    {
      rule: "part.input_mode",
      metadata: { allowedModes },
    },
  );
}
