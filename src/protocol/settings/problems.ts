import { closestMatch } from "leven";
import { z } from "zod";
import { A2AError } from "../errors.ts";

export type Path = readonly PropertyKey[];

/** What is wrong with one setting. It never quotes the value, which may be a secret. */
export interface Problem {
  readonly path: Path;
  readonly message: string;
}

const PROBLEMS_SHOWN = 10;

const KINDS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "a section of settings",
  record: "a section of named entries",
};

/** "Did you mean ...?" when one choice is near to what was written, and otherwise all the choices. */
export function suggest(written: unknown, choices: readonly string[]): string {
  const text = String(written).toLowerCase();
  const lowered = choices.map((choice) => choice.toLowerCase());
  const nearest = closestMatch(text, lowered, { maxDistance: text.length < 4 ? 1 : 2 + (text.length >> 3) });
  if (nearest !== undefined) return `Did you mean "${choices[lowered.indexOf(nearest)]}"?`;
  return `Choose from: ${choices.join(", ")}.`;
}

function word(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is required";
  const known = issue.inst instanceof z.ZodObject ? Object.keys(issue.inst.shape) : [];
  switch (issue.code) {
    case "invalid_type": {
      const members = known.length > 0 ? `, with any of: ${known.join(", ")}` : "";
      return `must be ${KINDS[issue.expected] ?? `a ${issue.expected}`}${members}`;
    }
    case "invalid_value":
      return `has an unknown value. ${suggest(issue.input, issue.values.map(String))}`;
    case "unrecognized_keys":
      // One line for each key, which problemsIn() takes apart again.
      return issue.keys.map((key) => `is not a setting. ${suggest(key, known)}`).join("\n");
    case "invalid_format":
      return issue.format === "url" ? "must be a full URL, such as https://agent.example.com" : undefined;
    case "too_small":
      return issue.origin === "number" || issue.minimum !== 1
        ? `must be ${issue.inclusive ? "at least" : "more than"} ${issue.minimum}${unitOf(issue.origin)}`
        : "must not be empty";
    case "too_big":
      return `must be ${issue.inclusive ? "at most" : "less than"} ${issue.maximum}${unitOf(issue.origin)}`;
    default:
      return undefined;
  }
}

function unitOf(origin: string): string {
  return { string: " characters long", array: " entries long" }[origin] ?? "";
}

function problemsIn(issues: readonly z.core.$ZodIssue[], parent: Path): Problem[] {
  return issues.flatMap((issue) => {
    const path = [...parent, ...issue.path];
    if (issue.code === "unrecognized_keys") {
      const messages = issue.message.split("\n");
      return issue.keys.map((key, at) => ({ path: [...path, key], message: messages[at] ?? issue.message }));
    }
    if (issue.code === "invalid_key") return problemsIn(issue.issues, path);
    if (issue.code !== "invalid_union" || issue.errors.length === 0) return { path, message: issue.message };

    // The form that the writer meant is one of the right kind, and of those the one with least wrong.
    const forms = issue.errors.map((errors) => problemsIn(errors, path));
    const [meant] = forms
      .filter((form) => form.some((problem) => problem.path.length > path.length))
      .sort((one, other) => one.length - other.length);
    const alternatives = new Set(forms.flat().map((problem) => problem.message.replace(/\.$/, "")));
    return meant ?? { path, message: [...alternatives].join(", or it ") };
  });
}

export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
): { value: z.output<Schema> } | { problems: Problem[] } {
  const result = schema.safeParse(value, { error: word });
  return result.success ? { value: result.data } : { problems: problemsIn(result.error.issues, []) };
}

/** One error for all the problems, a line each. `locate` says where a setting was written. */
export function invalidSettings(problems: readonly Problem[], locate: (path: Path) => string): A2AError {
  const lines = problems.slice(0, PROBLEMS_SHOWN).map(({ path, message }) => {
    const subject = z.core.toDotPath(path) || "The top level";
    // A lower-case message continues the sentence that the setting's name begins.
    const sentence = /^[a-z]/.test(message) ? `${subject} ${message}` : `${subject}: ${message}`;
    return `${locate(path)}${sentence}${/[.?]$/.test(sentence) ? "" : "."}`;
  });
  if (problems.length > lines.length) lines.push(`There are ${problems.length - lines.length} more.`);
  return new A2AError("INVALID_CONFIGURATION", lines.join("\n"), {
    rule: "settings.invalid",
    field: z.core.toDotPath(problems[0]?.path ?? []) || undefined,
  });
}
