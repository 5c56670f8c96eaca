// Where one file ends and the next begins. On the wire, two files look just like two pieces of one.
import { isDeepStrictEqual } from "node:util";
import type { Part } from "../../protocol/model.ts";
import { asBuffer } from "../../protocol/values.ts";
import { isArchive, isProgram, OPENING_SIZE, signatureOf } from "../content/signatures.ts";
import { isTextual, parseMediaType } from "../media-types.ts";

const PNG_END = Buffer.from("49454e44ae426082", "hex");
const ZIP_END = Buffer.from("504b0506", "hex");
const ZIP_END_SIZE = 22;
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
    if (part.raw?.length && this.size > 0) {
      const signature = signatureOf(this.opening);
      if (closesFile(signature, this.last, this.size) || opensFile(this.first, signature, bytesIn(part)))
        return false;
    }
    this.grow(part);
    return true;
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

/** Whether a piece that brings its file to `size` bytes ends with that format's closing record. */
function closesFile(signature: string | undefined, piece: Buffer, size: number): boolean {
  if (signature === "image/png") return piece.subarray(-PNG_END.length).equals(PNG_END);
  const at = signature === "application/zip" ? piece.lastIndexOf(ZIP_END) : -1;
  if (at === -1 || at + ZIP_END_SIZE > piece.length) return false;
  // The record of a zip that is stored within this one points elsewhere.
  const directoryEnd = piece.readUInt32LE(at + 12) + piece.readUInt32LE(at + 16);
  return (
    directoryEnd === size - piece.length + at &&
    at + ZIP_END_SIZE + piece.readUInt16LE(at + 20) === piece.length
  );
}

/** Whether a piece begins with a signature that cannot be a part of the file before it. */
function opensFile(first: Part, signature: string | undefined, piece: Buffer): boolean {
  // An archive's members may well fall at the start of a piece.
  const own = isArchive(signature) ? undefined : signatureOf(piece);
  if (own === undefined) return false;
  const essence = parseMediaType(first.mediaType ?? "")?.essence ?? "";
  return (
    own === signature || isProgram(own) || isArchive(own) || FLAT_IMAGE.test(essence) || isTextual(essence)
  );
}
