// What both halves of gRPC agree on: service names, headers and the status in the trailers.
import { unescape as percentDecode } from "node:querystring";
import { fromProtobuf } from "../../protocol/codec/protobuf-reader.ts";
import { toProtobuf } from "../../protocol/codec/protobuf-writer.ts";
import { A2AError, ERROR_CODES, GRPC_STATUS, type Reason } from "../../protocol/errors.ts";
import { Status } from "../../protocol/generated/rpc-schema.ts";
import { REQUEST_LIMITS } from "../../protocol/limits.ts";
import type { ProtocolVersion } from "../../protocol/parameters.ts";
import { asBuffer } from "../../protocol/values.ts";
import { CURRENT_PROTOBUF, type Dialect, type Method, type ProtobufCodec } from "../dialect.ts";
import type { ResponseHeaders } from "../http/exchange.ts";
import { LEGACY_GRPC } from "../legacy/protobuf-dialects.ts";
import {
  clip,
  type Details,
  errorFrom,
  messageOf,
  packedDetails,
  readPackedDetails,
  reasonFor,
  reasonIn,
} from "../status.ts";

export const GRPC = "GRPC";

export const GRPC_DIALECTS: Readonly<Record<ProtocolVersion, Dialect<ProtobufCodec>>> = {
  "1.0": CURRENT_PROTOBUF,
  "0.3": LEGACY_GRPC,
};

const SERVICES: Readonly<Record<ProtocolVersion, string>> = {
  "1.0": "lf.a2a.v1.A2AService",
  "0.3": "a2a.v1.A2AService",
};

export const GRPC_TYPE = "application/grpc";
export const ACCEPTED_ENCODINGS = "identity,gzip";

const GRPC_CONTENT_TYPE = /^application\/grpc(?:\+proto)?(?:;|$)/i;
const STATUS_NAMES = new Map(Object.entries(GRPC_STATUS).map(([name, code]) => [String(code), name]));
/** Percent-encoding can triple it. The details hold the message again, at full length. */
const LONGEST_PLAIN_MESSAGE = 512;
/** Proxies and gRPC libraries also produce these, so without ErrorInfo they say nothing of the outcome. */
const TRANSPORT_REASONS = new Set<Reason>(["UNAVAILABLE", "DEADLINE_EXCEEDED", "CANCELED"]);

const TIMEOUT = /^(\d{1,8})([HMSmun])$/;
const UNIT_MS: Readonly<Record<string, number>> = {
  H: 3_600_000,
  M: 60_000,
  S: 1000,
  m: 1,
  u: 1e-3,
  n: 1e-6,
};

export function pathOf({ version, name }: Method): string {
  return `/${SERVICES[version]}/${name}`;
}

export function isGrpc(contentType: string | undefined): boolean {
  return contentType === GRPC_TYPE || GRPC_CONTENT_TYPE.test(contentType ?? "");
}

export function timeoutMs(header: string): number {
  const [, amount, unit] = TIMEOUT.exec(header) ?? [];
  if (unit === undefined) throw new A2AError("INVALID_REQUEST", "The grpc-timeout header is malformed.");
  return Number(amount) * (UNIT_MS[unit] as number);
}

export function statusTrailers(error?: A2AError): ResponseHeaders {
  if (error === undefined) return { "grpc-status": GRPC_STATUS.OK };
  const code = GRPC_STATUS[ERROR_CODES[error.reason].grpc];
  const message = messageOf(error);
  return {
    "grpc-status": code,
    "grpc-message": encodeURIComponent(clip(message, LONGEST_PLAIN_MESSAGE)),
    "grpc-status-details-bin": asBuffer(
      toProtobuf(Status, { code, message, details: packedDetails(error) }),
    ).toString("base64"),
  };
}

/** The error that a status other than OK stands for. */
export function errorIn(trailers: Readonly<Record<string, unknown>>): A2AError {
  const name = STATUS_NAMES.get(String(trailers["grpc-status"]));
  const reason = reasonFor("grpc", name) ?? "INTERNAL";
  const { message = percentDecode(String(trailers["grpc-message"] ?? "")), details } = richStatus(
    trailers["grpc-status-details-bin"],
  );
  if (reasonIn(details) || !TRANSPORT_REASONS.has(reason)) return errorFrom(reason, message, details);
  // A proxy's text often names the address behind it.
  return errorFrom(reason, `The call ended with gRPC status ${name}.`, details).with({
    rule: "transport.status",
    cause: message,
  });
}

function richStatus(header: unknown): { message?: string | undefined; details: Details } {
  try {
    const { message, details = [] } = fromProtobuf(
      Status,
      Buffer.from(String(header ?? ""), "base64"),
      REQUEST_LIMITS,
    );
    return { message, details: readPackedDetails(details) };
  } catch {
    return { details: {} };
  }
}
