// The small JSON documents that negotiation reads over HTTP: key sets, discovery documents and tokens.
import type { Egress } from "../egress/egress.ts";
import { discard, type GetResponse, get, readBounded } from "../egress/get.ts";
import { parseJson } from "../protocol/codec/json-text.ts";
import { A2AError } from "../protocol/errors.ts";
import { MiB, REQUEST_LIMITS, type WireLimits } from "../protocol/limits.ts";
import { isRecord } from "../protocol/values.ts";
import { printable } from "./refusal.ts";

/** These hold for cards too. Numbers in such documents are never computed with, so any will do. */
export const DOCUMENT_LIMITS: WireLimits = {
  ...REQUEST_LIMITS,
  bytes: MiB,
  jsonValues: 100_000,
  relaxed: new Set(["part.number_range"]),
};

const DOCUMENT_TIMEOUT_MS = 10_000;

/** Runs one exchange on a way out of its own, and closes that afterwards. */
export async function briefly<T>(
  egress: Egress,
  exchange: (egress: Egress, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  try {
    return await exchange(egress, AbortSignal.timeout(DOCUMENT_TIMEOUT_MS));
  } finally {
    await egress.close();
  }
}

export async function readObject({ body }: Pick<GetResponse, "body">): Promise<Record<string, unknown>> {
  const json = parseJson(await readBounded(body, DOCUMENT_LIMITS.bytes), DOCUMENT_LIMITS);
  return isRecord(json) ? json : {};
}

export async function getObject(
  egress: Egress,
  url: string,
  signal: AbortSignal,
): Promise<Record<string, unknown>> {
  const response = await get(egress, url, { headers: { accept: "application/json" }, signal });
  if (response.statusCode === 200) return readObject(response);
  discard(response.body);
  throw new A2AError("UNAVAILABLE", `The answer was HTTP ${response.statusCode}.`);
}

/** A sentence on why an exchange failed. */
export function whyFailed(error: unknown): string {
  if (error instanceof A2AError) return printable(error.message);
  return (error as Error).name === "TimeoutError" ? "No answer came in time." : "The connection failed.";
}
