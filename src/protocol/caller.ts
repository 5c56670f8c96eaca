import type { JsonObject } from "./values.ts";

/** Whom a task, context, push config or blob belongs to. To anyone else it does not exist. */
export interface Owner {
  /** Empty for an anonymous caller. */
  readonly principal: string;
  /** Empty when the request names none. */
  readonly tenant: string;
}

/** A caller as authentication established it. */
export interface Identity {
  /** Empty for an anonymous caller. */
  readonly principal: string;
  readonly scopes?: readonly string[];
  readonly claims?: JsonObject;
  /** When the credentials lapse, in epoch milliseconds. */
  readonly expiresAt?: number;
}

export interface Caller extends Identity, Owner {}
