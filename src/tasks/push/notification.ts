import { legacyPushBody } from "../../bindings/legacy/push-body.ts";
import type { Egress } from "../../egress/egress.ts";
import { fromJson } from "../../protocol/codec/json-reader.ts";
import { A2AError } from "../../protocol/errors.ts";
import { StreamResponse } from "../../protocol/generated/a2a-schema.ts";
import { KiB } from "../../protocol/limits.ts";
import type { Webhook } from "../../store/store.ts";
import { proofHeaders } from "./webhook.ts";

/** Lets a receiver tell a repeat from a new event. */
export const SEQUENCE_HEADER = "parley-event-id";

/** A longer reply is not worth reading to keep its connection. */
const REPLY_BYTES = 16 * KiB;

/** The receiver works, and objects to this one body. */
const REFUSES_BODY = new Set([400, 413, 415, 422]);

export interface Failure {
  /** For the log: a status, rule or error code, and never an address or content. */
  readonly problem: string;
  /** Later events may fare better, so this one should not hold them up for long. */
  readonly isAboutEvent: boolean;
  readonly retryAfterMs?: number | undefined;
}

export interface Notification {
  readonly webhook: Webhook;
  /** As it stands in the log. */
  readonly event: string;
  readonly sequence: number;
}

/** Makes one attempt. Only a 2xx counts, so a redirect is a failure and is not followed. */
export async function post(
  egress: Egress,
  notification: Notification,
  signal: AbortSignal,
): Promise<Failure | undefined> {
  const { webhook, event, sequence } = notification;
  const isLegacy = webhook.version === "0.3";
  let body: string;
  try {
    body = isLegacy ? legacyPushBody(fromJson(StreamResponse, JSON.parse(event))) : event;
  } catch (error) {
    return { problem: problemOf(error), isAboutEvent: true };
  }
  try {
    const url = egress.guard.checkUrl(webhook.config.url);
    const reply = await egress.dispatcher.request({
      method: "POST",
      origin: url.origin,
      path: url.pathname + url.search,
      headers: {
        "content-type": isLegacy ? "application/json" : "application/a2a+json",
        [SEQUENCE_HEADER]: String(sequence),
        ...proofHeaders(webhook.config),
      },
      body,
      signal,
    });
    // The status is the answer, whatever becomes of the rest.
    await reply.body.dump({ limit: REPLY_BYTES }).catch(() => {});
    const { statusCode, headers } = reply;
    if (statusCode >= 200 && statusCode < 300) return undefined;
    const retryAfterMs = Number(headers["retry-after"]) * 1000 || undefined;
    return { problem: `HTTP ${statusCode}`, isAboutEvent: REFUSES_BODY.has(statusCode), retryAfterMs };
  } catch (error) {
    return { problem: signal.aborted ? "timeout" : problemOf(error), isAboutEvent: false };
  }
}

function problemOf(error: unknown): string {
  if (error instanceof A2AError) return error.rule ?? error.reason;
  return (error as NodeJS.ErrnoException).code ?? (error as Error).name;
}
