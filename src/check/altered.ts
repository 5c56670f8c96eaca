// Sends what the codecs would never write, by changing a request after it has been encoded.
import { connect, type IncomingHttpHeaders } from "node:http2";
import type { Target } from "../bindings/binding.ts";
import { methodFor } from "../bindings/dialect.ts";
import { bareStatus, connectionLost, invalidReply, readingReply } from "../bindings/failures.ts";
import { Deframer, frame } from "../bindings/grpc/framing.ts";
import * as grpc from "../bindings/grpc/protocol.ts";
import { addRequestHeaders } from "../bindings/http/parameters.ts";
import { jsonRpcClient } from "../bindings/jsonrpc/client.ts";
import { JSONRPC } from "../bindings/jsonrpc/envelope.ts";
import { restClient } from "../bindings/rest/client.ts";
import { REST } from "../bindings/rest/routes.ts";
import type { Egress } from "../egress/egress.ts";
import { readBounded } from "../egress/get.ts";
import type { SendMessageRequest, SendMessageResponse } from "../protocol/model.ts";
import type { Call } from "../protocol/operations.ts";

export interface Alteration {
  /** Changes the text of an HTTP body. */
  json(body: string): string;
  /** Goes on the end of a protobuf message. Unset where protobuf has no counterpart. */
  readonly protobuf?: Uint8Array;
}

export function canAlter(binding: string, { protobuf }: Alteration): boolean {
  return binding === JSONRPC || binding === REST || (binding === grpc.GRPC && protobuf !== undefined);
}

export async function sendAltered(
  binding: string,
  target: Target,
  request: SendMessageRequest,
  { json, protobuf = new Uint8Array() }: Alteration,
  call: Call,
): Promise<SendMessageResponse> {
  if (binding === grpc.GRPC) return sendOverGrpc(target, request, protobuf, call);
  const dispatcher = target.egress.dispatcher.compose(
    (dispatch) => (options, handler) => dispatch({ ...options, body: json(options.body as string) }, handler),
  );
  const egress: Egress = Object.create(target.egress, { dispatcher: { value: dispatcher } });
  const client = binding === JSONRPC ? jsonRpcClient : restClient;
  return client.open({ ...target, egress }).invoke("sendMessage", request, call);
}

async function sendOverGrpc(
  target: Target,
  request: SendMessageRequest,
  addition: Uint8Array,
  { parameters, signal }: Call,
): Promise<SendMessageResponse> {
  const method = methodFor(grpc.GRPC_DIALECTS[target.version], "sendMessage");
  const headers = {
    ":method": "POST",
    ":path": grpc.pathOf(method),
    "content-type": grpc.GRPC_TYPE,
    te: "trailers",
  };
  addRequestHeaders(headers, parameters, target.version);
  const socket = await target.egress.connect(target.url, "h2");
  // A session's error also reaches its stream, which is where it is read.
  const session = connect(target.url, { createConnection: () => socket }).on("error", () => {});
  try {
    const stream = session.request(headers, { signal });
    const status: IncomingHttpHeaders = {};
    for (const name of ["response", "trailers"]) stream.on(name, (more) => Object.assign(status, more));
    stream.end(frame([{ message: Buffer.concat([method.request.write(request, target), addition]) }]));
    const body = await readBounded(stream, target.limits.bytes);
    if (status["grpc-status"] === undefined) throw bareStatus(Number(status[":status"] ?? 0));
    if (status["grpc-status"] !== "0") throw grpc.errorIn(status);
    let reply: unknown;
    readingReply(() =>
      new Deframer(target.limits.bytes, undefined).push(body, (message) => {
        reply = method.response.read(message, target);
      }),
    );
    if (reply === undefined) throw invalidReply("holds no message");
    return reply as SendMessageResponse;
  } catch (cause) {
    throw connectionLost(cause, false);
  } finally {
    session.destroy();
  }
}
