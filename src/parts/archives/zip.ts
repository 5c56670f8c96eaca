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
    const zip = await yauzl.fromRandomAccessReaderPromise(readerOf(yauzl, bytes), bytes.size, options);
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
