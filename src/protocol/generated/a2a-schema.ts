// Generated from proto/a2a.proto by `npm run generate`.
import { defineEnum, defineSchema, type EnumSchema, type Schema } from "../codec/schema.ts";
import type * as model from "./a2a-model.ts";

export const Part: Schema<model.Part> = defineSchema("Part", [
  { name: "text", number: 1, type: "string", presence: "oneof" },
  { name: "raw", number: 2, type: "bytes", presence: "oneof" },
  { name: "url", number: 3, type: "string", presence: "oneof" },
  { name: "data", number: 4, type: "value", presence: "oneof" },
  { name: "metadata", number: 5, type: "struct" },
  { name: "filename", number: 6, type: "string" },
  { name: "mediaType", number: 7, type: "string" },
]);

export const Role: EnumSchema = defineEnum({ ROLE_UNSPECIFIED: 0, ROLE_USER: 1, ROLE_AGENT: 2 });

export const Message: Schema<model.Message> = defineSchema("Message", [
  { name: "messageId", number: 1, type: "string", presence: "checked" },
  { name: "contextId", number: 2, type: "string" },
  { name: "taskId", number: 3, type: "string" },
  { name: "role", number: 4, type: Role, presence: "checked" },
  { name: "parts", number: 5, type: Part, shape: "list", presence: "filled" },
  { name: "metadata", number: 6, type: "struct" },
  { name: "extensions", number: 7, type: "string", shape: "list" },
  { name: "referenceTaskIds", number: 8, type: "string", shape: "list" },
]);

export const Artifact: Schema<model.Artifact> = defineSchema("Artifact", [
  { name: "artifactId", number: 1, type: "string", presence: "checked" },
  { name: "name", number: 2, type: "string" },
  { name: "description", number: 3, type: "string" },
  { name: "parts", number: 4, type: Part, shape: "list", presence: "filled" },
  { name: "metadata", number: 5, type: "struct" },
  { name: "extensions", number: 6, type: "string", shape: "list" },
]);

export const TaskState: EnumSchema = defineEnum({
  TASK_STATE_UNSPECIFIED: 0,
  TASK_STATE_SUBMITTED: 1,
  TASK_STATE_WORKING: 2,
  TASK_STATE_COMPLETED: 3,
  TASK_STATE_FAILED: 4,
  TASK_STATE_CANCELED: 5,
  TASK_STATE_INPUT_REQUIRED: 6,
  TASK_STATE_REJECTED: 7,
  TASK_STATE_AUTH_REQUIRED: 8,
});

export const TaskStatus: Schema<model.TaskStatus> = defineSchema("TaskStatus", [
  { name: "state", number: 1, type: TaskState, presence: "checked" },
  { name: "message", number: 2, type: Message },
  { name: "timestamp", number: 3, type: "timestamp" },
]);

export const Task: Schema<model.Task> = defineSchema("Task", [
  { name: "id", number: 1, type: "string", presence: "checked" },
  { name: "contextId", number: 2, type: "string" },
  { name: "status", number: 3, type: TaskStatus, presence: "checked" },
  { name: "artifacts", number: 4, type: Artifact, shape: "list" },
  { name: "history", number: 5, type: Message, shape: "list" },
  { name: "metadata", number: 6, type: "struct" },
]);

export const TaskStatusUpdateEvent: Schema<model.TaskStatusUpdateEvent> = defineSchema(
  "TaskStatusUpdateEvent",
  [
    { name: "taskId", number: 1, type: "string", presence: "checked" },
    { name: "contextId", number: 2, type: "string", presence: "filled" },
    { name: "status", number: 3, type: TaskStatus, presence: "checked" },
    { name: "metadata", number: 4, type: "struct" },
  ],
);

export const TaskArtifactUpdateEvent: Schema<model.TaskArtifactUpdateEvent> = defineSchema(
  "TaskArtifactUpdateEvent",
  [
    { name: "taskId", number: 1, type: "string", presence: "checked" },
    { name: "contextId", number: 2, type: "string", presence: "filled" },
    { name: "artifact", number: 3, type: Artifact, presence: "checked" },
    { name: "append", number: 4, type: "bool" },
    { name: "lastChunk", number: 5, type: "bool" },
    { name: "metadata", number: 6, type: "struct" },
  ],
);

export const StreamResponse: Schema<model.StreamResponse> = defineSchema("StreamResponse", [
  { name: "task", number: 1, type: Task, presence: "oneof" },
  { name: "message", number: 2, type: Message, presence: "oneof" },
  { name: "statusUpdate", number: 3, type: TaskStatusUpdateEvent, presence: "oneof" },
  { name: "artifactUpdate", number: 4, type: TaskArtifactUpdateEvent, presence: "oneof" },
]);

export const AuthenticationInfo: Schema<model.AuthenticationInfo> = defineSchema("AuthenticationInfo", [
  { name: "scheme", number: 1, type: "string", presence: "checked" },
  { name: "credentials", number: 2, type: "string" },
]);

export const TaskPushNotificationConfig: Schema<model.TaskPushNotificationConfig> = defineSchema(
  "TaskPushNotificationConfig",
  [
    { name: "tenant", number: 1, type: "string" },
    { name: "id", number: 2, type: "string" },
    { name: "taskId", number: 3, type: "string" },
    { name: "url", number: 4, type: "string", presence: "checked" },
    { name: "token", number: 5, type: "string" },
    { name: "authentication", number: 6, type: AuthenticationInfo },
  ],
);

export const SendMessageConfiguration: Schema<model.SendMessageConfiguration> = defineSchema(
  "SendMessageConfiguration",
  [
    { name: "acceptedOutputModes", number: 1, type: "string", shape: "list" },
    { name: "taskPushNotificationConfig", number: 2, type: TaskPushNotificationConfig },
    { name: "historyLength", number: 3, type: "int32", presence: "optional" },
    { name: "returnImmediately", number: 4, type: "bool" },
  ],
);

export const SendMessageRequest: Schema<model.SendMessageRequest> = defineSchema("SendMessageRequest", [
  { name: "tenant", number: 1, type: "string" },
  { name: "message", number: 2, type: Message, presence: "checked" },
  { name: "configuration", number: 3, type: SendMessageConfiguration },
  { name: "metadata", number: 4, type: "struct" },
]);

export const SendMessageResponse: Schema<model.SendMessageResponse> = defineSchema("SendMessageResponse", [
  { name: "task", number: 1, type: Task, presence: "oneof" },
  { name: "message", number: 2, type: Message, presence: "oneof" },
]);

export const GetTaskRequest: Schema<model.GetTaskRequest> = defineSchema("GetTaskRequest", [
  { name: "tenant", number: 1, type: "string" },
  { name: "id", number: 2, type: "string", presence: "checked" },
  { name: "historyLength", number: 3, type: "int32", presence: "optional" },
]);

export const ListTasksRequest: Schema<model.ListTasksRequest> = defineSchema("ListTasksRequest", [
  { name: "tenant", number: 1, type: "string" },
  { name: "contextId", number: 2, type: "string" },
  { name: "status", number: 3, type: TaskState },
  { name: "pageSize", number: 4, type: "int32", presence: "optional" },
  { name: "pageToken", number: 5, type: "string" },
  { name: "historyLength", number: 6, type: "int32", presence: "optional" },
  { name: "statusTimestampAfter", number: 7, type: "timestamp" },
  { name: "includeArtifacts", number: 8, type: "bool", presence: "optional" },
]);

export const ListTasksResponse: Schema<model.ListTasksResponse> = defineSchema("ListTasksResponse", [
  { name: "tasks", number: 1, type: Task, shape: "list", presence: "filled" },
  { name: "nextPageToken", number: 2, type: "string", presence: "filled" },
  { name: "pageSize", number: 3, type: "int32", presence: "filled" },
  { name: "totalSize", number: 4, type: "int32", presence: "filled" },
]);

export const CancelTaskRequest: Schema<model.CancelTaskRequest> = defineSchema("CancelTaskRequest", [
  { name: "tenant", number: 1, type: "string" },
  { name: "id", number: 2, type: "string", presence: "checked" },
  { name: "metadata", number: 3, type: "struct" },
]);

export const SubscribeToTaskRequest: Schema<model.SubscribeToTaskRequest> = defineSchema(
  "SubscribeToTaskRequest",
  [
    { name: "tenant", number: 1, type: "string" },
    { name: "id", number: 2, type: "string", presence: "checked" },
  ],
);

export const GetExtendedAgentCardRequest: Schema<model.GetExtendedAgentCardRequest> = defineSchema(
  "GetExtendedAgentCardRequest",
  [{ name: "tenant", number: 1, type: "string" }],
);

export const GetTaskPushNotificationConfigRequest: Schema<model.GetTaskPushNotificationConfigRequest> =
  defineSchema("GetTaskPushNotificationConfigRequest", [
    { name: "tenant", number: 1, type: "string" },
    { name: "taskId", number: 2, type: "string", presence: "checked" },
    { name: "id", number: 3, type: "string", presence: "checked" },
  ]);

export const DeleteTaskPushNotificationConfigRequest: Schema<model.DeleteTaskPushNotificationConfigRequest> =
  defineSchema("DeleteTaskPushNotificationConfigRequest", [
    { name: "tenant", number: 1, type: "string" },
    { name: "taskId", number: 2, type: "string", presence: "checked" },
    { name: "id", number: 3, type: "string", presence: "checked" },
  ]);

export const ListTaskPushNotificationConfigsRequest: Schema<model.ListTaskPushNotificationConfigsRequest> =
  defineSchema("ListTaskPushNotificationConfigsRequest", [
    { name: "taskId", number: 1, type: "string", presence: "checked" },
    { name: "pageSize", number: 2, type: "int32" },
    { name: "pageToken", number: 3, type: "string" },
    { name: "tenant", number: 4, type: "string" },
  ]);

export const ListTaskPushNotificationConfigsResponse: Schema<model.ListTaskPushNotificationConfigsResponse> =
  defineSchema("ListTaskPushNotificationConfigsResponse", [
    { name: "configs", number: 1, type: TaskPushNotificationConfig, shape: "list" },
    { name: "nextPageToken", number: 2, type: "string" },
  ]);

export const AgentInterface: Schema<model.AgentInterface> = defineSchema("AgentInterface", [
  { name: "url", number: 1, type: "string", presence: "checked" },
  { name: "protocolBinding", number: 2, type: "string", presence: "checked" },
  { name: "tenant", number: 3, type: "string" },
  { name: "protocolVersion", number: 4, type: "string", presence: "checked" },
]);

export const AgentProvider: Schema<model.AgentProvider> = defineSchema("AgentProvider", [
  { name: "url", number: 1, type: "string", presence: "filled" },
  { name: "organization", number: 2, type: "string", presence: "filled" },
]);

export const AgentExtension: Schema<model.AgentExtension> = defineSchema("AgentExtension", [
  { name: "uri", number: 1, type: "string" },
  { name: "description", number: 2, type: "string" },
  { name: "required", number: 3, type: "bool" },
  { name: "params", number: 4, type: "struct" },
]);

export const AgentCapabilities: Schema<model.AgentCapabilities> = defineSchema("AgentCapabilities", [
  { name: "streaming", number: 1, type: "bool", presence: "optional" },
  { name: "pushNotifications", number: 2, type: "bool", presence: "optional" },
  { name: "extensions", number: 3, type: AgentExtension, shape: "list" },
  { name: "extendedAgentCard", number: 4, type: "bool", presence: "optional" },
]);

export const APIKeySecurityScheme: Schema<model.APIKeySecurityScheme> = defineSchema("APIKeySecurityScheme", [
  { name: "description", number: 1, type: "string" },
  { name: "location", number: 2, type: "string", presence: "filled" },
  { name: "name", number: 3, type: "string", presence: "filled" },
]);

export const HTTPAuthSecurityScheme: Schema<model.HTTPAuthSecurityScheme> = defineSchema(
  "HTTPAuthSecurityScheme",
  [
    { name: "description", number: 1, type: "string" },
    { name: "scheme", number: 2, type: "string", presence: "filled" },
    { name: "bearerFormat", number: 3, type: "string" },
  ],
);

export const AuthorizationCodeOAuthFlow: Schema<model.AuthorizationCodeOAuthFlow> = defineSchema(
  "AuthorizationCodeOAuthFlow",
  [
    { name: "authorizationUrl", number: 1, type: "string", presence: "filled" },
    { name: "tokenUrl", number: 2, type: "string", presence: "filled" },
    { name: "refreshUrl", number: 3, type: "string" },
    { name: "scopes", number: 4, type: "string", shape: "map", presence: "filled" },
    { name: "pkceRequired", number: 5, type: "bool" },
  ],
);

export const ClientCredentialsOAuthFlow: Schema<model.ClientCredentialsOAuthFlow> = defineSchema(
  "ClientCredentialsOAuthFlow",
  [
    { name: "tokenUrl", number: 1, type: "string", presence: "filled" },
    { name: "refreshUrl", number: 2, type: "string" },
    { name: "scopes", number: 3, type: "string", shape: "map", presence: "filled" },
  ],
);

export const ImplicitOAuthFlow: Schema<model.ImplicitOAuthFlow> = defineSchema("ImplicitOAuthFlow", [
  { name: "authorizationUrl", number: 1, type: "string" },
  { name: "refreshUrl", number: 2, type: "string" },
  { name: "scopes", number: 3, type: "string", shape: "map" },
]);

export const PasswordOAuthFlow: Schema<model.PasswordOAuthFlow> = defineSchema("PasswordOAuthFlow", [
  { name: "tokenUrl", number: 1, type: "string" },
  { name: "refreshUrl", number: 2, type: "string" },
  { name: "scopes", number: 3, type: "string", shape: "map" },
]);

export const DeviceCodeOAuthFlow: Schema<model.DeviceCodeOAuthFlow> = defineSchema("DeviceCodeOAuthFlow", [
  { name: "deviceAuthorizationUrl", number: 1, type: "string", presence: "filled" },
  { name: "tokenUrl", number: 2, type: "string", presence: "filled" },
  { name: "refreshUrl", number: 3, type: "string" },
  { name: "scopes", number: 4, type: "string", shape: "map", presence: "filled" },
]);

export const OAuthFlows: Schema<model.OAuthFlows> = defineSchema("OAuthFlows", [
  { name: "authorizationCode", number: 1, type: AuthorizationCodeOAuthFlow, presence: "oneof" },
  { name: "clientCredentials", number: 2, type: ClientCredentialsOAuthFlow, presence: "oneof" },
  { name: "implicit", number: 3, type: ImplicitOAuthFlow, presence: "oneof" },
  { name: "password", number: 4, type: PasswordOAuthFlow, presence: "oneof" },
  { name: "deviceCode", number: 5, type: DeviceCodeOAuthFlow, presence: "oneof" },
]);

export const OAuth2SecurityScheme: Schema<model.OAuth2SecurityScheme> = defineSchema("OAuth2SecurityScheme", [
  { name: "description", number: 1, type: "string" },
  { name: "flows", number: 2, type: OAuthFlows, presence: "checked" },
  { name: "oauth2MetadataUrl", number: 3, type: "string" },
]);

export const OpenIdConnectSecurityScheme: Schema<model.OpenIdConnectSecurityScheme> = defineSchema(
  "OpenIdConnectSecurityScheme",
  [
    { name: "description", number: 1, type: "string" },
    { name: "openIdConnectUrl", number: 2, type: "string", presence: "filled" },
  ],
);

export const MutualTlsSecurityScheme: Schema<model.MutualTlsSecurityScheme> = defineSchema(
  "MutualTlsSecurityScheme",
  [{ name: "description", number: 1, type: "string" }],
);

export const SecurityScheme: Schema<model.SecurityScheme> = defineSchema("SecurityScheme", [
  { name: "apiKeySecurityScheme", number: 1, type: APIKeySecurityScheme, presence: "oneof" },
  { name: "httpAuthSecurityScheme", number: 2, type: HTTPAuthSecurityScheme, presence: "oneof" },
  { name: "oauth2SecurityScheme", number: 3, type: OAuth2SecurityScheme, presence: "oneof" },
  { name: "openIdConnectSecurityScheme", number: 4, type: OpenIdConnectSecurityScheme, presence: "oneof" },
  { name: "mtlsSecurityScheme", number: 5, type: MutualTlsSecurityScheme, presence: "oneof" },
]);

export const StringList: Schema<model.StringList> = defineSchema("StringList", [
  { name: "list", number: 1, type: "string", shape: "list" },
]);

export const SecurityRequirement: Schema<model.SecurityRequirement> = defineSchema("SecurityRequirement", [
  { name: "schemes", number: 1, type: StringList, shape: "map" },
]);

export const AgentSkill: Schema<model.AgentSkill> = defineSchema("AgentSkill", [
  { name: "id", number: 1, type: "string", presence: "filled" },
  { name: "name", number: 2, type: "string", presence: "filled" },
  { name: "description", number: 3, type: "string", presence: "filled" },
  { name: "tags", number: 4, type: "string", shape: "list", presence: "filled" },
  { name: "examples", number: 5, type: "string", shape: "list" },
  { name: "inputModes", number: 6, type: "string", shape: "list" },
  { name: "outputModes", number: 7, type: "string", shape: "list" },
  { name: "securityRequirements", number: 8, type: SecurityRequirement, shape: "list" },
]);

export const AgentCardSignature: Schema<model.AgentCardSignature> = defineSchema("AgentCardSignature", [
  { name: "protected", number: 1, type: "string", presence: "checked" },
  { name: "signature", number: 2, type: "string", presence: "checked" },
  { name: "header", number: 3, type: "struct" },
]);

export const AgentCard: Schema<model.AgentCard> = defineSchema("AgentCard", [
  { name: "name", number: 1, type: "string", presence: "filled" },
  { name: "description", number: 2, type: "string", presence: "filled" },
  { name: "supportedInterfaces", number: 3, type: AgentInterface, shape: "list", presence: "filled" },
  { name: "provider", number: 4, type: AgentProvider },
  { name: "version", number: 5, type: "string", presence: "filled" },
  { name: "documentationUrl", number: 6, type: "string", presence: "optional" },
  { name: "capabilities", number: 7, type: AgentCapabilities, presence: "filled" },
  { name: "securitySchemes", number: 8, type: SecurityScheme, shape: "map" },
  { name: "securityRequirements", number: 9, type: SecurityRequirement, shape: "list" },
  { name: "defaultInputModes", number: 10, type: "string", shape: "list", presence: "filled" },
  { name: "defaultOutputModes", number: 11, type: "string", shape: "list", presence: "filled" },
  { name: "skills", number: 12, type: AgentSkill, shape: "list", presence: "filled" },
  { name: "signatures", number: 13, type: AgentCardSignature, shape: "list" },
  { name: "iconUrl", number: 14, type: "string", presence: "optional" },
]);
