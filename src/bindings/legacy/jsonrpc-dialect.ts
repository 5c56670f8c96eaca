// 0.3 over JSON-RPC, which is also how 0.2 agents are reached.
import { readCard } from "../../negotiation/card/read.ts";
import type { Schema } from "../../protocol/codec/schema.ts";
import * as schemas from "../../protocol/generated/a2a-schema.ts";
import type { AgentCard } from "../../protocol/model.ts";
import { OPERATIONS, type Operation } from "../../protocol/operations.ts";
import { type Dialect, defineDialect, type JsonCodec } from "../dialect.ts";
import { toLegacyCard } from "./card.ts";
import { JSON_DIFFERENCES } from "./json-differences.ts";
import { lift, lower } from "./translation.ts";

const METHOD_NAMES: Readonly<Partial<Record<Operation, string>>> = {
  sendMessage: "message/send",
  sendStreamingMessage: "message/stream",
  getTask: "tasks/get",
  cancelTask: "tasks/cancel",
  subscribeToTask: "tasks/resubscribe",
  createTaskPushNotificationConfig: "tasks/pushNotificationConfig/set",
  getTaskPushNotificationConfig: "tasks/pushNotificationConfig/get",
  listTaskPushNotificationConfigs: "tasks/pushNotificationConfig/list",
  deleteTaskPushNotificationConfig: "tasks/pushNotificationConfig/delete",
  getExtendedAgentCard: "agent/getAuthenticatedExtendedCard",
};

function codecFor(schema: Schema): JsonCodec {
  return {
    read: (json, peer) => lift(JSON_DIFFERENCES, schema, json, peer),
    write: (value, peer) => JSON.stringify(lower(JSON_DIFFERENCES, schema, value, peer)),
  };
}

const configList = codecFor(schemas.ListTaskPushNotificationConfigsResponse);

/** The results that are not the object form of their 1.0 message. */
const RESULTS: Readonly<Partial<Record<Operation, JsonCodec>>> = {
  listTaskPushNotificationConfigs: {
    ...configList,
    read: (configs, peer) => configList.read({ configs }, peer),
  },
  deleteTaskPushNotificationConfig: { read: () => ({}), write: () => "null" },
  getExtendedAgentCard: {
    read: (json) => readCard(json).card,
    write: (card: AgentCard) => JSON.stringify(toLegacyCard(card)),
  },
};

export const LEGACY_JSONRPC: Dialect<JsonCodec> = defineDialect("0.3", (operation) => {
  const name = METHOD_NAMES[operation];
  const { request, response } = OPERATIONS[operation];
  return name
    ? { name, request: codecFor(request), response: RESULTS[operation] ?? codecFor(response) }
    : undefined;
});
