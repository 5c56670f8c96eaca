import { setImmediate as nextTurn } from "node:timers/promises";
import { KiB } from "../../protocol/limits.ts";
import { type Bytes, sliceOf } from "../content/bytes.ts";
import { isTarHeader } from "../content/signatures.ts";

export interface TarEntry {
  readonly content: Bytes;
  /** What a sparse file gains when it is extracted. */
  readonly holes: number;
}

const BLOCK = 512;
const SEARCH_WINDOW = 64 * KiB;
const LONGEST_RECORDS = 64 * KiB;
/** A long name, a long link and two sets of pax records. More than that before one entry count as entries. */
const MOST_PREAMBLES = 4;

/** Fields are octal text, or binary when the first bit is set. */
function numberAt(header: Buffer, offset: number): number {
  const isBinary = (header[offset] as number) >= 0x80;
  if (isBinary) return Number(header.readBigUInt64BE(offset + 4));
  return Math.max(0, Number.parseInt(header.toString("latin1", offset, offset + 12), 8) || 0);
}

function paxNumber(records: string, key: RegExp): number | undefined {
  const value = [...records.matchAll(key)].at(-1)?.[1];
  return value === undefined ? undefined : Number(value);
}

/** Like `tar --ignore-zeros`, passes over padding and damage, so that nothing can hide behind them. */
async function nextHeader(
  bytes: Bytes,
  from: number,
): Promise<{ header: Buffer; offset: number } | undefined> {
  for (let start = from, length = BLOCK; start < bytes.size; start += length, length = SEARCH_WINDOW) {
    const window = await bytes.read(start, length);
    for (let at = 0; at < window.length; at += BLOCK) {
      const header = window.subarray(at, at + BLOCK);
      if (isTarHeader(header)) return { header, offset: start + at };
    }
    await nextTurn();
  }
  return undefined;
}

/** Finds where each entry lies. */
export async function* tarEntries(bytes: Bytes): AsyncGenerator<TarEntry> {
  let records = "";
  let preambles = 0;
  let offset = 0;
  for (;;) {
    const found = await nextHeader(bytes, offset);
    if (found === undefined) return;
    const { header } = found;
    offset = found.offset + BLOCK;
    const kind = header.toString("latin1", 156, 157);
    const isPreamble = "xgLK".includes(kind) && preambles++ < MOST_PREAMBLES;
    const stated =
      (isPreamble ? undefined : paxNumber(records, /^\d+ size=(\d+)$/gm)) ?? numberAt(header, 124);
    // Links, devices and folders have no content, whatever their headers say.
    const content = sliceOf(bytes, offset, "123456".includes(kind) ? 0 : stated);
    offset += Math.ceil(content.size / BLOCK) * BLOCK;
    if (isPreamble) {
      if (kind === "x") records += (await content.read(0, LONGEST_RECORDS)).toString("latin1");
      continue;
    }
    const extracted =
      kind === "S" ? numberAt(header, 483) : paxNumber(records, /^\d+ GNU\.sparse\.(?:real)?size=(\d+)$/gm);
    yield { content, holes: Math.max(0, (extracted ?? 0) - content.size) };
    records = "";
    preambles = 0;
  }
}
