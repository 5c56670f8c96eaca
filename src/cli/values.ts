// Reads the values of flags that the grammar leaves as text.
import { z } from "zod";
import { unlessAborted } from "../client/watchdog.ts";
import { duration, timeoutSetting } from "../protocol/settings/pieces.ts";
import { usageError } from "./failure.ts";

export function timeoutOf(text: string): number {
  const { data: milliseconds } = timeoutSetting.safeParse(text);
  if (milliseconds !== undefined) return milliseconds;
  throw usageError("--timeout must be a duration with a unit, up to 24d.", "Write it like 500ms, 30s or 5m.");
}

/** Holds work that takes no signal to --timeout. */
export function within<T>(timeout: string | undefined, work: () => Promise<T>): Promise<T> {
  const signal = timeout === undefined ? undefined : AbortSignal.timeout(timeoutOf(timeout));
  return unlessAborted(work(), signal);
}

/** Epoch milliseconds, from an ISO 8601 time or from a duration before now. */
export function momentOf(flag: string, text: string): number {
  const { data: ago } = duration.safeParse(text);
  if (ago !== undefined) return Date.now() - ago;
  // Date.parse would also guess at 01/02/2027, and would read a date alone as UTC but a time as local.
  const time = z.iso.date().safeParse(text).success ? `${text}T00:00` : text.replace(" ", "T");
  if (z.iso.datetime({ local: true, offset: true }).safeParse(time).success) return Date.parse(time);
  throw usageError(
    `${flag} must be a time or a duration.`,
    "Write it like 2h, 30d, 2027-01-31 or 2027-01-31T09:30:00Z.",
  );
}
