import { hash } from "node:crypto";

/** 132 bits of SHA-256, in 22 characters of which none is special to SQL's LIKE. */
export function digest(text: string): string {
  return hash("sha256", text, "base64").slice(0, 22);
}
