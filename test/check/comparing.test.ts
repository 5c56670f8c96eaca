import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { contrast } from "../../src/check/differences.ts";
import { hashOf, resultHash } from "../../src/check/normalise.ts";
import type { JsonValue, Task } from "../../src/index.ts";

const json = fc.jsonValue({ maxDepth: 3 }) as fc.Arbitrary<JsonValue>;

function taskWith({
  id = "t",
  replyTo = id,
  timestamp = "2027-01-01T00:00:00.000Z",
  data = {} as JsonValue,
}): Task {
  return {
    id,
    status: { state: "TASK_STATE_COMPLETED", timestamp },
    history: [{ messageId: `${id}-m`, taskId: replyTo, role: "ROLE_USER", parts: [{ data }] }],
  };
}

describe("the result hash", () => {
  test("ignores ids, times and the order of keys", () => {
    expect(resultHash(taskWith({ id: "u", timestamp: "2028-02-02T00:00:00Z", data: { a: 1, b: 2 } }))).toBe(
      resultHash(taskWith({ data: { b: 2, a: 1 } })),
    );
  });

  test("sees which ids are the same, and all that is in data", () => {
    const data = [
      { id: "a" },
      { id: "b" },
      { timestamp: "a" },
      { timestamp: "b" },
      { a: "" },
      { a: null },
      { a: [] },
      {},
    ];
    const tasks = [
      taskWith({ replyTo: "another" }),
      ...data.map((each) => taskWith({ data: each as JsonValue })),
    ];
    expect(new Set(tasks.map(resultHash)).size).toBe(tasks.length);
  });
});

describe("the diff", () => {
  test("is empty exactly when the hashes are equal", () => {
    fc.assert(
      fc.property(json, json, (one, other) => {
        expect(contrast("", one, structuredClone(one)).differences).toEqual([]);
        expect(contrast("", one, other).differences.length === 0).toBe(hashOf(one) === hashOf(other));
      }),
    );
  });

  test("names each field, and tells an absent one from an empty one", () => {
    expect(
      contrast("", { a: [{ b: "" }], "c d": 1 }, { a: [{}], "c d": 2, constructor: null }).differences,
    ).toEqual([
      { path: "a[0].b", expected: '""' },
      { path: '["c d"]', expected: "1", actual: "2" },
      { path: "constructor", actual: "null" },
    ]);
  });

  test("shows long texts where they part", () => {
    const around = (word: string) => `${"a".repeat(5000)}${word}${"z".repeat(5000)}`;
    const [difference] = contrast("", around("this"), around("other")).differences;
    expect(difference?.expected).toMatch(/^…a{24}thisz{52}…$/);
    expect(difference?.actual).toMatch(/^…a{24}otherz{51}…$/);
  });
});
