import { jsonTextOf } from "../protocol/codec/json-writer.ts";
import { A2AError, type ErrorDetails, type Reason } from "../protocol/errors.ts";
import type { Part } from "../protocol/model.ts";
import { type Bytes, bytesOf, contentOf, sha256Of } from "./content/bytes.ts";
import type { Direction } from "./hooks.ts";
import type { Content, Inspection, PartKind, Verdict } from "./inspection.ts";
import { type MediaType, type Modes, mediaTypeOf, OCTET_STREAM } from "./media-types.ts";
import { RULES, type Rule } from "./rule-codes.ts";
import type { Setup } from "./setup.ts";

/** The Parts of one message or artifact, which share a budget and a fate. */
export class Batch {
  readonly setup: Setup;
  readonly inspection: Inspection;
  readonly direction: Direction;
  /** The types that its Parts may have. Undefined when any will do. */
  readonly modes: Modes | undefined;
  /** What has been spent so far. */
  inlineSize = 0;
  jsonValues = 0;
  downloadedSize = 0;
  expandedSize = 0;

  constructor(setup: Setup, inspection: Inspection, direction: Direction, modes?: Modes) {
    this.setup = setup;
    this.inspection = inspection;
    this.direction = direction;
    this.modes = modes;
  }

  /** The error for a broken rule. `problem` continues a sentence that begins with the field. */
  refusal(field: string, rule: Rule, problem: string, details?: ErrorDetails): A2AError {
    const reason =
      REASONS[rule] ?? (this.direction === "input" ? "INVALID_PARAMS" : "INVALID_AGENT_RESPONSE");
    return new A2AError(reason, `${field} ${problem}.`, { rule, field, ...details });
  }

  relaxes(rule: Rule): boolean {
    return this.setup.policy.relax.includes(rule);
  }
}

const REASONS: Partial<Record<Rule, Reason>> = {
  "part.input_mode": "CONTENT_TYPE_NOT_SUPPORTED",
  "part.output_mode": "CONTENT_TYPE_NOT_SUPPORTED",
  "part.scan_unavailable": "UNAVAILABLE",
  "part.schema_unavailable": "UNAVAILABLE",
  "part.store": "UNAVAILABLE",
};

type Findings = { -readonly [Fact in keyof Verdict]: Verdict[Fact] };

function kindOf(part: Part): PartKind {
  if (part.text !== undefined) return "text";
  if (part.raw !== undefined) return "raw";
  return part.url === undefined ? "data" : "url";
}

/** One Part on its way through the stages, and what they have learned about it. */
export class Candidate {
  readonly batch: Batch;
  readonly path: string;
  /** Replaced when it is cleaned, since the caller's object is never changed. */
  part: Part;
  readonly findings: Findings;
  /** Undefined for a file that nobody has labelled yet. */
  type: MediaType | undefined;
  /** The content of a file: inline, or fetched. */
  bytes: Bytes | undefined;
  /** Set when the content is still to be fetched from the Part's URL. */
  awaitsDownload = false;
  /** Strings in its data that are long enough to hide a file. */
  longStrings: string[] | undefined;
  /** The charset that a text file was checked against. */
  charset: string | undefined;

  constructor(batch: Batch, part: Part, path: string) {
    this.batch = batch;
    this.part = part;
    this.path = path;
    this.bytes = part.raw && bytesOf(part.raw);
    this.findings = {
      path,
      accepted: true,
      kind: kindOf(part),
      mediaType: mediaTypeOf(part),
      scanner: "none",
    };
  }

  /** Refuses the Part, unless policy relaxes the rule. */
  breach(rule: Rule, problem: string, details?: ErrorDetails): void {
    if (!this.batch.relaxes(rule)) throw this.refusal(rule, problem, details);
    this.findings.relaxed = [...new Set(this.findings.relaxed).add(rule)];
  }

  refusal(rule: Rule, problem: string, details?: ErrorDetails): A2AError {
    return this.batch.refusal(this.path, rule, problem, details);
  }

  /** Undefined for a URL that has not been fetched. */
  get content(): Content | undefined {
    if (this.bytes === undefined && this.part.url !== undefined) return undefined;
    const bytes = this.bytes ?? bytesOf(Buffer.from(this.inlineContent()));
    return contentOf(bytes, this.sha256, this.findings.mediaType ?? OCTET_STREAM);
  }

  get sha256(): string {
    if (this.findings.sha256 === undefined) {
      const content = this.inlineContent();
      if (this.part.url === undefined) this.findings.size = Buffer.byteLength(content);
      this.findings.sha256 = sha256Of(content);
    }
    return this.findings.sha256;
  }

  /** `broken` is the rule that it was refused under. */
  verdict(broken?: Rule): Verdict {
    // Data that is too deep to accept may be too deep to write out.
    if (broken !== "part.json_depth") this.findings.sha256 = this.sha256;
    return broken ? { ...this.findings, accepted: false, stage: RULES[broken], rule: broken } : this.findings;
  }

  private inlineContent(): string | Uint8Array {
    const { part } = this;
    return part.data === undefined ? (part.text ?? part.raw ?? part.url) : jsonTextOf(part.data);
  }
}
