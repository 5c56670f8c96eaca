import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Content } from "../parts/inspection.ts";
import { type A2AError, ERROR_CODES } from "../protocol/errors.ts";
import type { Line, Problem } from "./answers.ts";

const LINES = { "content-type": "application/x-ndjson" };

export function problemOf({ message, reason, rule, hint }: A2AError): Problem {
  return { message, reason, rule, hint };
}

/** The answer to one request of the browser's: lines of JSON as they come, or a file. */
export class Reply<Value> {
  /** Aborted when the browser has left. */
  readonly signal: AbortSignal;
  private readonly response: ServerResponse;

  constructor(response: ServerResponse) {
    const left = new AbortController();
    response.on("close", () => left.abort());
    this.signal = left.signal;
    this.response = response;
  }

  send(value: Value): void {
    this.write(200, { value });
  }

  /** Waits for a slow browser, so that a long answer is never held in memory. */
  async drained(): Promise<void> {
    const { response, signal } = this;
    signal.throwIfAborted();
    if (response.writableNeedDrain) await once(response, "drain", { signal });
  }

  async sendFile(content: Content): Promise<void> {
    const headers = { "content-type": "application/octet-stream", "content-length": content.size };
    await pipeline(content.stream(), this.response.writeHead(200, headers));
  }

  fail(error: A2AError): void {
    this.write(ERROR_CODES[error.reason].http, { problem: problemOf(error) });
  }

  private write(status: number, line: Line<Value>): void {
    const { response } = this;
    if (response.writableEnded || response.destroyed) return;
    if (!response.headersSent) response.writeHead(status, LINES);
    response.write(`${JSON.stringify(line)}\n`);
  }
}
