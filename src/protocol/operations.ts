import { defineSchema, type Schema } from "./codec/schema.ts";
import * as schemas from "./generated/a2a-schema.ts";
import type { StreamResponse } from "./model.ts";

const Empty: Schema<Record<string, never>> = defineSchema("Empty", []);

/** The eleven operations, under the method names of the specification (5.3). */
export const OPERATIONS = {
  sendMessage: {
    method: "SendMessage",
    request: schemas.SendMessageRequest,
    response: schemas.SendMessageResponse,
    streams: false,
  },
  sendStreamingMessage: {
    method: "SendStreamingMessage",
    request: schemas.SendMessageRequest,
    response: schemas.StreamResponse,
    streams: true,
  },
  getTask: { method: "GetTask", request: schemas.GetTaskRequest, response: schemas.Task, streams: false },
  listTasks: {
    method: "ListTasks",
    request: schemas.ListTasksRequest,
    response: schemas.ListTasksResponse,
    streams: false,
  },
  cancelTask: {
    method: "CancelTask",
    request: schemas.CancelTaskRequest,
    response: schemas.Task,
    streams: false,
  },
  subscribeToTask: {
    method: "SubscribeToTask",
    request: schemas.SubscribeToTaskRequest,
    response: schemas.StreamResponse,
    streams: true,
  },
  createTaskPushNotificationConfig: {
    method: "CreateTaskPushNotificationConfig",
    request: schemas.TaskPushNotificationConfig,
    response: schemas.TaskPushNotificationConfig,
    streams: false,
  },
  getTaskPushNotificationConfig: {
    method: "GetTaskPushNotificationConfig",
    request: schemas.GetTaskPushNotificationConfigRequest,
    response: schemas.TaskPushNotificationConfig,
    streams: false,
  },
  listTaskPushNotificationConfigs: {
    method: "ListTaskPushNotificationConfigs",
    request: schemas.ListTaskPushNotificationConfigsRequest,
    response: schemas.ListTaskPushNotificationConfigsResponse,
    streams: false,
  },
  deleteTaskPushNotificationConfig: {
    method: "DeleteTaskPushNotificationConfig",
    request: schemas.DeleteTaskPushNotificationConfigRequest,
    response: Empty,
    streams: false,
  },
  getExtendedAgentCard: {
    method: "GetExtendedAgentCard",
    request: schemas.GetExtendedAgentCardRequest,
    response: schemas.AgentCard,
    streams: false,
  },
} as const;

export type Operation = keyof typeof OPERATIONS;

export const OPERATION_NAMES = Object.keys(OPERATIONS) as readonly Operation[];

type Described<S> = S extends Schema<infer T> ? T : never;

export type RequestOf<Op extends Operation> = Described<(typeof OPERATIONS)[Op]["request"]>;

export type ResultOf<Op extends Operation> = Op extends "sendStreamingMessage" | "subscribeToTask"
  ? EventStream
  : Described<(typeof OPERATIONS)[Op]["response"]>;

export interface StreamItem {
  readonly event: StreamResponse;
  /** The event's number in its task's log; for a Task snapshot, that of the last event it includes. */
  readonly sequence?: number | undefined;
  /** The event as A2A 1.0 JSON, if someone has already paid for it. */
  readonly json?: string | undefined;
}

/**
 * Events in order, in batches of whatever was ready together, so that a burst costs one wake-up and one
 * write. A refusal rejects the promise of the stream; only a later failure throws from the iterator.
 * Whoever holds a stream reads it to its end, calls `return()` or aborts the call's signal.
 */
export type EventStream = AsyncIterable<readonly StreamItem[]>;

/** Headers, gRPC metadata or their like (specification 3.2.6), under lower-case names. */
export type ServiceParameters = Readonly<Record<string, string | undefined>>;

/** What accompanies a request, whichever way it travels. */
export interface Call {
  readonly parameters: ServiceParameters;
  /** Aborts when the caller gives up. It may be created on first use, so read it only in order to wait. */
  readonly signal?: AbortSignal | undefined;
  /** The callee adds its own service parameters here before its result or stream resolves. */
  readonly replyParameters: Record<string, string>;
}

/** The one interface: everything in Parley implements it, wraps it or carries it over a wire. */
export type Service<C extends Call = Call> = {
  readonly [Op in Operation]: (request: RequestOf<Op>, call: C) => Promise<ResultOf<Op>>;
};

/** The same interface as one function, for code that treats all operations alike. */
export type Invoke<C extends Call = Call> = <Op extends Operation>(
  operation: Op,
  request: RequestOf<Op>,
  call: C,
) => Promise<ResultOf<Op>>;

export function serviceFrom<C extends Call>(invoke: Invoke<C>): Service<C> {
  const methods = OPERATION_NAMES.map((operation) => [
    operation,
    (request: RequestOf<Operation>, call: C) => invoke(operation, request, call),
  ]);
  return Object.fromEntries(methods);
}
