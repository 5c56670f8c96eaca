// Stage 1. The codecs have already refused what is not a Part at all; this looks at its labels.
import type { Candidate } from "../candidate.ts";
import { mediaTypeOf, parseMediaType } from "../media-types.ts";

const LONGEST_FILENAME = 4096;
/** Joiners stay, since Persian, Indic scripts and emoji are spelled with them. */
const INVISIBLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\u200b\ufeff]/gu;
/** Such as "text" or "image/*": it says nothing false, and senders do copy it from a card's modes. */
const VAGUE_LABEL = /^([\w.+-]{0,64}|[\w*]{1,64}\/\*)$/;

export function checkStructure(candidate: Candidate): void {
  readMediaType(candidate);
  checkFilename(candidate);
}

function readMediaType(candidate: Candidate): void {
  const { part, findings } = candidate;
  const type = findings.mediaType === undefined ? undefined : parseMediaType(findings.mediaType);
  if (type && !type.essence.includes("*")) {
    candidate.type = type;
    return;
  }
  const label = part.mediaType?.trim() ?? "";
  findings.mediaType = mediaTypeOf({ ...part, mediaType: undefined });
  candidate.type = parseMediaType(findings.mediaType ?? "");
  if (part.raw !== undefined && label === "") {
    candidate.breach("part.media_type_missing", "holds bytes and has no mediaType", {
      hint: "Set mediaType, to application/octet-stream if the type is unknown.",
    });
  } else if (part.raw !== undefined || !VAGUE_LABEL.test(part.mediaType ?? "")) {
    candidate.breach("part.media_type_invalid", "has a mediaType that is not of the form type/subtype");
  }
}

export function checkFilename(candidate: Candidate): void {
  const { filename: written } = candidate.part;
  if (written === undefined) return;
  // Normalising can lengthen a name, and takes quadratic time on a long enough one.
  const filename = written.length > LONGEST_FILENAME ? written : cleanFilename(written);
  if (filename !== undefined && filename.length > LONGEST_FILENAME) {
    throw candidate.refusal("part.size", `has a filename of more than ${LONGEST_FILENAME} characters`);
  }
  if (filename === written) return;
  candidate.part = { ...candidate.part, filename };
  if (filename === undefined) delete candidate.part.filename;
}

/** A name that is fit to show. Gives nothing when no name is left. */
export function cleanFilename(filename: string): string | undefined {
  const name = filename.replace(INVISIBLE, "").split(/[/\\]/).findLast(Boolean);
  return name === "." || name === ".." ? undefined : name?.normalize("NFC");
}
