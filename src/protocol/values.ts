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

/** Views bytes as a Buffer without copying them. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
