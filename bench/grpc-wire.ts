import type { Type } from "protobufjs";
import { loadWireSchema } from "../test/support/wire-schema.ts";

const PREFIX_BYTES = 5;

const schema = loadWireSchema();

export const SendMessageRequest: Type = schema.lookupType("SendMessageRequest");
export const SendMessageResponse: Type = schema.lookupType("SendMessageResponse");

export function frame(type: Type, value: Record<string, unknown>): Buffer {
  const message = type.encode(type.fromObject(value)).finish();
  const framed = Buffer.concat([Buffer.alloc(PREFIX_BYTES), message]);
  framed.writeUInt32BE(message.length, 1);
  return framed;
}

export function unframe(type: Type, framed: Buffer): Record<string, unknown> {
  return type.toObject(type.decode(framed.subarray(PREFIX_BYTES)), { enums: String });
}
