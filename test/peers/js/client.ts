// A client on the official JavaScript SDK 1.x.
import {
  CancelTaskRequest,
  GetTaskRequest,
  Message,
  SendMessageRequest,
  StreamResponse,
  Task,
} from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";
import type { PeerCall } from "../../support/peer-basics.ts";

const TRANSPORTS = {
  JSONRPC: JsonRpcTransportFactory,
  "HTTP+JSON": RestTransportFactory,
  GRPC: GrpcTransportFactory,
};

export async function callWithSdk({ url, binding, operation, request }: PeerCall): Promise<unknown[]> {
  const client = await new ClientFactory({ transports: [new TRANSPORTS[binding]()] }).createFromUrl(url);
  switch (operation) {
    case "getTask":
      return [Task.toJSON(await client.getTask(GetTaskRequest.fromJSON(request)))];
    case "cancelTask":
      return [Task.toJSON(await client.cancelTask(CancelTaskRequest.fromJSON(request)))];
    case "sendMessage": {
      const result = await client.sendMessage(SendMessageRequest.fromJSON(request));
      return ["status" in result ? { task: Task.toJSON(result) } : { message: Message.toJSON(result) }];
    }
    case "sendStreamingMessage": {
      const events: unknown[] = [];
      for await (const event of client.sendMessageStream(SendMessageRequest.fromJSON(request))) {
        events.push(StreamResponse.toJSON(event));
      }
      return events;
    }
  }
}
