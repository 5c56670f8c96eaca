// 0.3's protobuf schema, in the later revision that has file names and Part metadata. It is stated as
// its departures from 1.0, and a field that only changed its name keeps the 1.0 one here.
import { defineEnum, defineSchema, type FieldDeclaration, type Schema } from "../../protocol/codec/schema.ts";
import * as current from "../../protocol/generated/a2a-schema.ts";

type Declaration = FieldDeclaration & {
  /** The name in the .proto file, where that is not the JSON name. ProtoJSON readers take both. */
  readonly protoName?: string;
};

function define(name: string, declarations: readonly Declaration[]): Schema {
  const schema = defineSchema(name, declarations);
  const aliases = schema.fields.flatMap((field, index) => {
    const protoName = declarations[index]?.protoName;
    return protoName ? [[protoName, field] as const] : [];
  });
  return { ...schema, byName: new Map([...schema.byName, ...aliases]) };
}

/** A 1.0 message with some fields changed, or removed by `null`, and others added. */
function revise(
  schema: Schema,
  changes: Record<string, Partial<Declaration> | null>,
  additions: readonly Declaration[] = [],
): Schema {
  const kept = schema.fields.flatMap(({ name, number, type, shape, presence }): Declaration[] => {
    if (changes[name] === null) return [];
    return [
      {
        name,
        number,
        type,
        shape: shape === "single" ? undefined : shape,
        presence: presence === "implicit" ? undefined : presence,
        ...changes[name],
      },
    ];
  });
  return define(schema.name, [...kept, ...additions]);
}

function text(name: string, number: number): Declaration {
  return { name, number, type: "string" };
}

const FilePart = define("FilePart", [
  { ...text("fileWithUri", 1), presence: "oneof" },
  { name: "fileWithBytes", number: 2, type: "bytes", presence: "oneof" },
  text("mimeType", 3),
  text("name", 4),
]);

const Part = define("Part", [
  { ...text("text", 1), presence: "oneof" },
  { name: "file", number: 2, type: FilePart, presence: "oneof" },
  {
    name: "data",
    number: 3,
    type: define("DataPart", [{ name: "data", number: 1, type: "struct" }]),
    presence: "oneof",
  },
  { name: "metadata", number: 4, type: "struct" },
]);

const Message = revise(current.Message, {
  parts: { type: Part, jsonName: "content" },
  referenceTaskIds: null,
});

const Artifact = revise(current.Artifact, {
  name: { number: 3 },
  description: { number: 4 },
  parts: { number: 5, type: Part },
  metadata: { number: 6 },
  extensions: { number: 7 },
});

// Both spellings are read. Of two names for one number, the later is what binary input is read as.
const TaskState = defineEnum({ TASK_STATE_CANCELLED: 5, ...Object.fromEntries(current.TaskState.numbers) });

const TaskStatus = revise(current.TaskStatus, {
  state: { type: TaskState },
  message: { type: Message, protoName: "update" },
});

export const Task = revise(current.Task, {
  status: { type: TaskStatus },
  artifacts: { type: Artifact },
  history: { type: Message },
});

const PAYLOADS = { task: { type: Task }, message: { type: Message, protoName: "msg" } };

export const SendMessageResponse = revise(current.SendMessageResponse, PAYLOADS);

export const StreamResponse = revise(current.StreamResponse, {
  ...PAYLOADS,
  statusUpdate: {
    type: revise(current.TaskStatusUpdateEvent, { status: { type: TaskStatus }, metadata: { number: 5 } }, [
      { name: "final", number: 4, type: "bool" },
    ]),
  },
  artifactUpdate: { type: revise(current.TaskArtifactUpdateEvent, { artifact: { type: Artifact } }) },
});

const AuthenticationInfo = define("AuthenticationInfo", [
  { ...text("schemes", 1), shape: "list" },
  text("credentials", 2),
]);

const PushNotificationConfig = define("PushNotificationConfig", [
  text("id", 1),
  text("url", 2),
  text("token", 3),
  { name: "authentication", number: 4, type: AuthenticationInfo },
]);

export const TaskPushNotificationConfig = define("TaskPushNotificationConfig", [
  text("name", 1),
  { name: "pushNotificationConfig", number: 2, type: PushNotificationConfig },
]);

const SendMessageConfiguration = define("SendMessageConfiguration", [
  { ...text("acceptedOutputModes", 1), shape: "list" },
  {
    name: "pushNotificationConfig",
    number: 2,
    type: PushNotificationConfig,
    jsonName: "pushNotification",
    protoName: "push_notification",
  },
  { name: "historyLength", number: 3, type: "int32" },
  { name: "blocking", number: 4, type: "bool", presence: "optional" },
]);

export const SendMessageRequest = revise(current.SendMessageRequest, {
  tenant: null,
  message: { number: 1, type: Message, protoName: "request" },
  configuration: { number: 2, type: SendMessageConfiguration },
  metadata: { number: 3 },
});

/** The layout of every request that only names a task or a webhook. */
export const NamedRequest = define("NamedRequest", [text("name", 1)]);

export const GetTaskRequest = define("GetTaskRequest", [
  text("name", 1),
  { name: "historyLength", number: 2, type: "int32" },
]);

export const CreateConfigRequest = define("CreateTaskPushNotificationConfigRequest", [
  text("parent", 1),
  text("configId", 2),
  { name: "config", number: 3, type: TaskPushNotificationConfig },
]);

export const ListConfigsRequest = define("ListTaskPushNotificationConfigRequest", [
  text("parent", 1),
  { name: "pageSize", number: 2, type: "int32" },
  text("pageToken", 3),
]);

export const ListConfigsResponse = revise(current.ListTaskPushNotificationConfigsResponse, {
  configs: { type: TaskPushNotificationConfig },
});

export const Empty = define("Empty", []);

const SECURITY = { securityRequirements: { jsonName: "security" } };

export const AgentCard = revise(
  current.AgentCard,
  {
    ...SECURITY,
    supportedInterfaces: null,
    capabilities: { type: revise(current.AgentCapabilities, { extendedAgentCard: null }) },
    skills: { type: revise(current.AgentSkill, SECURITY) },
    signatures: null,
    iconUrl: { number: 18 },
  },
  [
    text("url", 3),
    { name: "supportsAuthenticatedExtendedCard", number: 13, type: "bool" },
    text("preferredTransport", 14),
    {
      name: "additionalInterfaces",
      number: 15,
      type: define("AgentInterface", [text("url", 1), text("transport", 2)]),
      shape: "list",
    },
    text("protocolVersion", 16),
  ],
);
