// 0.3's protobuf form, which gRPC and HTTP+JSON share: resource names for ids, and wrapped Part contents.
import { decodeBase64 } from "../../protocol/codec/json-reader.ts";
import type { Fields } from "../../protocol/codec/presence.ts";
import type { Schema } from "../../protocol/codec/schema.ts";
import { Violation } from "../../protocol/codec/violation.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import { isSettled, type Part, type TaskStatus } from "../../protocol/model.ts";
import { asBuffer } from "../../protocol/values.ts";
import { cannotCarry, type Peer } from "../dialect.ts";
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

const RESOURCE_NAME = /^tasks\/(.+?)(?:\/pushNotificationConfigs(?:\/(.*))?)?$/s;

function idsIn(field: string, name: unknown): { taskId: string; id: string | undefined } {
  const [, taskId, id] = RESOURCE_NAME.exec(String(name)) ?? [];
  if (taskId === undefined)
    throw new Violation(name ? "type" : "required", "must name a task, as tasks/{id}", [field]);
  return { taskId, id };
}

function taskName(taskId: unknown = ""): string {
  if (String(taskId).includes("/pushNotificationConfigs"))
    throw cannotCarry("this task id in a resource name");
  return `tasks/${taskId}`;
}

function webhookName({ taskId, id }: Fields): string {
  return `${taskName(taskId)}/pushNotificationConfigs/${id ?? ""}`;
}

const WHICH_FILE_BYTES =
  'Set legacyFileBytes to "base64" for an agent on the Python or Go SDK, or to "raw" for one on the JS SDK';

/** What cannot be base64 text is the file itself, whoever sent it. */
function liftBytes(bytes: Uint8Array | undefined, { legacyFileBytes }: Peer): Uint8Array | undefined {
  if (!bytes?.length || legacyFileBytes === "raw") return bytes;
  const decoded = decodeBase64(asBuffer(bytes).toString("latin1"));
  if (legacyFileBytes === undefined) {
    if (decoded === undefined) return bytes;
    throw new Violation("base64", `may hold a file or its base64 text. ${WHICH_FILE_BYTES}`, ["file"]);
  }
  if (decoded) return decoded;
  throw new Violation(
    "base64",
    'is not the base64 text expected of this peer; see the setting "legacyFileBytes"',
    ["file"],
  );
}

function lowerBytes(bytes: Uint8Array | undefined, { legacyFileBytes }: Peer): Uint8Array | undefined {
  if (!bytes?.length || legacyFileBytes === "raw") return bytes;
  if (legacyFileBytes === "base64") return Buffer.from(asBuffer(bytes).toString("base64"), "latin1");
  throw cannotCarry("a file over this binding without knowing how the agent reads it").with({
    hint: `${WHICH_FILE_BYTES}.`,
  });
}

const part: Difference = {
  lift({ text, file, data, metadata }, peer) {
    if (file === undefined)
      return liftInline({ text, data: data && ((data as Fields).data ?? {}), metadata });
    const { fileWithBytes, fileWithUri, mimeType, name } = file as Fields;
    return {
      raw: liftBytes(fileWithBytes as Uint8Array | undefined, peer),
      url: fileWithUri,
      mediaType: mimeType,
      filename: name,
      metadata,
    };
  },
  lower(current, peer) {
    const { text, raw, url, mediaType, filename, metadata } = current as Part;
    if (raw !== undefined || url !== undefined) {
      return {
        file: { fileWithBytes: lowerBytes(raw, peer), fileWithUri: url, mimeType: mediaType, name: filename },
        metadata,
      };
    }
    const inline = lowerInline(current as Part);
    return { text, data: inline.data && { data: inline.data }, metadata: inline.metadata };
  },
};

const oneTask: Difference = {
  lift: ({ name, historyLength }) => ({ id: idsIn("name", name).taskId, historyLength }),
  lower({ id, historyLength, metadata }) {
    if (Object.keys(metadata ?? {}).length > 0)
      throw cannotCarry("metadata on a cancellation over this binding", "metadata");
    return { name: taskName(id), historyLength };
  },
};

const oneWebhook: Difference = {
  lift({ name }) {
    const { taskId, id } = idsIn("name", name);
    return { taskId, id: id || taskId };
  },
  lower: (current) => ({ name: webhookName(current) }),
};

export const PROTOBUF_DIFFERENCES: Differences = new Map<Schema, Difference>([
  [schemas.Part, part],
  [
    schemas.Message,
    {
      lower(current) {
        if ((current.referenceTaskIds as string[] | undefined)?.length)
          throw cannotCarry("referenceTaskIds over this binding", "message.referenceTaskIds");
        return current;
      },
    },
  ],
  [
    schemas.TaskStatus,
    {
      lower: (current) =>
        current.state === "TASK_STATE_CANCELED" ? { ...current, state: "TASK_STATE_CANCELLED" } : current,
    },
  ],
  [
    schemas.TaskStatusUpdateEvent,
    {
      lower(current) {
        const { state } = current.status as TaskStatus | { state: "TASK_STATE_CANCELLED" };
        return { ...current, final: state === "TASK_STATE_CANCELLED" || isSettled(state) };
      },
    },
  ],
  [schemas.SendMessageRequest, { lower: lowerSend }],
  // Protobuf writers leave false out, so a configuration without `blocking` asks not to wait.
  [schemas.SendMessageConfiguration, { lift: (legacy) => liftConfiguration(legacy, !legacy.blocking) }],
  [schemas.GetTaskRequest, oneTask],
  [schemas.CancelTaskRequest, oneTask],
  [schemas.SubscribeToTaskRequest, oneTask],
  [schemas.AuthenticationInfo, authentication],
  [
    schemas.TaskPushNotificationConfig,
    {
      lift({ name, pushNotificationConfig }) {
        const { taskId, id } =
          name === undefined ? { taskId: undefined, id: undefined } : idsIn("name", name);
        return liftWebhook(pushNotificationConfig, taskId, id || taskId);
      },
      lower: (current) => ({ name: webhookName(current), pushNotificationConfig: lowerWebhook(current) }),
    },
  ],
  [schemas.GetTaskPushNotificationConfigRequest, oneWebhook],
  [schemas.DeleteTaskPushNotificationConfigRequest, oneWebhook],
  [
    schemas.ListTaskPushNotificationConfigsRequest,
    {
      lift: ({ parent, ...paging }) => ({ ...paging, taskId: idsIn("parent", parent).taskId }),
      lower: ({ taskId, ...paging }) => ({ ...paging, parent: taskName(taskId) }),
    },
  ],
]);

/** 0.3 wraps a new webhook in a request that names its task and its id a second time. */
export const CREATION_DIFFERENCES: Differences = new Map<Schema, Difference>([
  [schemas.AuthenticationInfo, authentication],
  [
    schemas.TaskPushNotificationConfig,
    {
      lift({ parent, configId, config }) {
        const { taskId } = idsIn("parent", parent);
        return liftWebhook(
          (config as Fields | undefined)?.pushNotificationConfig,
          taskId,
          configId ?? taskId,
        );
      },
      lower(current) {
        const named = { ...current, id: current.id || current.taskId };
        return {
          parent: taskName(current.taskId),
          configId: named.id,
          config: { name: webhookName(named), pushNotificationConfig: lowerWebhook(named) },
        };
      },
    },
  ],
]);
