import { isUtf8 } from "node:buffer";
import { A2AError } from "../errors.ts";
import type { WireLimits } from "../limits.ts";
import { asBuffer, isRecord } from "../values.ts";
import { findViolation, outerScalars } from "./json-scanner.ts";
import { notUnicode } from "./violation.ts";

export type ParsedJson =
  | { readonly value: unknown; readonly fault?: undefined }
  | {
      /** Only the scalar members of the outer object: enough of an envelope to address the refusal. */
      readonly value: Record<string, unknown>;
      readonly fault: A2AError;
    };

/**
 * Parses JSON that JSON.parse alone would misread or pay too much for: duplicate keys, integers it would
 * round, broken Unicode, and sizes past the limits. Throws PARSE_ERROR for text that is not JSON.
 */
export function parseJson(input: Uint8Array | string, limits: WireLimits): unknown {
  const { value, fault } = parseEnvelope(input, limits);
  if (fault) throw fault;
  return value;
}

/** As `parseJson`, for an envelope. A fault is returned, with its path given from inside the `payload` member. */
export function parseEnvelope(input: Uint8Array | string, limits: WireLimits, payload?: string): ParsedJson {
  const decoded = typeof input === "string" ? input : asBuffer(input).toString();
  const text = decoded.charCodeAt(0) === 0xfeff ? decoded.slice(1) : decoded;
  try {
    const isUnicode = typeof input === "string" ? text.isWellFormed() : isUtf8(input);
    const violation = findViolation(text, limits, isUnicode) ?? (isUnicode ? undefined : notUnicode());
    if (violation === undefined) return { value: JSON.parse(text) };
    if (violation.path[0] === payload) violation.path.shift();
    const envelope: unknown = JSON.parse(outerScalars(text));
    return { value: isRecord(envelope) ? envelope : {}, fault: violation.toError() };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    // The parser's own message quotes the input, which must not reach a log.
    const position = /position \d+/.exec(error.message);
    throw new A2AError("PARSE_ERROR", `The text is not valid JSON${position ? ` at ${position[0]}` : ""}.`);
  }
}
