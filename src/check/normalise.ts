// Gives answers a form in which equal meanings are equal values, whichever binding carried them.
import { createHash } from "node:crypto";
import { toJson } from "../protocol/codec/json-writer.ts";
import type { Field, Schema } from "../protocol/codec/schema.ts";
import * as schemas from "../protocol/generated/a2a-schema.ts";
import type { Message, Task } from "../protocol/model.ts";
import { isRecord, type JsonObject, type JsonValue } from "../protocol/values.ts";

const ID_FIELD = /^(?:id|taskId|contextId|messageId|artifactId|referenceTaskIds)$/;

/**
 * Numbers the ids in order of appearance, so that it still shows which are the same, and blanks the times.
 * It follows the schema, so that a member of `data` or `metadata` is never taken for either.
 */
export function normalise<T>(schema: Schema<T>, value: T): JsonObject {
  const numbers = new Map<JsonValue, number>();
  const element = ({ name, kind, type }: Field, json: JsonValue): JsonValue => {
    if (kind === "message") return message(type as Schema, json as JsonObject);
    if (kind === "timestamp") return "<time>";
    if (!ID_FIELD.test(name)) return json;
    if (!numbers.has(json)) numbers.set(json, numbers.size + 1);
    return `<id ${numbers.get(json)}>`;
  };
  const message = ({ fields }: Schema, json: JsonObject): JsonObject => {
    for (const field of fields) {
      const member = json[field.name];
      if (member === undefined || field.shape === "map") continue;
      json[field.name] =
        field.shape === "list"
          ? (member as JsonValue[]).map((each) => element(field, each))
          : element(field, member);
    }
    return json;
  };
  return message(schema, toJson(schema, value));
}

/** SHA-256 in hex. The order of an object's keys does not count, since protobuf keeps none. */
export function hashOf(value: JsonValue): string {
  const sorted = (_: string, member: unknown): unknown =>
    isRecord(member)
      ? Object.fromEntries(Object.entries(member).sort(([one], [other]) => (one < other ? -1 : 1)))
      : member;
  return createHash("sha256").update(JSON.stringify(value, sorted)).digest("hex");
}

/** Equal for two results that differ only in their ids and times, as two runs of a deterministic agent do. */
export function resultHash(result: Task | Message): string {
  return hashOf(
    normalise(schemas.SendMessageResponse, "status" in result ? { task: result } : { message: result }),
  );
}
