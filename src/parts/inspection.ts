// What the rest of Parley sees of the Part pipeline.
import type { Owner } from "../protocol/caller.ts";
import type { Message, Part, StreamResponse, Task } from "../protocol/model.ts";
import type { MaybePromise } from "../protocol/values.ts";

export const STAGES = ["structure", "budget", "acquire", "detect", "scan", "rules", "store"] as const;

export type Stage = (typeof STAGES)[number];

export type PartKind = "text" | "raw" | "url" | "data";

/** What the pipeline found about one Part. It is plain JSON, and holds no content. */
export interface Verdict {
  /** Such as `message.parts[2]`. */
  readonly path: string;
  readonly accepted: boolean;
  readonly kind?: PartKind;
  /** Of the content as received, in hex. For a URL that was not fetched, of the URL. */
  readonly sha256?: string;
  /** In bytes. A URL has one only if it was fetched. */
  readonly size?: number;
  /** As declared or implied. */
  readonly mediaType?: string;
  /** As the content's signature says. */
  readonly detectedType?: string;
  readonly archive?: { readonly entries: number; readonly expandedSize: number };
  /** The scanner's name, or "none" when no scanner ran. */
  readonly scanner?: string;
  /** Whether a schema was applied. */
  readonly validated?: boolean;
  /** Whether the blob store holds the content. */
  readonly stored?: boolean;
  /** What conversions made of the content. */
  readonly derived?: readonly { readonly sha256: string; readonly mediaType: string | undefined }[];
  /** Rules that the Part broke, and that policy relaxes. */
  readonly relaxed?: readonly string[];
  /** For a refused Part, the stage that refused it and the rule it broke. */
  readonly stage?: Stage;
  readonly rule?: string;
}

/** The circumstances of one Message and of all that an agent produces in answer to it. */
export interface Inspection {
  readonly owner: Owner;
  /** May be created on first use, so read it only in order to wait. */
  readonly signal?: AbortSignal | undefined;
  readonly acceptedOutputModes?: readonly string[] | undefined;
  /** Gains a verdict for each Part of a message, a refusal included. Output adds its files and refusals. */
  readonly verdicts?: Verdict[] | undefined;
  /** Called as a URL is fetched, with its bytes so far and its size if that was announced. */
  readonly onProgress?: ((bytes: number, total?: number) => void) | undefined;
}

export interface InspectedMessage {
  /** The message to keep in the history: cleaned, and with the caller's own URLs. */
  readonly received: Message;
  /** The same with each fetched URL replaced by the checked copy, and with any conversions added. */
  readonly forAgent: Message;
}

/** Judges an agent's events in order, each chunked artifact as the whole that it forms. */
export interface OutputInspector {
  /**
   * The events that may now be delivered: usually just this one, none while chunks are held back, and
   * several when they are released. A settled status first concludes every open artifact.
   * Fails with INVALID_AGENT_RESPONSE, naming the Part and the rule, or with CONTENT_TYPE_NOT_SUPPORTED
   * for a type that the caller does not accept.
   */
  inspect(event: StreamResponse): MaybePromise<readonly StreamResponse[]>;
}

/** The checked bytes of a Part. */
export interface Content {
  readonly size: number;
  readonly sha256: string;
  readonly mediaType: string;
  stream(): AsyncIterable<Uint8Array>;
  bytes(): Promise<Uint8Array>;
}

/** A file that is too large to travel inline. */
export interface OutgoingFile {
  readonly mediaType: string;
  readonly filename?: string | undefined;
  stream(): AsyncIterable<Uint8Array>;
}

/** Takes objects that a codec has produced, and never changes them. Refusals are A2AErrors with a rule. */
export interface Pipeline {
  inspectMessage(message: Message, inspection: Inspection): MaybePromise<InspectedMessage>;
  /** `task` holds what earlier turns produced, which this one may append to. */
  inspectOutput(inspection: Inspection, task?: Task): OutputInspector;
  /** A URL that has not been fetched yet is fetched now, through the address guard and every stage. */
  open(part: Part, inspection: Inspection): Promise<Content>;
  /** Checks and stores a file, and gives a signed link to it. */
  publish(file: OutgoingFile, inspection: Inspection): Promise<string>;
  /** A stored task, in which the agent's links to its owner's files have at least half their lifetime left. */
  renewLinks(task: Task, owner: Owner): MaybePromise<Task>;
}
