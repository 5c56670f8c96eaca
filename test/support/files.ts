// Small files of each kind, built here so that the repository holds no binaries.
import { createCipheriv } from "node:crypto";
import { crc32, deflateRawSync, deflateSync } from "node:zlib";

const latin1 = (text: string) => Buffer.from(text, "latin1");

/** Bytes that do not compress, and are the same on every run. */
export function noise(size: number, seed = 0) {
  return createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(size));
}

function integers(width: 2 | 4, ...values: number[]) {
  const buffer = Buffer.alloc(width * values.length);
  for (const [at, value] of values.entries()) buffer.writeUIntLE(value, at * width, width);
  return buffer;
}

function pngChunk(type: string, data: Buffer) {
  const body = Buffer.concat([latin1(type), data]);
  return Buffer.concat([integers(4, data.length).reverse(), body, integers(4, crc32(body)).reverse()]);
}

/** One row of grey noise. */
export function png(width = 16) {
  const header = Buffer.concat([integers(4, 1, width).reverse(), Buffer.from([8, 0, 0, 0, 0])]);
  const pixels = deflateSync(Buffer.concat([Buffer.alloc(1), noise(width)]));
  const chunks = [pngChunk("IHDR", header), pngChunk("IDAT", pixels), pngChunk("IEND", Buffer.alloc(0))];
  return Buffer.concat([latin1("\x89PNG\r\n\x1a\n"), ...chunks]);
}

const opening = (text: string) => Buffer.concat([latin1(text), Buffer.alloc(16), noise(200)]);

// These have a true beginning and nothing that works after it.
export const JPEG = opening("\xff\xd8\xff\xe0\0\x10JFIF\0");
export const GIF = opening("GIF89a\x01\0\x01\0");
export const WAV = opening("RIFF\0\x01\0\0WAVEfmt ");
export const MP4 = opening("\0\0\0\x18ftypisom");
export const PDF = opening("%PDF-1.7\n%\xe2\xe3\xcf\xd3\n1 0 obj\n");
export const ELF = opening("\x7fELF\x02\x01\x01");
export const MACH_O = opening("\xcf\xfa\xed\xfe\x07\0\0\x01");
export const EXE = opening(`MZ${"\0".repeat(58)}\x40\0\0\0PE\0\0`);

export interface ZipOptions {
  stored?: boolean;
  encrypted?: boolean;
  /** What the headers say each entry expands to. */
  claimedSize?: number;
}

export function zip(entries: Record<string, Buffer | string>, options: ZipOptions = {}) {
  const locals: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const [path, content] of Object.entries(entries)) {
    const [name, data] = [Buffer.from(path), Buffer.from(content)];
    const packed = options.stored ? data : deflateRawSync(data);
    const shared = Buffer.concat([
      integers(2, 20, options.encrypted ? 1 : 0, options.stored ? 0 : 8, 0, 33),
      integers(4, crc32(data), packed.length, options.claimedSize ?? data.length),
      integers(2, name.length, 0),
    ]);
    locals.push(Buffer.concat([latin1("PK\x03\x04"), shared, name, packed]));
    directory.push(
      Buffer.concat([latin1("PK\x01\x02\x14\0"), shared, Buffer.alloc(10), integers(4, offset), name]),
    );
    offset += locals.at(-1)?.length ?? 0;
  }
  const listing = Buffer.concat(directory);
  const counts = integers(2, 0, 0, directory.length, directory.length);
  const end = [latin1("PK\x05\x06"), counts, integers(4, listing.length, offset), integers(2, 0)];
  return Buffer.concat([...locals, listing, ...end]);
}

export function tarEntry(name: string, content: Buffer | string, kind = "0") {
  const data = Buffer.from(content);
  const header = Buffer.alloc(512);
  header.write(name);
  header.write(data.length.toString(8).padStart(11, "0"), 124);
  header.write(`        ${kind}`, 148);
  header.write("ustar\x0000", 257);
  const checksum = header.reduce((sum, byte) => sum + byte, 0);
  header.write(`${checksum.toString(8).padStart(6, "0")}\0`, 148);
  return Buffer.concat([header, data, Buffer.alloc(-data.length & 511)]);
}

export function tar(entries: Record<string, Buffer | string>) {
  const blocks = Object.entries(entries).map(([name, content]) => tarEntry(name, content));
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export const DOCX = zip({ "[Content_Types].xml": "<Types/>", "word/document.xml": "<document/>" });
export const DOCX_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
