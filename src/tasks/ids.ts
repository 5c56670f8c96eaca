import { hash, randomUUID } from "node:crypto";
import type { Owner } from "../protocol/caller.ts";

/** A version 7 UUID. Ids made in sequence sort together, which keeps a store's index writes on few pages. */
export function newId(): string {
  const time = Date.now().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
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
