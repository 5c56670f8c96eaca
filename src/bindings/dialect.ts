// A dialect is one protocol version in one encoding. The bindings are written against dialects alone.
import { readCard } from "../negotiation/card/read.ts";
import { fromJson } from "../protocol/codec/json-reader.ts";
import { toJsonText } from "../protocol/codec/json-writer.ts";
import { fromProtobuf } from "../protocol/codec/protobuf-reader.ts";
import { toProtobuf } from "../protocol/codec/protobuf-writer.ts";
import type { Schema } from "../protocol/codec/schema.ts";
import { A2AError } from "../protocol/errors.ts";
import type { WireLimits } from "../protocol/limits.ts";
import { OPERATION_NAMES, OPERATIONS, type Operation, type StreamItem } from "../protocol/operations.ts";
import type { ProtocolVersion } from "../protocol/parameters.ts";
import type { LegacyFileBytes } from "./binding.ts";

/** What a codec needs to know about the other side. */
export interface Peer {
  readonly limits: WireLimits;
  readonly legacyFileBytes?: LegacyFileBytes | undefined;
}

/** Converts between a wire's form and the 1.0 model. */
export interface Codec<Input, Output> {
  read(input: Input, peer: Peer): unknown;
  write(value: unknown, peer: Peer): Output;
}

/** Reads parsed JSON and writes JSON text. */
export type JsonCodec = Codec<unknown, string>;
export type ProtobufCodec = Codec<Uint8Array, Uint8Array>;

/** One operation as a dialect spells it. The response of a streaming operation is one event. */
export interface Method<C = unknown> {
  readonly operation: Operation;
  readonly version: ProtocolVersion;
  readonly name: string;
  readonly request: C;
  readonly response: C;
}

export type Spelling<C> = Pick<Method<C>, "name" | "request" | "response">;

export type Dialect<C> = ReadonlyMap<Operation, Method<C>>;

export function defineDialect<C>(
  version: ProtocolVersion,
  spell: (operation: Operation) => Spelling<C> | undefined,
): Dialect<C> {
  const methods = new Map<Operation, Method<C>>();
  for (const operation of OPERATION_NAMES) {
    const spelling = spell(operation);
    if (spelling) methods.set(operation, { operation, version, ...spelling });
  }
  return methods;
}

export function methodFor<C>(dialect: Dialect<C>, operation: Operation): Method<C> {
  const method = dialect.get(operation);
  if (method === undefined) throw cannotCarry(`the operation ${OPERATIONS[operation].method}`);
  return method;
}

export function cannotCarry(what: string, field?: string): A2AError {
  return new A2AError("UNSUPPORTED_OPERATION", `A2A 0.3 cannot carry ${what}.`, {
    rule: "version.cannot_carry",
    field,
    hint: "Use A2A 1.0.",
  });
}

export function jsonCodec(schema: Schema): JsonCodec {
  return { read: jsonReader(schema), write: (value) => toJsonText(schema, value) };
}

function jsonReader(schema: Schema): (json: unknown) => unknown {
  // Each SDK has its own way of writing a card.
  if (schema.name === "AgentCard") return (json) => readCard(json).card;
  // Some peers answer for an empty message with null, or with no body.
  if (schema.fields.length === 0) return (json) => fromJson(schema, json ?? {});
  return (json) => fromJson(schema, json);
}

export function protobufCodec(schema: Schema): ProtobufCodec {
  return {
    read: (bytes, { limits }) => fromProtobuf(schema, bytes, limits),
    write: (value) => toProtobuf(schema, value),
  };
}

function currentDialect<C>(codec: (schema: Schema) => C): Dialect<C> {
  return defineDialect("1.0", (operation) => {
    const { method, request, response } = OPERATIONS[operation];
    return { name: method, request: codec(request), response: codec(response) };
  });
}

export const CURRENT_JSON: Dialect<JsonCodec> = currentDialect(jsonCodec);
export const CURRENT_PROTOBUF: Dialect<ProtobufCodec> = currentDialect(protobufCodec);

export function eventJson(method: Method<JsonCodec>, item: StreamItem, peer: Peer): string {
  return (method.version === "1.0" && item.json) || method.response.write(item.event, peer);
}
