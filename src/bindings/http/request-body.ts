import type { Readable } from "node:stream";
import { gunzipSync } from "node:zlib";
import { A2AError } from "../../protocol/errors.ts";
import { Chunks } from "./chunks.ts";
import type { BodyFraming } from "./exchange.ts";

export function requestTooLarge(limit: number): A2AError {
  return new A2AError("REQUEST_TOO_LARGE", `The request is larger than ${limit} bytes.`, {
    rule: "request.size",
    hint: "Send a large file as a URL Part.",
  });
}

export function callerLeft(): A2AError {
  return new A2AError("CANCELED", "The caller left before its request was complete.");
}

/** Past the limit it rejects and keeps nothing, but lets the input flow so that the refusal can be read. */
export function collectBody(
  input: Readable,
  contentLength: string | undefined,
  limit: number,
  framing?: BodyFraming,
): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const prefixBytes = framing?.prefixBytes ?? 0;
    if (Number(contentLength) > limit + prefixBytes) throw requestTooLarge(limit);
    if (input.destroyed) throw callerLeft();
    let chunks: Chunks | undefined = new Chunks();
    const fail = (error: A2AError): void => {
      chunks = undefined;
      reject(error);
    };
    input.on("data", (chunk: Buffer) => {
      if (chunks === undefined) return;
      const announced = chunks.size === 0 && chunk.length >= prefixBytes ? framing?.announcedSize(chunk) : 0;
      chunks.add(chunk);
      if (Math.max(chunks.size - prefixBytes, announced ?? 0) > limit) fail(requestTooLarge(limit));
    });
    input.on("end", () => {
      if (chunks) resolve(chunks.take());
      chunks = undefined;
    });
    input.on("close", () => chunks && fail(callerLeft()));
  });
}

/** Undoes a content or message encoding, stopping as soon as the result passes the limit. */
export function decompress(bytes: Buffer, encoding: string | undefined, limit: number): Buffer {
  const name = encoding?.toLowerCase();
  if (!name || name === "identity") return bytes;
  if (name !== "gzip") {
    throw new A2AError("INVALID_REQUEST", "The only compression understood is gzip.", {
      rule: "request.compression",
    });
  }
  try {
    return gunzipSync(bytes, { maxOutputLength: limit });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") throw requestTooLarge(limit);
    throw new A2AError("PARSE_ERROR", "The bytes are not valid gzip.");
  }
}
