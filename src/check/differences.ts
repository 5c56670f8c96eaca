import { printable } from "../negotiation/refusal.ts";
import { isRecord, type JsonValue } from "../protocol/values.ts";
import type { Difference, Result } from "./report.ts";

export const MOST_DIFFERENCES = 12;
/** Of two long texts, this much is shown before the place where they part. */
const LEAD = 24;
const SHOWN = 80;

type Side = JsonValue | undefined;

/** Where two values differ, field by field. */
export function contrast(
  reference: string,
  expected: JsonValue,
  actual: JsonValue,
): Required<Pick<Result, "reference" | "differences">> {
  const differences: Difference[] = [];
  for (const difference of walk("", expected, actual)) {
    if (differences.push(difference) === MOST_DIFFERENCES) break;
  }
  return { reference, differences };
}

export function pathTo(parent: string, key: string): string {
  return /^[A-Za-z_]\w*$/.test(key) ? `${parent}${parent && "."}${key}` : `${parent}[${JSON.stringify(key)}]`;
}

function* walk(path: string, expected: Side, actual: Side): Generator<Difference> {
  if (Array.isArray(expected) && Array.isArray(actual)) {
    for (let at = 0; at < Math.max(expected.length, actual.length); at++)
      yield* walk(`${path}[${at}]`, expected[at], actual[at]);
  } else if (isRecord(expected) && isRecord(actual)) {
    const [ours, theirs] = [new Map(Object.entries(expected)), new Map(Object.entries(actual))];
    for (const key of new Set([...ours.keys(), ...theirs.keys()]))
      yield* walk(pathTo(path, key), ours.get(key), theirs.get(key));
  } else if (expected !== actual) {
    yield differenceAt(path, expected, actual);
  }
}

export function differenceAt(path: string, expected: Side, actual: Side): Difference {
  const [one = "", other = ""] = [JSON.stringify(expected), JSON.stringify(actual)];
  let parting = 0;
  while (parting < one.length && one[parting] === other[parting]) parting++;
  const from = parting > SHOWN - LEAD ? parting - LEAD : 0;
  const excerpt = (text: string): string =>
    printable(
      `${from > 0 ? "…" : ""}${text.slice(from, from + SHOWN)}${text.length > from + SHOWN ? "…" : ""}`,
    );
  return {
    path: printable(path),
    ...(one && { expected: excerpt(one) }),
    ...(other && { actual: excerpt(other) }),
  };
}
