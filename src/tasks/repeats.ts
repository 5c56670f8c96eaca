// A send with the same owner, content and messageId as an earlier one joins that one's task.
import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { toJsonText } from "../protocol/codec/json-writer.ts";
import { A2AError } from "../protocol/errors.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import type { Message, Part } from "../protocol/model.ts";
import { isUniqueId } from "../protocol/parameters.ts";
import type { SendOutcome } from "../store/store.ts";
import type { Core } from "./core.ts";
import type { AdmittedCall } from "./executor.ts";

const FIRST_PAUSE_MS = 10;
const LONGEST_PAUSE_MS = 500;

export function repeatKeyOf(
  message: Message,
  { verdicts, repeatScope = "", deliveryId }: AdmittedCall,
): string | undefined {
  const delivery = isUniqueId(message.messageId) ? "" : deliveryId;
  if (delivery === undefined) return undefined;
  // The pipeline has hashed the content already. What a URL serves may change, so there the URL itself counts.
  const parts = message.parts.map(({ url, filename, mediaType, metadata }) => ({
    url,
    filename,
    mediaType,
    metadata,
  }));
  let text = toJsonText(schemas.Message, { ...message, parts: parts as Part[] });
  for (const { kind, sha256 } of verdicts) text += kind === "url" ? kind : `${kind}${sha256}`;
  return hash("sha256", text + repeatScope + delivery, "base64url");
}

/** Waits until the send that holds the claim, on this replica or another, has an outcome or gives it up. */
export async function awaitClaim(
  core: Core,
  call: AdmittedCall,
  key: string,
): Promise<"claimed" | SendOutcome> {
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    await sleep(pause);
    if (call.signal?.aborted) throw new A2AError("CANCELED", "The caller stopped waiting.");
    core.closing.throwIfAborted();
    const claim = await core.store.claimSend(call.caller, key);
    if (claim !== "pending") return claim;
  }
}
