import fc from "fast-check";
import protobuf from "protobufjs";
import { describe, expect, it } from "vitest";
import { fromProtobuf } from "../../src/protocol/codec/protobuf-reader.ts";
import { toProtobuf } from "../../src/protocol/codec/protobuf-writer.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import * as schemas from "../../src/protocol/generated/a2a-schema.ts";
import { REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import { task } from "../support/arbitraries.ts";

const read = (schema, bytes, limits = {}) => fromProtobuf(schema, bytes, { ...REQUEST_LIMITS, ...limits });
const field = (number, bytes) =>
  protobuf.Writer.create()
    .uint32((number << 3) | 2)
    .bytes(Buffer.from(bytes))
    .finish();
const messageWith = (...partFields) =>
  Buffer.concat([
    toProtobuf(schemas.Message, { messageId: "m", role: "ROLE_USER", parts: [] }),
    field(5, Buffer.concat(partFields)),
  ]);
const dataPart = (data) => toProtobuf(schemas.Part, { data });
const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);

describe("binary protobuf", () => {
  it("round-trips any task", () => {
    fc.assert(
      fc.property(task, (value) => {
        expect(read(schemas.Task, toProtobuf(schemas.Task, value))).toStrictEqual(value);
      }),
    );
  });

  it("survives being re-encoded by another implementation", () => {
    const root = new protobuf.Root();
    root.resolvePath = (_, file) =>
      file.startsWith("google/") ? `node_modules/protobufjs/${file}` : `proto/${file}`;
    const Task = root.loadSync("a2a.proto").lookupType("lf.a2a.v1.Task");
    const value = {
      id: "t",
      status: { state: "TASK_STATE_COMPLETED", timestamp: "1969-07-20T20:17:40.500Z" },
      artifacts: [
        {
          artifactId: "a",
          parts: [{ text: "" }, { raw: Buffer.of(0, 255) }, { data: { a: [null, 1.5, "é", false] } }],
        },
      ],
    };
    const theirs = Task.decode(toProtobuf(schemas.Task, value));
    expect(theirs.artifacts[0].parts[2].data.structValue.fields.a.listValue.values[1].numberValue).toBe(1.5);
    expect(read(schemas.Task, Task.encode(theirs).finish())).toStrictEqual(value);
  });

  it("skips unknown fields", () => {
    expect(read(schemas.Message, messageWith(field(99, "later"), field(1, "hi"))).parts).toStrictEqual([
      { text: "hi" },
    ]);
  });

  it.each([
    ["two contents", [field(1, "hi"), field(3, "https://example.com")], "part.oneof"],
    ["one content twice", [field(3, "a"), field(3, "b")], "part.oneof"],
    ["no content", [field(6, "a.txt")], "part.oneof"],
    ["two media types", [field(2, "x"), field(7, "a/b"), field(7, "c/d")], "part.duplicate_key"],
    ["text that is not UTF-8", [field(1, [0xc0, 0xaf])], "part.encoding"],
    ["an infinite number", [dataPart(Number.POSITIVE_INFINITY)], "part.number_range"],
    ["deep nesting", [dataPart(nested(65))], "part.json_depth"],
  ])("refuses a Part with %s", (_, fields, rule) => {
    expect(() => read(schemas.Message, messageWith(...fields))).toThrow(
      expect.objectContaining({ rule, field: "parts[0]" }),
    );
  });

  it("accepts nesting right up to the limit", () => {
    expect(read(schemas.Part, dataPart(nested(64)))).toStrictEqual({ data: nested(64) });
  });

  it("counts empty messages against the budget of values", () => {
    const bytes = Buffer.concat(Array(30_000).fill(field(12, "")));
    expect(() => read(schemas.AgentCard, bytes, { jsonValues: 10 })).toThrow(
      expect.objectContaining({ rule: "request.json_values" }),
    );
  });

  it("gives a task or its own error for damaged bytes", () => {
    fc.assert(
      fc.property(
        task,
        fc.nat(),
        fc.uint8Array({ maxLength: 3 }),
        fc.nat(3),
        (value, position, insert, cut) => {
          const whole = toProtobuf(schemas.Task, value);
          const at = position % whole.length;
          const bytes = Buffer.concat([whole.subarray(0, at), insert, whole.subarray(at + cut)]);
          let decoded: unknown;
          try {
            decoded = read(schemas.Task, bytes);
          } catch (error) {
            expect(error).toBeInstanceOf(A2AError);
            return;
          }
          expect(read(schemas.Task, toProtobuf(schemas.Task, decoded))).toStrictEqual(decoded);
        },
      ),
      { numRuns: 500 },
    );
  });
});
