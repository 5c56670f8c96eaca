import { createInterface } from "node:readline/promises";
import { usageError } from "../failure.ts";
import { inertLine } from "./text.ts";

/** Asks before a step that cannot be undone. Where nobody can answer, only --yes will do. */
export async function confirm(question: string, { yes }: { readonly yes?: boolean }): Promise<boolean> {
  if (yes) return true;
  if (!process.stdin.isTTY)
    throw usageError("Nothing was changed, as there is no terminal to ask on.", "Add --yes.");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return /^y(es)?$/i.test(
      (await terminal.question(`${inertLine(question)} [y/N] `).catch(() => "")).trim(),
    );
  } finally {
    terminal.close();
  }
}
