import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { checkedCopy, decodeBase64, fromJson } from "../../src/protocol/codec/json-reader.ts";
import { toJson, toJsonText } from "../../src/protocol/codec/json-writer.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import * as schemas from "../../src/protocol/generated/a2a-schema.ts";
import { jsonValue, task } from "../support/arbitraries.ts";

const hello = { messageId: "m", role: "ROLE_USER", parts: [{ text: "hi" }] };
const readSend = (message) =>
  fromJson(schemas.SendMessageRequest, { message: { ...hello, ...message } }).message;
const refusal = (facts) => expect.objectContaining({ reason: "INVALID_PARAMS", ...facts });

describe("reading ProtoJSON", () => {
  it("takes snake_case, enum numbers and numbers in strings", () => {
    const json = { context_id: "c", status: 2, page_size: "10", include_artifacts: false };
    expect(fromJson(schemas.ListTasksRequest, json)).toStrictEqual({
      contextId: "c",
      status: "TASK_STATE_WORKING",
      pageSize: 10,
      includeArtifacts: false,
    });
  });

  it("reads null, empty values and unknown fields as absent", () => {
    expect(readSend({ contextId: "", taskId: null, extensions: [], kind: "message" })).toStrictEqual(hello);
  });

  it("keeps an empty value where presence counts", () => {
    expect(fromJson(schemas.GetTaskRequest, { id: "t", historyLength: 0 }).historyLength).toBe(0);
    const parts = [{ text: "" }, { data: null }, { data: false }, { text: "x", metadata: {} }];
    expect(readSend({ parts }).parts).toStrictEqual(parts);
  });

  it.each([
    [{ messageId: "" }, "request.required", "message.messageId"],
    [{ role: "ROLE_UNSPECIFIED" }, "request.required", "message.role"],
    [{ role: "user" }, "request.type", "message.role"],
    [{ message_id: "other" }, "request.duplicate_key", "message.messageId"],
    [{ metadata: [] }, "request.type", "message.metadata"],
    [{ parts: {} }, "request.type", "message.parts"],
    [{ parts: [{ text: "a" }, null] }, "part.type", "message.parts[1]"],
    [{ parts: [{ text: "a", data: null }] }, "part.oneof", "message.parts[0]"],
    [{ parts: [{ filename: "a" }] }, "part.oneof", "message.parts[0]"],
    [{ parts: [{ raw: "a b" }] }, "part.base64", "message.parts[0]"],
    [{ parts: [{ text: "\ud83d" }] }, "part.encoding", "message.parts[0]"],
  ])("refuses %j by %s", (fault, rule, field) => {
    expect(() => readSend(fault)).toThrow(refusal({ rule, field }));
  });

  it.each([
    ["2027-01-31T09:30:00Z", "2027-01-31T09:30:00.000Z"],
    ["2027-01-31T18:30:00.5+09:00", "2027-01-31T09:30:00.500Z"],
    ["2027-01-31T09:30:00.123456Z", "2027-01-31T09:30:00.123456Z"],
    ["1969-12-31T23:59:59.000000001Z", "1969-12-31T23:59:59.000000001Z"],
  ])("reads the timestamp %s as %s", (timestamp, expected) => {
    expect(fromJson(schemas.TaskStatus, { state: 2, timestamp }).timestamp).toBe(expected);
  });

  it.each(["2027-02-30T00:00:00Z", "2027-01-31", "2027-01-31T09:30:00", "2027-01-31T24:00:00Z", "", 5])(
    "refuses the timestamp %j",
    (timestamp) => {
      expect(() => fromJson(schemas.TaskStatus, { state: 2, timestamp })).toThrow(
        refusal({ field: "timestamp" }),
      );
    },
  );

  it("throws nothing but its own error, whatever the JSON", () => {
    const field = fc.constantFrom("role", "parts", "metadata", "extensions", "messageId");
    fc.assert(
      fc.property(field, jsonValue, (key, value) => {
        try {
          expect(readSend({ [key]: value }).parts).toBeInstanceOf(Array);
        } catch (error) {
          expect(error).toBeInstanceOf(A2AError);
        }
      }),
    );
  });
});

describe("base64", () => {
  it("takes what the grammar allows and nothing else", () => {
    const grammar = /^(?:[\w+/-]{4})*(?:[\w+/-]{2}(?:==)?|[\w+/-]{3}=?)?$/;
    const unit = fc.constantFrom(..."QUJD+/-_= \n*\0éŁ한");
    fc.assert(
      fc.property(fc.string({ unit, maxLength: 9 }), (text) => {
        expect(decodeBase64(text) !== undefined).toBe(grammar.test(text));
      }),
      { numRuns: 20_000 },
    );
  });

  it("finds one bad character anywhere in a long text", () => {
    const good = Buffer.alloc(3000, 7).toString("base64");
    fc.assert(
      fc.property(fc.nat(good.length - 2), fc.constantFrom(..."= \n*Ł"), (at, bad) => {
        expect(decodeBase64(good.slice(0, at) + bad + good.slice(at + 1))).toBeUndefined();
      }),
    );
  });
});

describe("writing ProtoJSON", () => {
  it("round-trips any task", () => {
    fc.assert(
      fc.property(task, (value) => {
        expect(fromJson(schemas.Task, JSON.parse(toJsonText(schemas.Task, value)))).toStrictEqual(value);
      }),
    );
  });

  it("writes only schema fields, and required ones even when empty", () => {
    expect(toJson(schemas.ListTasksResponse, { extra: 1 })).toStrictEqual({
      tasks: [],
      nextPageToken: "",
      pageSize: 0,
      totalSize: 0,
    });
  });
});

describe("copying objects from user code", () => {
  it("shares nothing with the original", () => {
    const original = { ...hello, parts: [{ raw: Uint8Array.of(1) }, { data: { rows: [1] } }] };
    const copy = checkedCopy(schemas.Message, original);
    original.parts[0].raw[0] = 2;
    original.parts[1].data.rows.push(2);
    expect(copy.parts).toStrictEqual([{ raw: Buffer.of(1) }, { data: { rows: [1] } }]);
  });

  it("treats dates and undefined members as JSON.stringify does, and keeps __proto__ as a key", () => {
    const data = Object.assign(JSON.parse('{"__proto__":1}'), { at: new Date(0), gone: undefined });
    expect(toJsonText(schemas.Part, checkedCopy(schemas.Part, { data }))).toBe(
      '{"data":{"__proto__":1,"at":"1970-01-01T00:00:00.000Z"}}',
    );
  });

  const cycle = {};
  cycle.self = cycle;

  it.each([
    ["NaN", { data: [Number.NaN] }, "part.number_range"],
    ["a bigint", { data: 1n }, "part.number_range"],
    ["a Map", { data: new Map() }, "part.type"],
    ["bytes in data", { data: { file: Buffer.of(1) } }, "part.type"],
    ["a string as raw", { raw: "text" }, "part.type"],
    ["a cycle", { data: cycle }, "part.json_depth"],
  ])("refuses %s instead of changing it", (_, part, rule) => {
    expect(() => checkedCopy(schemas.Message, { ...hello, parts: [part] })).toThrow(refusal({ rule }));
  });
});
