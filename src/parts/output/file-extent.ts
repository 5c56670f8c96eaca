// Where one file ends and the next begins. On the wire, two files look just like two pieces of one.
import { isDeepStrictEqual } from "node:util";
import type { Part } from "../../protocol/model.ts";
import { asBuffer } from "../../protocol/values.ts";
import { zipEndIn } from "../archives/zip.ts";
import { isArchive, isProgram, OPENING_SIZE, signatureOf } from "../content/signatures.ts";
import { isTextual, parseMediaType } from "../media-types.ts";

const PNG_END = Buffer.from("49454e44ae426082", "hex");
const JPEG_END = Buffer.from("ffd9", "hex");
const TAR_END = Buffer.alloc(1024);
const OGG_FIRST_PAGE = 0x02;
/** Images that hold no other files. */
const FLAT_IMAGE = /^image\/(png|jpeg|gif|webp|bmp)$/;

export function bytesIn(part: Part): Buffer {
  return part.raw ? asBuffer(part.raw) : Buffer.from(part.text ?? "");
}

/** Follows one file, or one run of text, through the Parts of an artifact. */
export class FileExtent {
  size = 0;
  private readonly first: Part;
  private opening: Buffer = Buffer.alloc(0);
  private last: Buffer = this.opening;

  constructor(first: Part) {
    this.first = first;
    this.grow(first);
  }

  /** Takes the Part if it is this file's next piece, and says whether it was. */
  extend(part: Part): boolean {
    const { raw, text } = this.first;
    const isSameKind = raw ? part.raw !== undefined : text !== undefined && part.text !== undefined;
    if (!isSameKind || !repeatsLabels(this.first, part)) return false;
    if (part.raw?.length && this.size > 0 && this.endsBefore(part)) return false;
    this.grow(part);
    return true;
  }

  /** Whether the bytes show that the Part is no piece of this file. */
  private endsBefore(part: Part): boolean {
    const signature = signatureOf(this.opening);
    if (closesFile(signature, this.last, this.size)) return true;
    const piece = bytesIn(part);
    const own = signatureOf(piece);
    // An archive's members may well fall at the start of a piece.
    if (isArchive(signature)) {
      return own !== undefined && signature === "application/x-tar" && endsWith(this.last, TAR_END);
    }
    const essence = parseMediaType(this.first.mediaType ?? "")?.essence ?? "";
    if (own !== undefined && (isProgram(own) || isTextual(essence))) return true;
    // Bytes without a type are no file by themselves, and formats hold thumbnails and repeat signatures.
    if (part.mediaType === undefined) return false;
    if (mayHaveClosed(signature, this.last, piece)) return true;
    if (own === undefined || (own === "application/ogg" && piece[5] !== OGG_FIRST_PAGE)) return false;
    return own === signature || isArchive(own) || FLAT_IMAGE.test(essence);
  }

  private grow(part: Part): void {
    const piece = bytesIn(part);
    if (piece.length === 0) return;
    if (this.size < OPENING_SIZE)
      this.opening = Buffer.concat([this.opening, piece.subarray(0, OPENING_SIZE)]);
    this.last = piece;
    this.size += piece.length;
  }
}

/** A later piece leaves its file's labels out, or repeats them. */
function repeatsLabels(first: Part, { filename, mediaType }: Part): boolean {
  if (filename !== undefined && filename !== first.filename) return false;
  if (mediaType === undefined || mediaType === first.mediaType) return true;
  const [one, other] = [parseMediaType(first.mediaType ?? ""), parseMediaType(mediaType)];
  return (
    one !== undefined && one.essence === other?.essence && isDeepStrictEqual(one.parameters, other.parameters)
  );
}

function endsWith(piece: Buffer, ending: Buffer): boolean {
  return piece.subarray(-ending.length).equals(ending);
}

/** Whether a piece that brings its file to `size` bytes ends with that format's closing record. */
function closesFile(signature: string | undefined, piece: Buffer, size: number): boolean {
  if (signature === "image/png") return endsWith(piece, PNG_END);
  const record = signature === "application/zip" ? zipEndIn(piece) : undefined;
  // The record of a zip that is stored within this one points elsewhere.
  return record?.end === piece.length && record.directoryEnd === size - piece.length + record.start;
}

/** For closing marks that also occur within a file: whether one came, and what follows is foreign to the format. */
function mayHaveClosed(signature: string | undefined, last: Buffer, next: Buffer): boolean {
  if (signature === "image/jpeg") return endsWith(last, JPEG_END) && next[0] !== 0xff && next[0] !== 0;
  if (signature !== "application/pdf") return false;
  return (
    /%%EOF\s*$/.test(last.subarray(-8).toString("latin1")) && /^[^\s\d%x]/.test(next.toString("latin1", 0, 1))
  );
}
