// The differences that 0.3's JSON and protobuf forms have in common.
import type { Fields } from "../../protocol/codec/presence.ts";
import type { Part } from "../../protocol/model.ts";
import { isRecord } from "../../protocol/values.ts";
import { cannotCarry } from "../dialect.ts";
import type { Difference } from "./translation.ts";

/** The official SDKs' mark on a data Part whose value is no object, and so sits under `value`. */
const WRAPPED_DATA = "data_part_compat";
/** 0.3 gives only files a media type and a name. Those of other Parts travel in metadata, under this key. */
const LABELS = "urn:parley:part";

/** The `data` and `metadata` of a text or data Part as 0.3 holds them. */
export function lowerInline({ text, data, metadata, mediaType, filename }: Part): {
  data: unknown;
  metadata: Fields | undefined;
} {
  const isWrapped = data !== undefined && !isRecord(data);
  const isImplied = !mediaType || mediaType === (text === undefined ? "application/json" : "text/plain");
  const additions = {
    ...(isWrapped && { [WRAPPED_DATA]: true }),
    ...((filename || !isImplied) && {
      [LABELS]: { ...(!isImplied && { mediaType }), ...(filename && { filename }) },
    }),
  };
  // The reader would act on such a key, and so change the Part.
  if (metadata && (LABELS in metadata || (data !== undefined && WRAPPED_DATA in metadata))) {
    throw cannotCarry(`a Part whose metadata has the key ${LABELS} or ${WRAPPED_DATA}`);
  }
  return {
    data: isWrapped ? { value: data } : data,
    metadata: Object.keys(additions).length > 0 ? { ...metadata, ...additions } : metadata,
  };
}

/** Undoes `lowerInline`, on a Part that is otherwise in the 1.0 spelling. */
export function liftInline(part: Fields): Fields {
  const { data, metadata } = part;
  if (!isRecord(metadata) || (part.text === undefined && data === undefined)) return part;
  const lifted = { ...part };
  const rest = { ...metadata };
  if (rest[WRAPPED_DATA] === true && isRecord(data) && Object.keys(data).join() === "value") {
    lifted.data = data.value;
    delete rest[WRAPPED_DATA];
  }
  const labels = rest[LABELS];
  if (isRecord(labels)) {
    Object.assign(lifted, { mediaType: labels.mediaType, filename: labels.filename });
    delete rest[LABELS];
  }
  const remaining = Object.keys(rest).length;
  return { ...lifted, metadata: remaining === 0 && Object.keys(metadata).length > 0 ? undefined : rest };
}

export const authentication: Difference = {
  // The list names what the webhook accepts, so any one of them will do.
  lift: ({ schemes, credentials }) => ({
    scheme: Array.isArray(schemes) ? schemes[0] : schemes,
    credentials,
  }),
  lower: ({ scheme, credentials }) => ({ schemes: [scheme], credentials }),
};

/** The SDKs disagree on what an absent `blocking` means, so it is always sent. */
export function lowerSend({ message, configuration, metadata }: Fields): Fields {
  const { returnImmediately, taskPushNotificationConfig, ...rest } = (configuration ?? {}) as Fields;
  const pushNotificationConfig = (taskPushNotificationConfig as Fields | undefined)?.pushNotificationConfig;
  // A 0.2 agent refuses a configuration that lacks the list of modes.
  return {
    message,
    metadata,
    configuration: { acceptedOutputModes: [], ...rest, pushNotificationConfig, blocking: !returnImmediately },
  };
}

export function liftConfiguration(legacy: Fields, returnImmediately: boolean): Fields {
  const { blocking: _, pushNotificationConfig = legacy.push_notification_config, ...rest } = legacy;
  return {
    ...rest,
    returnImmediately,
    taskPushNotificationConfig: pushNotificationConfig == null ? undefined : { pushNotificationConfig },
  };
}

export function lowerWebhook({ id, url, token, authentication }: Fields): Fields {
  return { id, url, token, authentication };
}

/** A task's webhook has the task's id unless it is given another, so that it can be read without one. */
export function liftWebhook(config: unknown, taskId: unknown, fallbackId: unknown = taskId): Fields {
  const fields = isRecord(config) ? config : {};
  return { ...lowerWebhook(fields), taskId, id: fields.id || fallbackId };
}
