export const KiB = 1024;
export const MiB = 1024 * KiB;

/** Bounds on one request or reply, applied while it is decoded. They mean the same on every binding. */
export interface WireLimits {
  /** Encoded size, after any decompression. */
  readonly bytes: number;
  /** Nesting of one `data` or `metadata` value. */
  readonly jsonDepth: number;
  /** Keys in one object. */
  readonly jsonKeys: number;
  /** Values in all. */
  readonly jsonValues: number;
  /** Rules that decoding lets pass. Only `part.number_range` and `part.duplicate_key` can be. */
  readonly relaxed?: ReadonlySet<string>;
}

export const REQUEST_LIMITS: WireLimits = {
  bytes: 32 * MiB,
  jsonDepth: 64,
  jsonKeys: 100_000,
  jsonValues: 2_000_000,
};

/** A reply holds a whole task, so it may be several requests large. */
export function replyLimitsFor(request: WireLimits): WireLimits {
  return { ...request, bytes: request.bytes * 4, jsonValues: request.jsonValues * 4 };
}
