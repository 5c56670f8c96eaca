// A client on the official JavaScript SDK 0.3.
import type { MessageSendParams, TaskIdParams } from "a2a-sdk-0.3";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "a2a-sdk-0.3/client";
import { GrpcTransportFactory } from "a2a-sdk-0.3/client/grpc";
import type { PeerCall } from "../../support/peer-basics.ts";

const TRANSPORTS = {
  JSONRPC: JsonRpcTransportFactory,
  "HTTP+JSON": RestTransportFactory,
  GRPC: GrpcTransportFactory,
};

export async function callWithLegacySdk({ url, binding, operation, request }: PeerCall): Promise<unknown[]> {
  const client = await new ClientFactory({ transports: [new TRANSPORTS[binding]()] }).createFromUrl(url);
  if (operation === "sendMessage") return [await client.sendMessage(request as MessageSendParams)];
  if (operation !== "sendStreamingMessage") return [await client[operation](request as TaskIdParams)];
  const events: unknown[] = [];
  for await (const event of client.sendMessageStream(request as MessageSendParams)) events.push(event);
  return events;
}
