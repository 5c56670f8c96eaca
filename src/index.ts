// The public library.
export type { Caller, Identity } from "./protocol/caller.ts";
export { A2AError, type Reason } from "./protocol/errors.ts";
export type { Logger } from "./protocol/logger.ts";
export * from "./protocol/model.ts";
export type { JsonObject, JsonValue } from "./protocol/values.ts";
