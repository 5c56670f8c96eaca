import { REQUEST_LIMITS } from "../../protocol/limits.ts";
import type { StreamResponse } from "../../protocol/model.ts";
import { methodFor } from "../dialect.ts";
import { LEGACY_JSONRPC } from "./jsonrpc-dialect.ts";

/** What a 0.3 webhook is sent: the bare task or event, as a stream would carry it. */
export function legacyPushBody(event: StreamResponse): string {
  return methodFor(LEGACY_JSONRPC, "subscribeToTask").response.write(event, { limits: REQUEST_LIMITS });
}
