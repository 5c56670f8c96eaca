import { destination, pino, stdTimeFunctions } from "pino";
import type { Logger } from "../../protocol/logger.ts";

const DEEPEST_CAUSE = 5;

/** Libraries hang requests, rows and credentials on their errors, so only these members are kept. */
function describeError(error: unknown, depth = 0): unknown {
  if (!(error instanceof Error)) return typeof error === "string" ? error : typeof error;
  const { name, message, stack, code, cause } = error as NodeJS.ErrnoException;
  const hasCause = cause !== undefined && depth < DEEPEST_CAUSE;
  return { type: name, message, code, stack, cause: hasCause ? describeError(cause, depth + 1) : undefined };
}

/** One JSON object to a line, on standard error unless `output` is given. */
export function createLogger(
  level: string,
  output: { write(line: string): void } = destination({ dest: 2, sync: true }),
): Logger & { level: string } {
  return pino(
    {
      level,
      base: null,
      timestamp: stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
      serializers: { err: describeError },
    },
    output,
  );
}

export function loggerFor(agent: string, logger: Logger): Logger {
  const at =
    (level: keyof Logger): Logger["info"] =>
    (fields, message) =>
      logger[level]({ agent, ...fields }, message);
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}
