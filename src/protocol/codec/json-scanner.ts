// Looks through JSON text without building it. Syntax is left to JSON.parse, which runs afterwards.
import type { WireLimits } from "../limits.ts";
import {
  duplicateKey,
  notFinite,
  notUnicode,
  tooDeep,
  tooManyKeys,
  tooManyValues,
  Violation,
} from "./violation.ts";

/**
 * Room for the protocol's own structure around the values that the limits speak of. This scan keeps
 * parsing affordable; the Part pipeline applies the exact limits to each value.
 */
export const ENVELOPE_DEPTH = 16;
export const ENVELOPE_VALUES = 20_000;

const QUOTE = 0x22;
const COMMA = 0x2c;
const MINUS = 0x2d;
const BACKSLASH = 0x5c;
const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

/** Every integer of this many digits fits a double. */
const SAFE_DIGITS = 15;
/** Below this, searching an array beats hashing. */
const FEW_KEYS = 16;
const PART_CONTENTS = new Set(["text", "raw", "url", "data"]);
const MOST_OUTER_MEMBERS = 64;

/** An open array or object. One per depth, reused by each container at that depth. */
class Container {
  isObject = false;
  /** The number of the member being read. */
  index = 0;
  key = "";
  private readonly fewKeys: string[] = [];
  private manyKeys: Set<string> | undefined;

  open(isObject: boolean): this {
    this.isObject = isObject;
    this.index = 0;
    this.key = "";
    this.manyKeys = undefined;
    return this;
  }

  /** Returns whether the key is new to this object. */
  addKey(key: string): boolean {
    this.key = key;
    if (this.index >= FEW_KEYS) {
      this.manyKeys ??= new Set(this.fewKeys);
      return this.manyKeys.size < this.manyKeys.add(key).size;
    }
    this.fewKeys[this.index] = key;
    for (let earlier = 0; earlier < this.index; earlier++) if (this.fewKeys[earlier] === key) return false;
    return true;
  }
}

/** `isUnicode` is false when decoding has replaced bad bytes, which the scan then locates. */
export function findViolation(text: string, limits: WireLimits, isUnicode: boolean): Violation | undefined {
  const containers = [new Container()];
  const hasEscapes = text.includes("\\");
  const checkStrings = !isUnicode || (hasEscapes && /\\u[dD][89a-fA-F]/.test(text));
  let current = containers[0] as Container;
  let depth = 0;
  let values = 0;
  let expectsKey = false;

  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      const start = at;
      at = endOfString(text, at);
      if (expectsKey) {
        expectsKey = false;
        const literal = text.slice(start + 1, at);
        const key = hasEscapes && literal.includes("\\") ? JSON.parse(`"${literal}"`) : literal;
        if (!current.addKey(key) && !limits.relaxed?.has("part.duplicate_key")) {
          return repeated(located(duplicateKey(key), containers, depth - 1));
        }
      }
      if (checkStrings && isBroken(text.slice(start, at + 1), isUnicode)) {
        return located(notUnicode(), containers, depth);
      }
    } else if (code === COMMA) {
      expectsKey = current.isObject;
      current.index++;
      if (expectsKey && current.index >= limits.jsonKeys) {
        return located(tooManyKeys(limits.jsonKeys), containers, depth - 1);
      }
      if (++values > limits.jsonValues + ENVELOPE_VALUES) {
        return located(tooManyValues(limits.jsonValues), containers, depth - 1);
      }
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      if (depth === limits.jsonDepth + ENVELOPE_DEPTH)
        return located(tooDeep(limits.jsonDepth), containers, depth);
      expectsKey = code === OPEN_OBJECT;
      // A container's first member has no comma to count it by.
      if (text.charCodeAt(at + 1) !== (expectsKey ? CLOSE_OBJECT : CLOSE_ARRAY)) values++;
      depth++;
      containers[depth] ??= new Container();
      current = (containers[depth] as Container).open(expectsKey);
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (--depth <= 0) return undefined;
      current = containers[depth] as Container;
      expectsKey = false;
    } else if (isDigit(code) || code === MINUS) {
      const start = at;
      let hasExponent = false;
      for (let next = text.charCodeAt(at + 1); isInNumber(next); next = text.charCodeAt(++at + 1)) {
        hasExponent ||= next > 0x39;
      }
      if (hasExponent || at - start >= SAFE_DIGITS) {
        const violation = checkNumber(text.slice(start, at + 1), limits);
        if (violation) return located(violation, containers, depth);
      }
    }
  }
  return undefined;
}

/** The text with all that is nested inside the outer object replaced by null. */
export function outerScalars(text: string): string {
  let kept = "";
  let from = 0;
  let depth = 0;
  let members = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = endOfString(text, at);
    else if (code === COMMA && depth === 1 && ++members > MOST_OUTER_MEMBERS) return "null";
    else if ((code === OPEN_OBJECT || code === OPEN_ARRAY) && ++depth === 2)
      kept += `${text.slice(from, at)}null`;
    else if ((code === CLOSE_OBJECT || code === CLOSE_ARRAY) && --depth === 1) from = at + 1;
  }
  return depth === 0 ? kept + text.slice(from) : "null";
}

function endOfString(text: string, start: number): number {
  for (let end = text.indexOf('"', start + 1); end !== -1; end = text.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(end - 1 - backslashes) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return text.length;
}

function isBroken(literal: string, isUnicode: boolean): boolean {
  if (!isUnicode && (literal.includes("\ufffd") || !literal.isWellFormed())) return true;
  return literal.includes("\\u") && !(JSON.parse(literal) as string).isWellFormed();
}

function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

/** A digit or one of `.eE+-`. */
function isInNumber(code: number): boolean {
  return isDigit(code) || code === 0x2e || code === 0x65 || code === 0x45 || code === 0x2b || code === MINUS;
}

function checkNumber(literal: string, limits: WireLimits): Violation | undefined {
  const number = Number(literal);
  if (Math.abs(number) === Number.POSITIVE_INFINITY) return notFinite();
  if (limits.relaxed?.has("part.number_range")) return undefined;
  if (number === 0 && /^[^e]*[1-9]/i.test(literal)) {
    return new Violation("number_range", "is too small for a double; send it as a string");
  }
  const digits = Math.abs(number) > Number.MAX_SAFE_INTEGER && /^(-?\d+)(?:\.0+)?$/.exec(literal)?.[1];
  // Unchanged means that the same digits come out again, or that the double is that very integer.
  if (!digits || String(number) === digits) return undefined;
  if (Math.abs(number) >= 1e21 && BigInt(number) === BigInt(digits)) return undefined;
  return new Violation("number_range", "is an integer that a double would change; send it as a string");
}

function located(violation: Violation, containers: readonly Container[], depth: number): Violation {
  const steps = containers.slice(1, depth + 1).map(({ isObject, key, index }) => (isObject ? key : index));
  violation.path.unshift(...steps);
  return violation;
}

/** A Part that repeats its content key has two contents. */
function repeated(violation: Violation): Violation {
  const { path } = violation;
  const isContent = path.indexOf("parts") === path.length - 3 && PART_CONTENTS.has(path.at(-1) as string);
  return isContent && path.length >= 3 ? new Violation("oneof", violation.problem, path) : violation;
}
