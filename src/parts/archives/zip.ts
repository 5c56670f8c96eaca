import type * as Yauzl from "yauzl";
import { type Bytes, sliceOf } from "../content/bytes.ts";

export type ZipEntry =
  | {
      readonly name: string;
      readonly content: Bytes;
      readonly isDeflated: boolean;
      readonly unreadable?: undefined;
    }
  | { readonly name?: string; readonly unreadable: string };

const STORED = 0;
const DEFLATED = 8;
/** Names are only ever compared with short prefixes. */
const NAME_KEPT = 64;
const END_MARK = Buffer.from("504b0506", "hex");
const END_SIZE = 22;
const LONGEST_COMMENT = 0xffff;

interface EndRecord {
  readonly start: number;
  /** Past its comment. */
  readonly end: number;
  /** Where it says that the directory ends, from the beginning of the zip. */
  readonly directoryEnd: number;
}

/** The last record in these bytes that closes a zip. */
export function zipEndIn(tail: Buffer): EndRecord | undefined {
  const start = tail.length < END_SIZE ? -1 : tail.lastIndexOf(END_MARK, -END_SIZE);
  if (start === -1) return undefined;
  const directoryEnd = tail.readUInt32LE(start + 12) + tail.readUInt32LE(start + 16);
  return { start, end: start + END_SIZE + tail.readUInt16LE(start + 20), directoryEnd };
}

/** Some tools pad a zip or end it with a line break, which extractors ignore and yauzl refuses. */
async function unpaddedSize(bytes: Bytes): Promise<number> {
  const from = Math.max(0, bytes.size - END_SIZE - LONGEST_COMMENT);
  const tail = await bytes.read(from, bytes.size - from);
  return from + Math.min(zipEndIn(tail)?.end ?? tail.length, tail.length);
}

function readerOf(yauzl: Pick<typeof Yauzl, "RandomAccessReader">, bytes: Bytes): Yauzl.RandomAccessReader {
  return new (class extends yauzl.RandomAccessReader {
    override read(
      buffer: Buffer,
      offset: number,
      length: number,
      position: number,
      done: (error: Error | null, size?: number) => void,
    ): void {
      // Outside the promise, so that other requests get a turn between entries.
      bytes
        .read(position, length)
        .then((found) => setImmediate(done, null, found.copy(buffer, offset)), done);
    }
  })();
}

/** Finds where each entry lies, by the central directory. Nothing is extracted, so names need not be safe. */
export async function* zipEntries(bytes: Bytes): AsyncGenerator<ZipEntry> {
  const { default: yauzl } = await import("yauzl");
  try {
    const options = { decodeStrings: false, validateEntrySizes: false, autoClose: false };
    const size = await unpaddedSize(bytes);
    const zip = await yauzl.fromRandomAccessReaderPromise(readerOf(yauzl, bytes), size, options);
    for await (const entry of zip.eachEntry()) {
      const name = entry.fileNameRaw.toString("latin1", 0, NAME_KEPT).toLowerCase().replaceAll("\\", "/");
      const method = entry.compressionMethod;
      if (entry.isEncrypted()) {
        yield { name, unreadable: "is encrypted" };
      } else if (method !== STORED && method !== DEFLATED) {
        yield { name, unreadable: "uses a compression method other than deflate" };
      } else {
        const { fileDataStart } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
        const content = sliceOf(bytes, fileDataStart, entry.compressedSize);
        yield { name, content, isDeflated: method === DEFLATED && content.size > 0 };
      }
    }
  } catch {
    yield { unreadable: "is damaged or cut short" };
  }
}
