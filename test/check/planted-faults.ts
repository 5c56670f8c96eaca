import type { Binding } from "../support/peer-basics.ts";
import type { Fault } from "./faulty-proxy.ts";
import { API_KEY } from "./support.ts";

interface Planted extends Fault {
  /** The case that must catch it. */
  readonly by: string;
  /** HTTP+JSON by default. */
  readonly on?: Binding;
  /** It breaks only a SHOULD, or is something that an agent might do itself. */
  readonly warns?: boolean;
  /** A field that the diff must name. */
  readonly at?: string;
}

const stripping = (header: string): Fault => ({ request: ({ headers }) => delete headers[header] });

const inRequests = (from: string | RegExp, to: string): Fault => ({
  request: (request) => Object.assign(request, { body: request.body.replaceAll(from, to) }),
});

const inReplies = (from: string | RegExp, to: string): Fault => ({
  reply: (body) => body.replaceAll(from, to),
});

/** The stream is: the task, working, three chunks, completed. */
const inOrder = (...order: number[]): Fault => ({ events: (events) => order.map((at) => events[at] ?? "") });

const RETRY_INFO = '{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"1s"},';

export const FAULTS: Record<string, Planted> = {
  "drops an empty field from requests": {
    by: "message.empty-kept",
    at: "metadata.text",
    ...inRequests('"text":"","zero"', '"zero"'),
  },
  "drops nulls from replies": {
    by: "task.same",
    at: "artifacts[0].parts[1].data.nothing",
    ...inReplies('"nothing":null,', ""),
  },
  "drops an empty text Part's content": { by: "message.empty-text", ...inRequests('{"text":""}', "{}") },
  "drops the empty page token": {
    by: "wire.required",
    at: "ListTasksResponse.nextPageToken",
    ...inReplies('"nextPageToken":"",', ""),
  },
  "rounds a large number": {
    by: "message.empty-kept",
    at: "metadata.large",
    ...inRequests("9007199254740991", "9007199254740000"),
  },
  "garbles text that is not ASCII": {
    by: "message.empty-kept",
    at: "metadata.snake_case",
    ...inRequests("世界", "??"),
  },
  "changes one byte of a file": {
    by: "message.file-kept",
    at: "parts[1].raw.sha256",
    ...inRequests(/"raw":"....(?=[^"]{9})/g, '"raw":"AAAA'),
  },
  "limits bodies to 100 KB": {
    by: "message.file",
    request: ({ body }) => body.length > 100_000 && { status: 413, body: "Too large" },
  },
  "refuses unknown fields": {
    by: "message.unknown-fields",
    warns: true,
    request: ({ body }) => body.includes("futureField") && { status: 400, body: "Unknown field" },
  },
  "repairs a bad Part": { by: "invalid.two-contents", ...inRequests('action.","data":{}', 'action."') },
  "answers a blocking send with a running task": {
    by: "message.blocking",
    reply: (body, request) =>
      request.path.endsWith(":send") ? body.replace("_COMPLETED", "_WORKING") : body,
  },
  "writes enums as numbers": {
    by: "wire.enums",
    at: "Task.status.state",
    ...inReplies('"TASK_STATE_COMPLETED"', "3"),
  },
  "writes names in snake case": {
    by: "wire.names",
    at: "Task.context_id",
    ...inReplies('"contextId"', '"context_id"'),
  },
  "gives timestamps a zone": {
    by: "wire.timestamps",
    at: "Task.status.timestamp",
    ...inReplies(/(?<=\.\d{3})Z"/g, '+00:00"'),
  },
  "shifts timestamps": {
    by: "task.same",
    at: "status.timestamp",
    ...inReplies(/"timestamp":"\d{4}/g, '"timestamp":"1999'),
  },
  "adds a field": {
    by: "wire.extra",
    warns: true,
    at: "Task.status.via",
    ...inReplies('"status":{', '"status":{"via":"proxy",'),
  },
  "swaps two chunks": { by: "stream.order", ...inOrder(0, 1, 3, 2, 4, 5) },
  "ends the task before its last chunk": { by: "stream.order", ...inOrder(0, 1, 2, 3, 5, 4) },
  "closes a stream early": { by: "stream.order", ...inOrder(0, 1, 2) },
  "holds a stream open": { by: "stream.order", holdsStreamOpen: true },
  "loses a chunk": { by: "stream.stored", at: "artifacts[0].parts[0].text", ...inOrder(0, 1, 2, 4, 5) },
  "repeats a chunk": {
    by: "stream.stored",
    at: "artifacts[0].parts[0].text",
    ...inOrder(0, 1, 2, 3, 3, 4, 5),
  },
  "loses a status update": { by: "stream.alike", warns: true, at: "events[1]", ...inOrder(0, 2, 3, 4, 5) },
  "does not route subscriptions": {
    by: "capability.streaming",
    request: ({ path }) => path.endsWith(":subscribe") && { status: 404, body: "No route" },
  },
  "does not route cancels": {
    by: "cancel.missing",
    request: ({ path }) => path.endsWith(":cancel") && { status: 405, body: "Not allowed" },
  },
  "changes an error's reason": {
    by: "ended.cancel",
    at: "recovery",
    ...inReplies('"TASK_NOT_CANCELABLE"', '"UNAVAILABLE"'),
  },
  "invites a retry of a lasting error": {
    by: "access.missing-task",
    at: "recovery",
    ...inReplies('"details":[', `"details":[${RETRY_INFO}`),
  },
  "changes an error's details": {
    by: "access.version",
    warns: true,
    at: "details.rule",
    ...inReplies("version.unsupported", "other"),
  },
  "changes the HTTP status": {
    by: "wire.error-code",
    at: "code",
    status: (status) => (status === 404 ? 400 : status),
  },
  "changes the JSON-RPC code": {
    by: "wire.error-code",
    on: "JSONRPC",
    at: "code",
    ...inReplies("-32001", "-32000"),
  },
  "drops the query": {
    by: "task.history",
    request: (request) => Object.assign(request, { path: request.path.split("?")[0] }),
  },
  "strips A2A-Version": { by: "access.answers", ...stripping("a2a-version") },
  "overwrites A2A-Version": {
    by: "access.version",
    request: ({ headers }) => Object.assign(headers, { "a2a-version": "1.0" }),
  },
  "strips A2A-Extensions": { by: "capability.extensions", on: "GRPC", ...stripping("a2a-extensions") },
  "strips the API key": { by: "access.answers", on: "JSONRPC", ...stripping("x-api-key") },
  "signs every caller in": {
    by: "access.credentials",
    request: ({ headers }) => Object.assign(headers, { "x-api-key": API_KEY }),
  },
  "strips gRPC's error details": {
    by: "ended.cancel",
    on: "GRPC",
    at: "reason",
    trailers: (trailers) => delete trailers["grpc-status-details-bin"],
  },
};
