import { isAscii } from "node:buffer";
import { isJson, type MediaType } from "../media-types.ts";

function markedCharset(head: Buffer): string | undefined {
  const mark = head.toString("hex", 0, 4);
  if (mark === "fffe0000" || mark === "0000feff") return "utf-32";
  if (mark.startsWith("fffe")) return "utf-16le";
  return mark.startsWith("feff") ? "utf-16be" : undefined;
}

/** The charset that text is bound to. Text that names none may be in any, except that JSON is Unicode. */
export function charsetOf(type: MediaType, head: Buffer): string | undefined {
  const declared = type.parameters.get("charset")?.toLowerCase();
  // Plain "utf-16" leaves the byte order to the mark, and without one either order is met.
  if (declared === "utf-16") return markedCharset(head) ?? (head[0] === 0 ? "utf-16be" : "utf-16le");
  return declared || markedCharset(head) || (isJson(type.essence) ? "utf-8" : undefined);
}

/** Whether its characters hold zero bytes. */
export function isWide(charset: string | undefined): boolean {
  return charset !== undefined && /^(utf-?(16|32)|ucs|unicode)/.test(charset);
}

/** Says whether the next chunk continues valid text. Given no chunk, it says whether the text may end. */
export type CharsetCheck = (chunk?: Uint8Array) => boolean;

/** Gives nothing for a charset that this runtime does not know, which cannot be contradicted. */
export function checkFor(charset: string): CharsetCheck | undefined {
  // TextDecoder would read ASCII as windows-1252, where every byte is valid.
  if (/^(us-)?ascii$/.test(charset)) return (chunk) => chunk === undefined || isAscii(chunk);
  let decoder: InstanceType<typeof TextDecoder>;
  try {
    decoder = new TextDecoder(charset, { fatal: true });
  } catch {
    return undefined;
  }
  return (chunk) => {
    try {
      decoder.decode(chunk, { stream: chunk !== undefined });
      return true;
    } catch {
      return false;
    }
  };
}
