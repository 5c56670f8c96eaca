import { type Fields, notExactlyOne } from "../../protocol/codec/presence.ts";
import type { EnumSchema, Schema } from "../../protocol/codec/schema.ts";
import { Violation } from "../../protocol/codec/violation.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import { isSettled, type Part, type TaskState } from "../../protocol/model.ts";
import { asBuffer, isRecord } from "../../protocol/values.ts";
import { cannotCarry } from "../dialect.ts";
import {
  authentication,
  liftConfiguration,
  liftInline,
  liftWebhook,
  lowerInline,
  lowerSend,
  lowerWebhook,
} from "./shared-differences.ts";
import type { Difference, Differences } from "./translation.ts";

const KINDS = {
  task: "task",
  message: "message",
  statusUpdate: "status-update",
  artifactUpdate: "artifact-update",
};
const WITHOUT_ZONE = /T[\d:.]+$/;

/** 0.3 asks only for ISO 8601. Python agents often give no zone, or a space before the time. */
function liftTimestamp(legacy: unknown): unknown {
  return typeof legacy === "string" ? legacy.replace(" ", "T").replace(WITHOUT_ZONE, "$&Z") : legacy;
}

/** TASK_STATE_INPUT_REQUIRED is "input-required", and ROLE_USER is "user". */
function enumeration(
  field: string,
  { numbers }: EnumSchema,
  prefix: string,
): { lift(legacy: Fields): unknown; lower(current: Fields): unknown } {
  const spellings = [...numbers.keys()]
    .slice(1)
    .map((name) => [name, name.slice(prefix.length).toLowerCase().replace("_", "-")] as const);
  const lowered = new Map<unknown, string>(spellings);
  const lifted = new Map<unknown, string>(spellings.map(([name, legacy]) => [legacy, name]));
  return {
    lower: (current) => lowered.get(current[field]),
    lift({ [field]: value }) {
      if (value == null || lowered.has(value)) return value;
      if (lifted.has(value)) return lifted.get(value);
      throw new Violation("type", `must be one of ${[...lifted.keys()].join(", ")}`, [field]);
    },
  };
}

const role = enumeration("role", schemas.Role, "ROLE_");
const state = enumeration("state", schemas.TaskState, "TASK_STATE_");

const part: Difference = {
  lift(legacy) {
    const { kind = legacy.type, text, file, data, metadata } = legacy;
    const contents = Object.entries({ text, file, data }).filter(([, content]) => content != null);
    if (contents.length !== 1 || (kind != null && kind !== contents[0]?.[0])) {
      throw new Violation(
        "oneof",
        "must hold exactly one of text, file, data, and the one that its kind names",
      );
    }
    if (file == null) return liftInline({ text: text ?? undefined, data: data ?? undefined, metadata });
    if (!isRecord(file)) throw new Violation("type", "must be an object", ["file"]);
    if ((file.bytes == null) === (file.uri == null))
      throw new Violation("oneof", "must hold exactly one of bytes, uri", ["file"]);
    return {
      raw: file.bytes,
      url: file.uri,
      mediaType: file.mimeType ?? file.mime_type,
      filename: file.name,
      metadata,
    };
  },
  lower(current) {
    const { text, raw, url, mediaType, filename, metadata } = current as Part;
    if (raw === undefined && url === undefined)
      return { kind: text === undefined ? "data" : "text", text, ...lowerInline(current as Part) };
    return {
      kind: "file",
      file: { bytes: raw && asBuffer(raw).toString("base64"), uri: url, mimeType: mediaType, name: filename },
      metadata,
    };
  },
};

/** 0.3 has the event itself where 1.0 has a wrapper around it. */
function payload(schema: Schema): Difference {
  return {
    lift(legacy) {
      const kind = legacy.kind ?? kindByMembers(legacy);
      const member = schema.alternatives.find(({ name }) => KINDS[name as keyof typeof KINDS] === kind);
      if (member === undefined) throw notExactlyOne(schema);
      return { [member.name]: legacy };
    },
    lower: (current) => current.task ?? current.message ?? current.statusUpdate ?? current.artifactUpdate,
  };
}

/** Early 0.2 agents leave the tag out. */
function kindByMembers({ artifact, parts, id }: Fields): string {
  if (artifact) return KINDS.artifactUpdate;
  if (parts) return KINDS.message;
  return id ? KINDS.task : KINDS.statusUpdate;
}

const oneWebhook: Difference = {
  lift: ({ id, pushNotificationConfigId }) => ({ taskId: id, id: pushNotificationConfigId }),
  lower: ({ taskId, id }) => ({ id: taskId, pushNotificationConfigId: id }),
};

export const JSON_DIFFERENCES: Differences = new Map<Schema, Difference>([
  [schemas.Part, part],
  [
    schemas.Message,
    {
      lift: (legacy) => ({ ...legacy, role: role.lift(legacy) }),
      lower: (current) => ({ kind: KINDS.message, ...current, role: role.lower(current) }),
    },
  ],
  [
    schemas.TaskStatus,
    {
      lift: ({ timestamp, ...legacy }) => ({
        ...legacy,
        state: state.lift(legacy),
        timestamp: liftTimestamp(timestamp),
      }),
      lower: (current) => ({ ...current, state: state.lower(current) }),
    },
  ],
  [
    schemas.Task,
    { lower: (current) => ({ kind: KINDS.task, ...current, contextId: current.contextId ?? "" }) },
  ],
  [
    schemas.TaskStatusUpdateEvent,
    {
      lower: (current) => ({
        kind: KINDS.statusUpdate,
        ...current,
        final: isSettled(state.lift(current.status as Fields) as TaskState),
      }),
    },
  ],
  [schemas.TaskArtifactUpdateEvent, { lower: (current) => ({ kind: KINDS.artifactUpdate, ...current }) }],
  [schemas.StreamResponse, payload(schemas.StreamResponse)],
  [schemas.SendMessageResponse, payload(schemas.SendMessageResponse)],
  [schemas.SendMessageRequest, { lower: lowerSend }],
  [
    schemas.SendMessageConfiguration,
    {
      lift(legacy) {
        if (typeof (legacy.blocking ?? true) !== "boolean")
          throw new Violation("type", "must be true or false", ["blocking"]);
        return liftConfiguration(legacy, legacy.blocking === false);
      },
    },
  ],
  [schemas.AuthenticationInfo, authentication],
  [
    schemas.TaskPushNotificationConfig,
    {
      lift: (legacy) =>
        liftWebhook(
          legacy.pushNotificationConfig ?? legacy.push_notification_config,
          legacy.taskId ?? legacy.task_id,
        ),
      lower: (current) => ({ taskId: current.taskId, pushNotificationConfig: lowerWebhook(current) }),
    },
  ],
  [
    schemas.GetTaskPushNotificationConfigRequest,
    {
      ...oneWebhook,
      lift: ({ id, pushNotificationConfigId }) => ({ taskId: id, id: pushNotificationConfigId || id }),
    },
  ],
  [schemas.DeleteTaskPushNotificationConfigRequest, oneWebhook],
  [
    schemas.ListTaskPushNotificationConfigsRequest,
    {
      lift: ({ id }) => ({ taskId: id }),
      lower({ taskId, pageSize, pageToken }) {
        if (pageSize || pageToken) throw cannotCarry("pages of push notification configs");
        return { id: taskId };
      },
    },
  ],
  [
    schemas.ListTaskPushNotificationConfigsResponse,
    {
      lower({ configs = [], nextPageToken }) {
        if (nextPageToken) throw cannotCarry("pages of push notification configs");
        return configs;
      },
    },
  ],
]);
