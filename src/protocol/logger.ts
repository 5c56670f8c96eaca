/** The subset of pino's interface that Parley logs through. Fields never hold secrets or content. */
export interface Logger {
  debug(fields: object, message: string): void;
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

const ignore = (): void => {};

export const SILENT: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };
