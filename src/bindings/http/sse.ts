// Server-Sent Events, both ways.
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { invalidReply, replyTooLarge } from "../failures.ts";

export const SSE_TYPE = "text/event-stream";

/** The last two keep proxies from holding events back in order to compress or buffer them. */
export const SSE_HEADERS = {
  "content-type": SSE_TYPE,
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
} as const;

export const SSE_KEEP_ALIVE = ": keep-alive\n\n";

/** Room for the field name of a line that is still arriving. */
const LINE_OVERHEAD = 16;
const SEQUENCE = /^\d{1,15}$/;

/** `json` is on one line, as all JSON that Parley writes is. */
export function sseEvent(json: string, sequence: number | undefined): string {
  return sequence === undefined ? `data: ${json}\n\n` : `id: ${sequence}\ndata: ${json}\n\n`;
}

export function sseError(json: string): string {
  return `event: error\ndata: ${json}\n\n`;
}

export interface SseFrame {
  readonly data: string;
  readonly isError: boolean;
  /** The frame's id, if that is a number. */
  readonly sequence: number | undefined;
}

/** Returns a function to feed with bytes. It throws if they are not UTF-8 or an event passes the limit. */
export function createSseReader(
  limit: number,
  onFrame: (frame: SseFrame) => void,
): (chunk: Uint8Array) => void {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  const parser = createParser({
    maxBufferSize: limit + LINE_OVERHEAD,
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw replyTooLarge(limit);
    },
    onEvent({ id, event, data }: EventSourceMessage) {
      if (Buffer.byteLength(data) > limit) throw replyTooLarge(limit);
      // Some servers show life with an empty or named event, where others send a comment.
      if (data === "" || event === "ping") return;
      onFrame({
        data,
        isError: event === "error",
        sequence: id && SEQUENCE.test(id) ? Number(id) : undefined,
      });
    },
  });
  let followsCarriageReturn = false;
  return (chunk) => {
    let text: string;
    try {
      text = decoder.decode(chunk, { stream: true });
    } catch {
      throw invalidReply("is not UTF-8");
    }
    if (text === "") return;
    // The parser holds a last CR back in case an LF follows, which would delay or lose a whole event.
    const rest = followsCarriageReturn && text.startsWith("\n") ? text.slice(1) : text;
    followsCarriageReturn = text.endsWith("\r");
    parser.feed(followsCarriageReturn ? `${rest}\n` : rest);
  };
}
