import { Violation } from "./violation.ts";

export interface Instant {
  readonly seconds: number;
  readonly nanos: number;
}

const RFC_3339 = /^(\d{4}-\d\d-(\d\d))[Tt]((?:[01]\d|2[0-3]):\d\d:\d\d)(?:\.(\d{1,9}))?([Zz]|[+-]\d\d:\d\d)$/;
const FIRST_SECOND = Date.parse("0001-01-01T00:00:00Z") / 1000;
const LAST_SECOND = Date.parse("9999-12-31T23:59:59Z") / 1000;

// A busy server handles the same moment many times over, and date arithmetic is slow.
let latest = { text: "1970-01-01T00:00:00.000Z", seconds: 0, nanos: 0 };

export function parseTimestamp(text: string): Instant {
  if (text === latest.text) return latest;
  const [, date, day, time, fraction = "", zone = ""] = RFC_3339.exec(text) ?? [];
  const milliseconds = Date.parse(`${date}T${time}${zone.toUpperCase()}`);
  // Date.parse rolls 30 February over into March.
  if (
    Number.isNaN(milliseconds) ||
    (Number(day) > 28 && new Date(date as string).getUTCDate() !== Number(day))
  ) {
    throw notATimestamp();
  }
  return { seconds: milliseconds / 1000, nanos: Number(fraction.padEnd(9, "0")) };
}

/** UTC with milliseconds, or with as many more digits as it takes to lose nothing. */
export function formatTimestamp({ seconds, nanos }: Instant): string {
  if (seconds === latest.seconds && nanos === latest.nanos) return latest.text;
  if (seconds < FIRST_SECOND || seconds > LAST_SECOND || nanos < 0 || nanos >= 1e9) throw notATimestamp();
  const digits = nanos % 1e6 === 0 ? 3 : nanos % 1e3 === 0 ? 6 : 9;
  const fraction = String(nanos).padStart(9, "0").slice(0, digits);
  latest = { text: `${new Date(seconds * 1000).toISOString().slice(0, 20)}${fraction}Z`, seconds, nanos };
  return latest.text;
}

export function timestampNow(): string {
  const now = Date.now();
  return formatTimestamp({ seconds: Math.floor(now / 1000), nanos: (now % 1000) * 1e6 });
}

export function epochMilliseconds(timestamp: string): number {
  const { seconds, nanos } = parseTimestamp(timestamp);
  return seconds * 1000 + Math.floor(nanos / 1e6);
}

function notATimestamp(): Violation {
  return new Violation("type", "must be a timestamp such as 2027-01-31T09:30:00.000Z");
}
