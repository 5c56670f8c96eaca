import { A2AError } from "../protocol/errors.ts";
import type { MatrixRow } from "./contract.ts";

export type RefusalCode =
  | "card.unreachable"
  | "card.invalid"
  | "card.signature"
  | "card.downgraded"
  | "interface.none"
  | "interface.binding"
  | "interface.version"
  | "interface.address"
  | "interface.tls"
  | "interface.origin"
  | "interface.tenant"
  | "security.scheme"
  | "credentials.missing"
  | "credentials.origin"
  | "skill.unknown"
  | "mode.input"
  | "mode.output"
  | "feature.missing"
  | "extension.unsupported"
  | "extension.missing";

/** What stands in the way, and what would fix it. The texts are safe to print. */
export interface Obstacle {
  readonly code: RefusalCode;
  readonly message: string;
  readonly hint: string;
}

export interface Refusal extends Obstacle {
  /** Empty when there was no card to weigh. */
  readonly matrix: readonly MatrixRow[];
}

/** The error's `rule` is the refusal's code. */
export function refusalError({ code, message, hint }: Obstacle, cause?: unknown): A2AError {
  return new A2AError("NEGOTIATION_FAILED", message, { rule: code, hint, unsent: true, cause });
}

const LONGEST_TEXT_SHOWN = 200;

/** A card's own text, made fit for a terminal or a log line. */
export function printable(text: string): string {
  const short = text.length > LONGEST_TEXT_SHOWN ? `${text.slice(0, LONGEST_TEXT_SHOWN)}…` : text;
  return short.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

export function quoted(text: string): string {
  return `"${printable(text)}"`;
}

export function listed(texts: readonly string[]): string {
  return printable(texts.join(", "));
}
