import { dirname } from "node:path";
import type * as Yaml from "yaml";
import type { z } from "zod";
import { A2AError } from "../errors.ts";
import { fold, Interpreter, Written } from "./interpret.ts";
import { invalidSettings, type Path, validate } from "./problems.ts";
import { readText } from "./text-file.ts";

const SYNTAX_FIXES: Partial<Record<Yaml.ErrorCode, string>> = {
  TAB_AS_INDENT: "Indent with spaces.",
  DUPLICATE_KEY: "Remove one of the two.",
  MULTIPLE_DOCS: 'Remove the "---" line.',
  BAD_DQ_ESCAPE: "Use single quotes around text that holds a backslash.",
};
/** The library's default would stop a hundred agents from sharing one section. */
const MOST_ALIASES = 10_000;
const USUAL_SYNTAX_FIX = "Check the indentation, and quote a value that holds any of : # { [ * & !";

/** The offset of the deepest part of `path` that is written in the file. */
function offsetOf(yaml: typeof Yaml, document: Yaml.Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    if (yaml.isAlias(node)) node = node.resolve(document);
    const pairs = yaml.isMap(node) ? node.items : [];
    const pair =
      pairs.find(({ key }) => String(key) === step) ??
      pairs.find(({ key }) => fold(String(key)) === fold(String(step)));
    node = yaml.isSeq(node) ? node.items[Number(step)] : pair?.value;
    const start = pair?.key ?? node;
    if (!yaml.isNode(start)) break;
    offset = start.range?.[0] ?? offset;
  }
  return offset;
}

/**
 * Reads settings from a YAML or JSON file. A value may come from `${ENVIRONMENT_VARIABLE}` or
 * `${file:path}`, and paths are relative to the file. Throws INVALID_CONFIGURATION with file, line and fix.
 */
export async function readSettingsFile<Schema extends z.ZodType>(
  schema: Schema,
  path: string,
): Promise<z.output<Schema>> {
  const text = readText(path).replace(/\r\n?/g, "\n");
  // A save that failed must not pass for a wish to have every default, least of all in a policy.
  if (text.trim() === "") {
    throw new A2AError("INVALID_CONFIGURATION", `${path} is empty.`, {
      rule: "settings.syntax",
      hint: "Write its settings, or {} to take every default.",
    });
  }
  const yaml = await import("yaml");
  const lineCounter = new yaml.LineCounter();
  // Pretty errors quote the line, which may hold a secret.
  const document = yaml.parseDocument(text, {
    lineCounter,
    merge: true,
    stringKeys: true,
    prettyErrors: false,
  });
  const at = (offset: number): string => `${path}:${lineCounter.linePos(offset).line}: `;
  // Text copied from a web page has these, and they look like any other space.
  const oddSpace = text.search(/(?<=^ *|[:-])\u00a0/m);
  const hint = oddSpace < 0 ? undefined : `${at(oddSpace)}Replace the no-break spaces with plain ones.`;
  const malformed = (offset: number, problem: string, fix = USUAL_SYNTAX_FIX): A2AError =>
    new A2AError("INVALID_CONFIGURATION", `${at(offset)}${problem}. ${fix}`, {
      rule: "settings.syntax",
      hint,
    });

  // A warning, such as an unknown tag, means that part of a value was dropped.
  const [fault] = [...document.errors, ...document.warnings];
  const fence = fault ? text.search(/^```/m) : -1;
  if (fence >= 0) throw malformed(fence, "This is a Markdown code fence", "Remove the ``` lines.");
  if (fault) throw malformed(fault.pos[0], fault.message.split(/[:;] /)[0] ?? "", SYNTAX_FIXES[fault.code]);
  yaml.visit(document, {
    Alias(_, alias): void {
      if (!alias.resolve(document)) throw malformed(alias.range?.[0] ?? 0, "No anchor has this name");
    },
    Scalar(role, scalar): void {
      if (role === "key" || scalar.value === null) return;
      scalar.value = new Written(scalar.value, scalar.source ?? String(scalar.value));
    },
  });

  const interpreter = new Interpreter(schema, dirname(path));
  let value: unknown;
  try {
    value = interpreter.read(document.toJS({ maxAliasCount: MOST_ALIASES }));
  } catch {
    throw malformed(
      0,
      "The anchors cannot be expanded",
      "Look for a loop, or a << whose value is no section.",
    );
  }
  const { problems } = interpreter;
  const result = problems.length > 0 ? { problems } : validate(schema, value);
  if ("value" in result) return result.value;
  throw invalidSettings(result.problems, (setting) => at(offsetOf(yaml, document, setting))).with({ hint });
}
