// Part of stage 4. A program may be sent as a program, but not dressed as something that is safe to open.
import type { Candidate } from "../candidate.ts";
import { formatOf } from "../content/formats.ts";
import { isProgram } from "../content/signatures.ts";
import { isTextual } from "../media-types.ts";

const RUNNABLE_EXTENSION = /^(exe|scr|com|pif|msi|lnk|cpl)$/i;

/** For a script `program` is undefined. It is honest as text, and as a .ts file, which tables call video. */
function seemsHarmless(essence: string, program: string | undefined): boolean {
  if (essence === program || essence === "application/java-archive") return false;
  if (formatOf(essence) !== undefined) return true;
  if (program === undefined) return false;
  return /^(image|audio|video|font)\/|^application\/(rtf|postscript)$/.test(essence) || isTextual(essence);
}

/** The extensions that a person would judge the file by: the last, and the one that "a.pdf.exe" shows. */
function shownExtensions({ part }: Candidate): string[] {
  const name =
    part.filename ??
    URL.parse(part.url ?? "")
      ?.pathname.split("/")
      .at(-1) ??
    "";
  const extensions = name
    .split(".")
    .slice(1)
    .map((extension) => extension.trim())
    .filter(Boolean);
  return extensions.slice(RUNNABLE_EXTENSION.test(extensions.at(-1) ?? "") ? -2 : -1);
}

export async function checkDisguise(
  candidate: Candidate,
  head: Buffer,
  signature: string | undefined,
): Promise<void> {
  const essence = candidate.type?.essence;
  const refuse = (disguise: string): void => candidate.breach("part.executable", `is a program ${disguise}`);
  const isScript = signature === undefined && /^#![ \t]*\//.test(head.toString("latin1", 0, 8));
  if (!isScript && !isProgram(signature)) return;
  if (essence && seemsHarmless(essence, signature)) return refuse(`declared as ${essence}`);
  const { lookup } = await import("mime-types");
  const named = shownExtensions(candidate)
    .map((extension) => lookup(extension))
    .find((type) => type && seemsHarmless(type, signature));
  if (named) refuse(`with the filename of ${named}`);
}
