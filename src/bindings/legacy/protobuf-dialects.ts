// 0.3 over gRPC and over HTTP+JSON: one protobuf schema, in binary and in ProtoJSON.
import { readCard } from "../../negotiation/card/read.ts";
import type { Schema } from "../../protocol/codec/schema.ts";
import type { AgentCard } from "../../protocol/model.ts";
import { OPERATIONS, type Operation } from "../../protocol/operations.ts";
import { isRecord } from "../../protocol/values.ts";
import {
  type Codec,
  type Dialect,
  defineDialect,
  type JsonCodec,
  jsonCodec,
  type ProtobufCodec,
  protobufCodec,
  type Spelling,
} from "../dialect.ts";
import { legacyMembers } from "./card.ts";
import { CREATION_DIFFERENCES, PROTOBUF_DIFFERENCES } from "./protobuf-differences.ts";
import * as legacy from "./protobuf-schemas.ts";
import { type Differences, lift, lower } from "./translation.ts";

const METHODS: Readonly<
  Partial<Record<Operation, readonly [name: string, request: Schema, response: Schema]>>
> = {
  sendMessage: ["SendMessage", legacy.SendMessageRequest, legacy.SendMessageResponse],
  sendStreamingMessage: ["SendStreamingMessage", legacy.SendMessageRequest, legacy.StreamResponse],
  getTask: ["GetTask", legacy.GetTaskRequest, legacy.Task],
  cancelTask: ["CancelTask", legacy.NamedRequest, legacy.Task],
  subscribeToTask: ["TaskSubscription", legacy.NamedRequest, legacy.StreamResponse],
  createTaskPushNotificationConfig: [
    "CreateTaskPushNotificationConfig",
    legacy.CreateConfigRequest,
    legacy.TaskPushNotificationConfig,
  ],
  getTaskPushNotificationConfig: [
    "GetTaskPushNotificationConfig",
    legacy.NamedRequest,
    legacy.TaskPushNotificationConfig,
  ],
  listTaskPushNotificationConfigs: [
    "ListTaskPushNotificationConfig",
    legacy.ListConfigsRequest,
    legacy.ListConfigsResponse,
  ],
  deleteTaskPushNotificationConfig: ["DeleteTaskPushNotificationConfig", legacy.NamedRequest, legacy.Empty],
  getExtendedAgentCard: ["GetAgentCard", legacy.Empty, legacy.AgentCard],
};

function translated<Input, Output>(
  wire: Codec<Input, Output>,
  schema: Schema,
  differences: Differences,
): Codec<Input, Output> {
  return {
    read: (input, peer) => lift(differences, schema, wire.read(input, peer), peer),
    write: (value, peer) => wire.write(lower(differences, schema, value, peer), peer),
  };
}

function cardCodec<Input, Output>(wire: Codec<Input, Output>): Codec<Input, Output> {
  return {
    read: (input, peer) => readCard(wire.read(input, peer)).card,
    write: (card: AgentCard, peer) => wire.write({ ...card, ...legacyMembers(card) }, peer),
  };
}

function spell<Input, Output>(
  operation: Operation,
  codecFor: (schema: Schema) => Codec<Input, Output>,
): Spelling<Codec<Input, Output>> | undefined {
  const method = METHODS[operation];
  if (method === undefined) return undefined;
  const [name, request, response] = method;
  const current = OPERATIONS[operation];
  const isCreation = operation === "createTaskPushNotificationConfig";
  return {
    name,
    request: translated(
      codecFor(request),
      current.request,
      isCreation ? CREATION_DIFFERENCES : PROTOBUF_DIFFERENCES,
    ),
    response:
      operation === "getExtendedAgentCard"
        ? cardCodec(codecFor(response))
        : translated(codecFor(response), current.response, PROTOBUF_DIFFERENCES),
  };
}

export const LEGACY_GRPC: Dialect<ProtobufCodec> = defineDialect("0.3", (operation) =>
  spell(operation, protobufCodec),
);

/** The schema makes the body the config alone, as the JS client sends it. Python sends the whole request. */
function asCreation(json: unknown): unknown {
  if (!isRecord(json)) return json;
  return { ...json, parent: `tasks/${json.taskId}`, config: json.config ?? json };
}

export const LEGACY_REST: Dialect<JsonCodec> = defineDialect("0.3", (operation) => {
  const spelling = spell(operation, jsonCodec);
  if (spelling === undefined || operation === "sendMessage" || operation === "sendStreamingMessage")
    return spelling;
  const { request } = spelling;
  if (operation === "createTaskPushNotificationConfig") {
    return {
      ...spelling,
      request: { ...request, read: (json, peer) => request.read(asCreation(json), peer) },
    };
  }
  // The other requests are all path and query, where 0.3 and 1.0 have the same names.
  return { ...spelling, request: { ...request, read: jsonCodec(OPERATIONS[operation].request).read } };
});
