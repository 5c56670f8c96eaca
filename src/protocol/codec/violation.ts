import { A2AError } from "../errors.ts";

export type ViolationKind =
  | "type"
  | "oneof"
  | "required"
  | "base64"
  | "encoding"
  | "duplicate_key"
  | "json_depth"
  | "json_keys"
  | "json_values"
  | "number_range";

export type PathStep = string | number;

const PART_PATH = /^(?:\w+(?:\[\d+\])?\.)*?parts\[\d+\]/;
const LONGEST_PATH_SHOWN = 200;

/**
 * A fault in the input, thrown from deep inside a codec. It collects its path while the stack unwinds,
 * so that valid input pays nothing for tracking one.
 */
export class Violation {
  readonly kind: ViolationKind;
  readonly problem: string;
  readonly path: PathStep[];

  constructor(kind: ViolationKind, problem: string, path: PathStep[] = []) {
    this.kind = kind;
    this.problem = problem;
    this.path = path;
  }

  /** Inside a Part, the rule is one of the Part rules and the field is that Part. */
  toError(): A2AError {
    const path = formatPath(this.path);
    const part = PART_PATH.exec(path)?.[0];
    return new A2AError("INVALID_PARAMS", `${path || "The value"} ${this.problem}.`, {
      rule: `${part ? "part" : "request"}.${this.kind}`,
      field: part ?? (path || undefined),
    });
  }
}

/** Notes the step through which an error is passing. */
export function within(step: PathStep, error: unknown): unknown {
  if (error instanceof Violation) error.path.unshift(step);
  return error;
}

/** Turns a violation into the public error as it leaves the codecs. `root` is where the input sits. */
export function published(error: unknown, root: readonly PathStep[] = []): unknown {
  if (!(error instanceof Violation)) return error;
  error.path.unshift(...root);
  return error.toError();
}

function formatPath(path: readonly PathStep[]): string {
  const steps = path.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return /^\w+$/.test(step) ? `.${step}` : `[${JSON.stringify(step.slice(0, 64).toWellFormed())}]`;
  });
  const text = steps.join("").replace(/^\./, "");
  return text.length > LONGEST_PATH_SHOWN ? `${text.slice(0, LONGEST_PATH_SHOWN).toWellFormed()}…` : text;
}

export function tooDeep(limit: number): Violation {
  return new Violation("json_depth", `is nested more than ${limit} levels deep`);
}

export function tooManyKeys(limit: number): Violation {
  return new Violation("json_keys", `has more than ${limit} keys`);
}

export function tooManyValues(limit: number): Violation {
  return new Violation("json_values", `takes the total past ${limit} values`);
}

export function notFinite(): Violation {
  return new Violation("number_range", "is not a finite number; send it as a string");
}

export function notUnicode(): Violation {
  return new Violation("encoding", "is not well-formed Unicode");
}

export function duplicateKey(key: string): Violation {
  return new Violation("duplicate_key", "is given more than once", [key]);
}
