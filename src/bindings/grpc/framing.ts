// gRPC's length-prefixed messages: a compression flag, a 32-bit length, then the bytes.
import { A2AError } from "../../protocol/errors.ts";
import { Chunks } from "../http/chunks.ts";
import type { BodyFraming } from "../http/exchange.ts";
import { decompress, requestTooLarge } from "../http/request-body.ts";

const PREFIX_BYTES = 5;

export const GRPC_FRAMING: BodyFraming = {
  prefixBytes: PREFIX_BYTES,
  announcedSize: (prefix) => prefix.readUInt32BE(1),
};

/**
 * gRPC has nothing like an SSE id, so an event's number goes first in its message, as the fixed64 field
 * 2047. A2A does not define that field, and protobuf readers skip what they do not know.
 */
const SEQUENCE_TAG = 0xf97f;
const SEQUENCE_BYTES = 10;

export interface Outgoing {
  readonly message: Uint8Array;
  readonly sequence?: number | undefined;
}

export function frame(messages: readonly Outgoing[]): Buffer {
  let size = 0;
  for (const each of messages) size += PREFIX_BYTES + lengthOf(each);
  const bytes = Buffer.allocUnsafe(size);
  let at = 0;
  for (const each of messages) {
    at = bytes.writeUInt32BE(lengthOf(each), bytes.writeUInt8(0, at));
    if (each.sequence !== undefined) {
      at = bytes.writeBigUInt64LE(BigInt(each.sequence), bytes.writeUInt16BE(SEQUENCE_TAG, at));
    }
    bytes.set(each.message, at);
    at += each.message.length;
  }
  return bytes;
}

function lengthOf({ message, sequence }: Outgoing): number {
  return message.length + (sequence === undefined ? 0 : SEQUENCE_BYTES);
}

export function sequenceIn(message: Buffer): number | undefined {
  if (message.length < SEQUENCE_BYTES || message.readUInt16BE(0) !== SEQUENCE_TAG) return undefined;
  const sequence = Number(message.readBigUInt64LE(2));
  return Number.isSafeInteger(sequence) ? sequence : undefined;
}

/** Cuts a body into messages, wherever its chunks happen to end. */
export class Deframer {
  private readonly limit: number;
  private readonly encoding: string | undefined;
  private readonly chunks = new Chunks();
  private needed = PREFIX_BYTES;

  constructor(limit: number, encoding: string | undefined) {
    this.limit = limit;
    this.encoding = encoding;
  }

  get isMidMessage(): boolean {
    return this.chunks.size > 0;
  }

  /** Throws REQUEST_TOO_LARGE as soon as a prefix announces more than the limit. */
  push(chunk: Buffer, onMessage: (message: Buffer) => void): void {
    this.chunks.add(chunk);
    if (this.chunks.size < this.needed) return;
    const bytes = this.chunks.take();
    let at = 0;
    for (; ; at += this.needed) {
      const length = bytes.length - at < PREFIX_BYTES ? 0 : bytes.readUInt32BE(at + 1);
      if (length > this.limit) throw requestTooLarge(this.limit);
      this.needed = PREFIX_BYTES + length;
      if (bytes.length - at < this.needed) break;
      onMessage(this.open(bytes[at], bytes.subarray(at + PREFIX_BYTES, at + this.needed)));
    }
    if (at < bytes.length) this.chunks.add(bytes.subarray(at));
  }

  private open(flag: number | undefined, message: Buffer): Buffer {
    if (flag === 0) return message;
    if (flag === 1 && this.encoding && this.encoding !== "identity")
      return decompress(message, this.encoding, this.limit);
    throw new A2AError(
      "PARSE_ERROR",
      "A gRPC message is flagged as compressed, but no compression is named.",
    );
  }
}
