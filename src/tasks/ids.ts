import { hash, randomUUID } from "node:crypto";
import type { Owner } from "../protocol/caller.ts";
import { flattened } from "../protocol/values.ts";

let latest = { at: 0, prefix: "" };

/** A version 7 UUID. Ids made in sequence sort together, which keeps a store's index writes on few pages. */
export function newId(): string {
  const now = Date.now();
  if (now !== latest.at) {
    const time = now.toString(16).padStart(12, "0");
    latest = { at: now, prefix: `${time.slice(0, 8)}-${time.slice(8)}-7` };
  }
  return flattened(latest.prefix + randomUUID().slice(latest.prefix.length));
}

/** A version 8 UUID that stands for `id` among one owner's ids, and for nothing among another's. */
export function ownersId(owner: Owner, id: string): string {
  const hex = hash("sha256", ownedKey(owner, id));
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-8${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

/** The lengths keep one owner's names from running into another's. */
export function ownedKey({ principal, tenant }: Owner, id: string): string {
  return `${principal.length}:${tenant.length}:${principal}${tenant}${id}`;
}
