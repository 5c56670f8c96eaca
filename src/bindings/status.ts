// A2AError to and from the google.rpc error model, which every binding carries in its own wrapping.
import { fromJson } from "../protocol/codec/json-reader.ts";
import { fromProtobuf } from "../protocol/codec/protobuf-reader.ts";
import { toProtobuf } from "../protocol/codec/protobuf-writer.ts";
import type { Schema } from "../protocol/codec/schema.ts";
import { A2AError, ERROR_CODES, type Reason, type WireCodes } from "../protocol/errors.ts";
import type * as rpc from "../protocol/generated/rpc-model.ts";
import { BadRequest, ErrorInfo, RetryInfo } from "../protocol/generated/rpc-schema.ts";
import { REQUEST_LIMITS } from "../protocol/limits.ts";
import { isRecord } from "../protocol/values.ts";

const DOMAIN = "a2a-protocol.org";
const TYPE_PREFIX = "type.googleapis.com/google.rpc.";
const DETAIL_SCHEMAS = { info: ErrorInfo, badRequest: BadRequest, retry: RetryInfo };

/**
 * In bytes. gRPC peers drop trailers past 8 KB, and base64 adds a third. Every binding clips alike, so
 * that an error reads the same on each.
 */
const LONGEST = { message: 1024, value: 512, metadata: 1536 };
const METADATA_ENTRY_OVERHEAD = 8;
const LONGEST_DELAY_MS = 2 ** 31;

export interface Details {
  info?: rpc.ErrorInfo;
  badRequest?: rpc.BadRequest;
  retry?: rpc.RetryInfo;
}

/** Cuts text to a number of UTF-8 bytes, between characters. */
export function clip(text: string, bytes: number): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes));
  return text.slice(0, read).toWellFormed();
}

export function messageOf(error: A2AError): string {
  return clip(error.message, LONGEST.message);
}

function detailsOf(error: A2AError): [Schema, object][] {
  const details: [Schema, object][] = [
    [ErrorInfo, { reason: error.reason, domain: DOMAIN, metadata: metadataOf(error) }],
  ];
  if (error.field) {
    const violation = {
      field: clip(String(error.field), LONGEST.value),
      description: clip(error.message, LONGEST.value),
    };
    details.push([BadRequest, { fieldViolations: [violation] }]);
  }
  if (error.retryAfterMs !== undefined) {
    const delay = delayOf(error.retryAfterMs);
    details.push([
      RetryInfo,
      { retryDelay: { seconds: Math.floor(delay / 1000), nanos: (delay % 1000) * 1e6 } },
    ]);
  }
  return details;
}

/** A whole number of milliseconds that every wire can hold. */
export function delayOf(milliseconds: number): number {
  return Math.min(Math.max(Math.ceil(milliseconds) || 0, 0), LONGEST_DELAY_MS);
}

function metadataOf({ rule, hint, metadata }: A2AError): Record<string, string> {
  let room = LONGEST.metadata;
  const entries = Object.entries({ rule, hint, errorId: undefined, ...metadata }).flatMap(([key, value]) => {
    if (value === undefined) return [];
    const entry = [key.toWellFormed(), clip(String(value), LONGEST.value)] as const;
    room -= Buffer.byteLength(entry.join("")) + METADATA_ENTRY_OVERHEAD;
    return room < 0 ? [] : [entry];
  });
  return Object.fromEntries(entries);
}

export function jsonDetails(error: A2AError): object[] {
  return detailsOf(error).map(([schema, detail]) => ({
    "@type": TYPE_PREFIX + schema.name,
    ...(schema === RetryInfo ? { retryDelay: `${delayOf(error.retryAfterMs ?? 0) / 1000}s` } : detail),
  }));
}

export function packedDetails(error: A2AError): rpc.PackedDetail[] {
  return detailsOf(error).map(([schema, detail]) => ({
    typeUrl: TYPE_PREFIX + schema.name,
    value: toProtobuf(schema, detail),
  }));
}

/** Peers send an array of typed details in any order, a single one, or something else altogether. */
export function readJsonDetails(json: unknown): Details {
  return readDetails(
    [json].flat().filter(isRecord),
    (detail) => detail["@type"],
    (schema, detail) => {
      if (schema === ErrorInfo && isRecord(detail.metadata)) {
        const texts = Object.entries(detail.metadata).filter(([, value]) => typeof value === "string");
        return fromJson(schema, { ...detail, metadata: Object.fromEntries(texts) });
      }
      if (schema !== RetryInfo) return fromJson(schema, detail);
      return { retryDelay: { seconds: Number.parseFloat(String(detail.retryDelay ?? detail.retry_delay)) } };
    },
  );
}

export function readPackedDetails(details: readonly rpc.PackedDetail[]): Details {
  return readDetails(
    details,
    ({ typeUrl }) => typeUrl,
    (schema, { value }) => fromProtobuf(schema, value, REQUEST_LIMITS),
  );
}

function readDetails<T>(
  candidates: readonly T[],
  typeOf: (detail: T) => unknown,
  read: (schema: Schema, detail: T) => unknown,
): Details {
  const details: Record<string, unknown> = {};
  for (const [name, schema] of Object.entries(DETAIL_SCHEMAS)) {
    const found = candidates.find((detail) => typeOf(detail) === TYPE_PREFIX + schema.name);
    try {
      if (found) details[name] = read(schema, found);
    } catch {
      // A malformed detail must not hide the error that it belongs to.
    }
  }
  return details;
}

/** The first reason that has this code on that wire. */
export function reasonFor<Wire extends keyof WireCodes>(wire: Wire, code: unknown): Reason | undefined {
  return (Object.keys(ERROR_CODES) as Reason[]).find((reason) => ERROR_CODES[reason][wire] === code);
}

export function reasonIn({ info }: Details): Reason | undefined {
  return info && Object.hasOwn(ERROR_CODES, info.reason) ? (info.reason as Reason) : undefined;
}

/** A peer's error. The reason in its ErrorInfo wins over `fallback`, which its code suggests. */
export function errorFrom(fallback: Reason, message: unknown, details: Details): A2AError {
  const reason = reasonIn(details) ?? fallback;
  const { rule, hint, ...metadata } = details.info?.metadata ?? {};
  const { seconds = 0, nanos = 0 } = details.retry?.retryDelay ?? {};
  const text = typeof message === "string" && message ? message : `The agent answered ${reason}.`;
  return new A2AError(reason, clip(text, LONGEST.message), {
    rule,
    hint,
    field: details.badRequest?.fieldViolations[0]?.field || undefined,
    retryAfterMs: details.retry && delayOf(Math.round(seconds * 1000 + nanos / 1e6)),
    metadata: Object.keys(metadata).length > 0 ? metadata : undefined,
  });
}
