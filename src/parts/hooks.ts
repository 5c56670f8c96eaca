// What users can plug into the pipeline.
import type { Owner } from "../protocol/caller.ts";
import type { Part } from "../protocol/model.ts";
import type { MaybePromise } from "../protocol/values.ts";
import type { Content } from "./inspection.ts";

/** Whether a Part is on its way to the agent or comes from it. */
export type Direction = "input" | "output";

export interface Scanner {
  /** Recorded in each verdict. */
  readonly name: string;
  /** The most that it reads to the end, as a file or as the expanded content of an archive. */
  readonly maxSize?: number | undefined;
  /** Gives the name of what it found, or nothing for a clean file. Must reject when it cannot tell. */
  scan(content: Content, signal: AbortSignal): Promise<string | undefined>;
}

export interface PartContext {
  /** Such as `message.parts[2]`. */
  readonly path: string;
  readonly direction: Direction;
  readonly owner: Owner;
  /** Absent for a URL that was not fetched. It can be read only until the function returns. */
  readonly content: Content | undefined;
  readonly signal: AbortSignal;
}

/** Gives a reason to refuse the Part, which the caller will read, or nothing to let it pass. */
export type CustomRule = (part: Part, context: PartContext) => MaybePromise<string | undefined>;

/** Gives a Part for the agent to receive after the original, or nothing. */
export type Conversion = (part: Part, context: PartContext) => MaybePromise<Part | undefined>;
