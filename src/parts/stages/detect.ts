// Stage 4. Holds what a Part is against what it says it is, and refuses only real contradictions.
import { isUtf8 } from "node:buffer";
import { ArchiveWalk, LimitPassed } from "../archives/walk.ts";
import type { Candidate } from "../candidate.ts";
import { type Bytes, chunksOf } from "../content/bytes.ts";
import { charsetOf, checkFor, isWide } from "../content/charset.ts";
import { type Format, formatOf } from "../content/formats.ts";
import { countControls, HEAD_SIZE, isArchive, signatureOf } from "../content/signatures.ts";
import { isJson, isTextual, type MediaType, OCTET_STREAM, parseMediaType } from "../media-types.ts";
import { checkDisguise } from "./disguise.ts";
import { checkHiddenFiles } from "./hidden-files.ts";

/** Comments, and the numbers that Python adds, are met in real files. */
const JSON_OPENING = /^([[{"/\d-]|true|false|null|nan|infinity|$)/;

/** For text and data, which have no signature to read. */
export function detectInline(candidate: Candidate): void {
  const { part, type } = candidate;
  if (part.mediaType && type && part.text !== "" && formatOf(type.essence)?.tolerates === "nothing") {
    mismatch(candidate, candidate.findings.kind as string);
  }
  checkHiddenFiles(candidate);
}

export async function detectFile(candidate: Candidate, bytes: Bytes, signal: AbortSignal): Promise<void> {
  const { findings } = candidate;
  const head = await bytes.read(0, HEAD_SIZE);
  const signature = signatureOf(head);
  const detected = await identify(head, signature);
  if (detected) findings.detectedType = detected;
  await checkDisguise(candidate, head, signature);
  const declared = candidate.type;
  if (declared === undefined) {
    findings.mediaType = detected ?? OCTET_STREAM;
    candidate.type = parseMediaType(findings.mediaType);
  }
  const format = declared && formatOf(declared.essence);
  if (declared && bytes.size > 0) {
    if (format) checkFormat(candidate, format, head, signature);
    else if (isTextual(declared.essence)) await checkText(candidate, declared, bytes, head, signal);
    else if (signature && contradictsKind(declared.essence, signature)) mismatch(candidate, signature);
  }
  if (!isArchive(signature)) return;
  const names = await measureArchive(candidate, bytes, signal);
  if (names && format?.entries?.some((needed) => !names.some((name) => name.startsWith(needed)))) {
    mismatch(candidate, "a zip without the entries of that type");
  }
}

/** The most exact name for the content. Weak signatures count only when it cannot be text. */
export async function identify(head: Buffer, signature = signatureOf(head)): Promise<string | undefined> {
  const isContainer =
    signature === "video/mp4" || signature === "video/matroska" || signature === "application/ogg";
  if (signature ? !isContainer : countControls(head) === 0) return signature;
  const { fileTypeFromBuffer } = await import("file-type");
  const found = await fileTypeFromBuffer(head).catch(() => undefined);
  return parseMediaType(found?.mime ?? "")?.essence ?? signature;
}

function mismatch(candidate: Candidate, found: string): void {
  candidate.breach("part.media_type_mismatch", `is declared as ${candidate.type?.essence} but is ${found}`, {
    hint: "Declare the type that the content really has.",
  });
}

function checkFormat(
  candidate: Candidate,
  format: Format,
  head: Buffer,
  signature: string | undefined,
): void {
  if (signature) {
    if (!format.signatures.includes(signature))
      mismatch(candidate, candidate.findings.detectedType ?? signature);
    return;
  }
  if (format.tolerates === "text" || opensAs(format, head)) return;
  const isText = countControls(head) === 0 && isUtf8(head);
  if (isText || format.tolerates === "nothing") mismatch(candidate, isText ? "text" : "something else");
}

/** Openings too weak to convict other content of being a PDF or a GIF, and enough to back the claim. */
function opensAs({ signatures }: Format, head: Buffer): boolean {
  if (signatures.includes("image/gif")) return /^GIF8[79]a/.test(head.toString("latin1", 0, 6));
  if (!signatures.includes("application/pdf")) return false;
  // Readers look for the header throughout the first kilobyte, but a web page that quotes it is no PDF.
  return /^[^<]*%PDF-/.test(head.toString("latin1", 0, 1024));
}

/** For types with no signature of their own: no kind of image is a PDF, and no sound or letter is a picture. */
function contradictsKind(essence: string, signature: string): boolean {
  if (/^application\/(rtf|postscript)$/.test(essence)) return /^(image|audio|video)\//.test(signature);
  if (!/^(image|audio|video|font)\//.test(essence)) return false;
  if (signature === "application/pdf") return true;
  return essence.startsWith("image/") ? signature.startsWith("audio/") : signature.startsWith("image/");
}

async function checkText(
  candidate: Candidate,
  type: MediaType,
  bytes: Bytes,
  head: Buffer,
  signal: AbortSignal,
): Promise<void> {
  const signature = signatureOf(head);
  const isSvg = type.essence === "image/svg+xml";
  // An .svgz file has no type of its own.
  if (signature)
    return isSvg && signature === "application/gzip" ? undefined : mismatch(candidate, signature);
  const charset = charsetOf(type, head);
  if (isWide(charset)) {
    delete candidate.findings.detectedType;
  } else {
    const { detectedType } = candidate.findings;
    const isBinary = countControls(head) > head.length / 32 && (detectedType !== undefined || !isUtf8(head));
    if (isBinary && !looksWide(head)) mismatch(candidate, detectedType ?? "binary");
    const other = otherTextIn(type.essence, head);
    if (other) mismatch(candidate, other);
  }
  const isValid = charset === undefined ? undefined : checkFor(charset);
  if (isValid === undefined) return;
  candidate.charset = charset;
  for await (const chunk of chunksOf(bytes, signal)) if (!isValid(chunk)) return misencoded(candidate);
  if (!isValid()) misencoded(candidate);
}

/** What the text is, if its opening shows that it is not the JSON or SVG that it is called. */
export function otherTextIn(essence: string, head: Buffer): string | undefined {
  const isSvg = essence === "image/svg+xml";
  if (!isSvg && !isJson(essence)) return undefined;
  const opening = head.toString("utf8", 0, 256).trimStart().toLowerCase();
  if (/^<(!doctype html|html)/.test(opening)) return "a web page";
  return (isSvg ? /^(<|$)/ : JSON_OPENING).test(opening) ? undefined : "other text";
}

/** UTF-16 with neither mark nor label has its zero bytes all on one side. */
function looksWide(head: Buffer): boolean {
  const zerosAt = (side: number): number => head.filter((byte, at) => byte === 0 && at % 2 === side).length;
  const [even, odd] = [zerosAt(0), zerosAt(1)];
  return Math.max(even, odd) > head.length / 4 && Math.min(even, odd) <= head.length / 64;
}

export function misencoded(candidate: Candidate): void {
  candidate.breach("part.encoding", `is not valid ${candidate.charset}`, {
    hint: "Name the real charset in mediaType, as in text/csv; charset=windows-1252.",
  });
}

/** Gives the names in it, if it could be read to the end. */
async function measureArchive(
  candidate: Candidate,
  bytes: Bytes,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const { batch, findings } = candidate;
  const { limits } = batch.setup;
  const walk = new ArchiveWalk(
    bytes,
    { ...limits, archiveSize: limits.archiveSize - batch.expandedSize },
    signal,
  );
  try {
    await walk.run();
  } catch (error) {
    if (!(error instanceof LimitPassed)) throw error;
    candidate.breach("part.archive_limit", `is an archive that ${error.message}`);
    return undefined;
  } finally {
    batch.expandedSize += walk.expandedSize;
    findings.archive = { entries: walk.entries, expandedSize: walk.expandedSize };
  }
  if (walk.unreadable === undefined) return walk.names;
  candidate.breach(
    "part.archive_unreadable",
    `is or holds an archive that ${walk.unreadable}, so it cannot be checked`,
  );
  return undefined;
}
