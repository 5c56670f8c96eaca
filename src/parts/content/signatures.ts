// Signatures that are long enough, or corroborated enough, never to be the opening of ordinary text.
import { KiB } from "../../protocol/limits.ts";

/** How much of a file's beginning tells what it is. */
export const HEAD_SIZE = 8 * KiB;
/** Enough to recognise an archive: one tar header. */
export const OPENING_SIZE = 512;

const PROGRAMS = new Set([
  "application/x-msdownload",
  "application/x-elf",
  "application/x-mach-binary",
  "application/java-vm",
  "application/wasm",
  "application/x.ms.shortcut",
]);

/** Matched against the first bytes in hex. The first match wins. */
const SIGNATURES: readonly (readonly [string, RegExp])[] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff[c-f]/],
  ["image/webp", /^52494646.{8}57454250/],
  ["image/tiff", /^(49492a00|4d4d002a)/],
  ["image/bmp", /^424d.{8}00000000.{4}0000(0c|28|34|38|40|6c|7c)000000/],
  ["audio/wav", /^(52494646|52494658|52463634).{8}57415645/],
  ["audio/flac", /^664c6143[08]0000022/],
  ["video/vnd.avi", /^52494646.{8}41564920/],
  ["video/matroska", /^1a45dfa3/],
  ["video/mp4", /^0000.{4}66747970/],
  ["application/ogg", /^4f67675300/],
  ["audio/mpeg", /^4944330[234]00/],
  ["font/woff", /^774f464600010000/],
  ["font/woff2", /^774f463200010000/],
  ["application/zip", /^(504b0708|504b3030)?504b(0304|0506)/],
  ["application/gzip", /^1f8b08[01]/],
  ["application/x-bzip2", /^425a683[1-9]314159265359/],
  ["application/x-xz", /^fd377a585a00/],
  ["application/zstd", /^28b52ffd/],
  ["application/x-7z-compressed", /^377abcaf271c/],
  ["application/vnd.rar", /^526172211a07/],
  ["application/x-cfb", /^d0cf11e0a1b11ae1/],
  ["application/vnd.sqlite3", /^53514c69746520666f726d6174203300/],
  ["application/x-elf", /^7f454c46/],
  ["application/x-mach-binary", /^(feedfac[ef]|c[ef]faedfe|cafebab[ef]000000[01])/],
  ["application/java-vm", /^cafebabe/],
  ["application/wasm", /^0061736d/],
  ["application/x.ms.shortcut", /^4c00000001140200/],
];

/** The media type that the first bytes prove, if they prove one. */
export function signatureOf(head: Buffer): string | undefined {
  const hex = head.toString("hex", 0, 20);
  const match = SIGNATURES.find(([, signature]) => signature.test(hex));
  if (match) return match[0];
  if (isTarHeader(head)) return "application/x-tar";
  const opening = head.toString("latin1", 0, KiB);
  if (opening.startsWith("MZ") && isWindowsProgram(head)) return "application/x-msdownload";
  if (/^GIF8[79]a/.test(opening) && countControls(head) > 0) return "image/gif";
  if (/^(\xef\xbb\xbf)?\s*%PDF-\d\.\d\s*[\r\n](%|\d+ \d+ obj)/.test(opening)) return "application/pdf";
  return undefined;
}

export function isArchive(signature: string | undefined): boolean {
  return (
    signature === "application/zip" || signature === "application/gzip" || signature === "application/x-tar"
  );
}

export function isProgram(signature: string | undefined): boolean {
  return signature !== undefined && PROGRAMS.has(signature);
}

/** Counts the bytes that no text in an 8-bit charset holds. Bells, tabs, form feeds and escapes are text. */
export function countControls(head: Buffer): number {
  let controls = 0;
  for (const byte of head) if (byte < 0x07 || (byte > 0x0f && byte < 0x1a)) controls++;
  return controls;
}

/** Old tar files have no signature, so every header is known by its checksum. */
export function isTarHeader(block: Buffer): boolean {
  if (block.length < 512 || !block.subarray(0, 512).includes(0)) return false;
  const stated = Number.parseInt(block.toString("latin1", 148, 156), 8);
  if (Number.isNaN(stated)) return false;
  let sum = 0;
  for (let at = 0; at < 512; at++) sum += at >= 148 && at < 156 ? 0x20 : (block[at] as number);
  return stated === sum;
}

function isWindowsProgram(head: Buffer): boolean {
  if (head.length < 64) return false;
  const header = head.readUInt32LE(0x3c);
  if (head.toString("latin1", header, header + 4) === "PE\0\0") return true;
  // A program for DOS, or one whose header lies further in. Neither text nor noise has this many zeros.
  return head.subarray(0, 64).filter((byte) => byte === 0).length >= 8;
}
