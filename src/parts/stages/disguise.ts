// Part of stage 4. A program may be sent as a program, but not dressed as something that is safe to open.
import type { Candidate } from "../candidate.ts";
import { formatOf } from "../content/formats.ts";
import { isProgram } from "../content/signatures.ts";
import { isTextual } from "../media-types.ts";

const RUNNABLE_EXTENSION = /^(exe|scr|com|pif|msi|lnk|cpl)$/i;

function seemsHarmless(essence: string, signature: string | undefined): boolean {
  if (essence === signature) return false;
  if (/^(image|audio|video|font)\//.test(essence) || isTextual(essence)) return true;
  return formatOf(essence) !== undefined || /^application\/(rtf|postscript)$/.test(essence);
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
  // A script is honest as text of any kind.
  const isScript = /^#! ?\//.test(head.toString("latin1", 0, 4));
  if (isScript && essence && formatOf(essence)?.tolerates === "nothing")
    return refuse(`declared as ${essence}`);
  if (!isProgram(signature)) return;
  if (essence && seemsHarmless(essence, signature)) return refuse(`declared as ${essence}`);
  const { lookup } = await import("mime-types");
  const named = shownExtensions(candidate)
    .map((extension) => lookup(extension))
    .find((type) => type && seemsHarmless(type, signature));
  if (named) refuse(`with the filename of ${named}`);
}
