import { z } from "zod";

const BYTES_PER: Readonly<Record<string, number>> = {
  "": 1,
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  tb: 1e12,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
  tib: 2 ** 40,
};

const MILLISECONDS_PER = new Map(
  (
    [
      [1, "ms millisecond milliseconds"],
      [1000, "s sec secs second seconds"],
      [60_000, "m min mins minute minutes"],
      [3_600_000, "h hr hrs hour hours"],
      [86_400_000, "d day days"],
      [604_800_000, "w week weeks"],
    ] as const
  ).flatMap(([length, names]) => names.split(" ").map((name) => [name, length] as const)),
);

function readBytes(text: string): number {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?)\s*([kmgt]i?b|b)?$/.exec(text.toLowerCase()) ?? [];
  return Number(amount) * (BYTES_PER[unit] ?? Number.NaN);
}

function readMilliseconds(text: string): number {
  if (text === "0") return 0;
  // A capital M is minutes to some tools and months to others.
  if (/\d\s*M$/.test(text)) return Number.NaN;
  let total = 0;
  const rest = text.toLowerCase().replace(/(\d+(?:\.\d+)?)\s*([a-z]+)\s*/gy, (_, amount, unit) => {
    total += Number(amount) * (MILLISECONDS_PER.get(unit) ?? Number.NaN);
    return "";
  });
  return text !== "" && rest === "" ? total : Number.NaN;
}

/** A number, or text that `read` turns into one. */
function quantity(read: (text: string) => number, problem: string): z.ZodType<number, number | string> {
  return z.custom<number | string>().transform((written, context) => {
    const amount = typeof written === "string" ? Math.round(read(written.trim())) : written;
    if (Number.isSafeInteger(amount) && amount >= 0) return amount;
    context.addIssue({ code: "custom", message: problem });
    return z.NEVER;
  });
}

/** Bytes, as a number or as text such as "32MiB" or "10 MB". */
export const byteSize = quantity(
  readBytes,
  "must be a size such as 512KiB, 32MiB or 10MB, or a number of bytes",
).meta({ type: ["string", "integer"], examples: ["32MiB"] });

/**
 * Milliseconds, from text such as "30s", "1h30m" or "7d". Code may also give a number of milliseconds,
 * as it does to Node. A file may not, since its reader could as well take 30 for seconds.
 */
export const duration = quantity(
  readMilliseconds,
  "must be a duration with a unit, such as 500ms, 30s, 5m, 2h or 7d",
).meta({ type: "string", examples: ["30s"] });

/** Node fires a timer at once if it is set for longer than 2^31 ms. */
const LONGEST_WAIT_MS = 24 * 86_400_000;

/** A duration that a timer can wait for. */
export const timeoutSetting = duration.refine(
  (ms) => ms > 0 && ms <= LONGEST_WAIT_MS,
  "must be more than 0, and at most 24d",
);

/** A file or folder. In a settings file it is relative to that file, in code to the working directory. */
export const filePath = z.string().min(1).meta({ "x-path": true });
