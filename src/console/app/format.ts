import type { Owner } from "../../protocol/caller.ts";

const TIME = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const ROUNDED = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });

export function formatClock(at: number): string {
  return new Date(at).toLocaleTimeString(undefined, TIME);
}

/** With the date, unless that is today's. */
export function formatMoment(at: number | undefined): string {
  if (at === undefined) return "–";
  const date = new Date(at);
  if (date.toDateString() === new Date().toDateString()) return formatClock(at);
  return date.toLocaleString(undefined, { year: "numeric", month: "short", day: "numeric", ...TIME });
}

export function formatNumber(value: number | null): string {
  return value === null ? "–" : ROUNDED.format(value);
}

export function formatDuration(ms: number | null): string {
  if (ms === null) return "–";
  return ms < 1000 ? `${ROUNDED.format(ms)} ms` : `${ROUNDED.format(ms / 1000)} s`;
}

export function callerName({ principal, tenant }: Owner): string {
  return (principal || "anonymous") + (tenant && `, tenant ${tenant}`);
}
