export type JsonValue = null | boolean | number | string | JsonValue[] | JsonObject;

export interface JsonObject {
  [key: string]: JsonValue;
}

/** Exactly one of the members of `T`. Testing a member against `undefined` narrows to it. */
export type OneOf<T> = {
  [Chosen in keyof T]: { [Key in Chosen]: T[Key] } & { [Key in Exclude<keyof T, Chosen>]?: undefined };
}[keyof T];

/** Lets a step that usually has nothing to wait for skip the cost of a promise. */
export type MaybePromise<T> = T | Promise<T>;

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Assigns a key that someone else chose. Plain assignment would let "__proto__" swap the prototype. */
export function setMember<T>(target: Record<string, T>, key: string, value: T): void {
  if (key === "__proto__") {
    Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    target[key] = value;
  }
}

/** `{ ...base, ...more }` for hot paths. Node 20 spends 2 µs on a spread that goes on to add members. */
export function extended<Base extends object, More extends object>(base: Base, more: More): Base & More {
  return Object.assign({}, base, more);
}

/**
 * A string built by concatenation is a tree of its pieces until something reads it. Reading it now joins
 * them, so that a string which will be kept costs the garbage collector one object instead of dozens.
 */
export function flattened(text: string): string {
  /^/.test(text);
  return text;
}

/** Views bytes as a Buffer without copying them. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
