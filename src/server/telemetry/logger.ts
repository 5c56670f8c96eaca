import { destination, pino, stdTimeFunctions } from "pino";
import type { Logger } from "../../protocol/logger.ts";
import { isRecord } from "../../protocol/values.ts";

const DEEPEST_CAUSE = 5;

/** Libraries hang requests, rows and credentials on their errors, so only these members are kept. */
function describeError(error: unknown, depth = 0): unknown {
  if (!isRecord(error) || typeof error.message !== "string")
    return typeof error === "string" ? error : typeof error;
  const { name, message, stack, code, cause } = error;
  const hasCause = cause !== undefined && depth < DEEPEST_CAUSE;
  return { name, message, code, stack, cause: hasCause ? describeError(cause, depth + 1) : undefined };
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

function editing(logger: Logger, edit: (fields: object) => object | undefined): Logger {
  const at =
    (level: keyof Logger): Logger["info"] =>
    (fields, message) => {
      const edited = edit(fields);
      if (edited) logger[level](edited, message);
    };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

export function loggerFor(agent: string, logger: Logger): Logger {
  return editing(logger, (fields) => ({ agent, ...fields }));
}

/** For an application's own logger, since pino by default writes every member of an error. */
export function withBareErrors(logger: Logger): Logger {
  return editing(logger, (fields) =>
    "err" in fields ? { ...fields, err: describeError(fields.err) } : fields,
  );
}

/** Drops each line for which `hasRoom` says no. */
export function rationed(logger: Logger, hasRoom: () => boolean): Logger {
  return editing(logger, (fields) => (hasRoom() ? fields : undefined));
}
