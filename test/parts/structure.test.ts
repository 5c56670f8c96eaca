import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { createPipeline } from "../../src/parts/pipeline.ts";
import { wireLimitsFor } from "../../src/parts/policy.ts";
import { REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import type { JsonValue } from "../../src/protocol/values.ts";
import { file, inspect, messageOf, outcome, owner } from "./support.ts";

const nested = (depth: number): JsonValue =>
  depth === 0 ? 1 : depth % 2 ? [nested(depth - 1)] : { a: nested(depth - 1) };

describe("structure", () => {
  test("text and data pass untouched, without a promise", () => {
    const message = messageOf([{ text: "", metadata: { unknown: [null] } }, { data: null }]);
    const result = createPipeline().inspectMessage(message, { owner });
    expect((result as { received: unknown }).received).toBe(message);
  });

  test("a verdict has the hash of the content and says that no scanner ran", async () => {
    const sha256 = createHash("sha256").update("né").digest("hex");
    const { verdicts } = await inspect([{ text: "né" }, file("né", "text/plain")]);
    expect(verdicts).toMatchObject([
      { path: "message.parts[0]", kind: "text", accepted: true, size: 3, sha256, scanner: "none" },
      { path: "message.parts[1]", kind: "raw", accepted: true, size: 3, sha256, scanner: "none" },
    ]);
  });

  test("one bad Part fails the message, and is named", async () => {
    const { error, verdicts } = await inspect([{ text: "a" }, { raw: Buffer.from("a") }]);
    expect(error).toMatchObject({ reason: "INVALID_PARAMS", field: "message.parts[1]" });
    expect(verdicts).toMatchObject([
      { accepted: false, stage: "structure", rule: "part.media_type_missing", sha256: expect.any(String) },
    ]);
  });

  test.each(["png", "image/*", "a/b/c", "text/plain\r\nx: y", "text/plain; charset=a; charset=b"])(
    "bytes cannot be labelled %j",
    async (type) => expect(await outcome(file("a", type))).toBe("part.media_type_invalid"),
  );

  test("text may carry a card's shorthand as its type", async () => {
    expect(await outcome({ text: "a", mediaType: "text" })).toBe("accepted");
  });

  test.each([
    ["C:\\Users\\kim\\a.txt", "a.txt"],
    ["../../a.txt", "a.txt"],
    ["a\u0000\u202e\u2066\u009b.txt", "a.txt"],
    ["e\u202e\u0301.txt", "é.txt"],
    ["می\u200cخواهم 👩\u200d💻.txt", "می\u200cخواهم 👩\u200d💻.txt"],
    ["a/.\u0000.", undefined],
    ["/", undefined],
  ])("the filename %j is shown as %j", async (written, shown) => {
    const part = Object.freeze(file("a", "text/plain", written));
    expect((await inspect([part])).received).toStrictEqual([file("a", "text/plain", shown)]);
  });
});

describe("budget", () => {
  test.each([
    ["part.count", { parts: 2 }, (n: number) => Array(n).fill({ text: "a" })],
    ["part.size", { requestSize: 2 }, (n: number) => [{ text: "a" }, file("a".repeat(n - 1), "a/b")]],
    ["part.json_depth", { jsonDepth: 2 }, (n: number) => [{ data: nested(n) }]],
    ["part.json_depth", { jsonDepth: 2 }, (n: number) => [{ text: "", metadata: { a: nested(n - 1) } }]],
    ["part.json_keys", { jsonKeys: 2 }, (n: number) => [{ data: { ...Array(n).fill(0) } }]],
    ["part.json_values", { jsonValues: 2 }, (n: number) => Array(n).fill({ data: 0 })],
    ["part.string_length", { stringLength: 2 }, (n: number) => [{ data: { ["k".repeat(n)]: 0 } }]],
  ] as const)("%s applies exactly, unless it is relaxed", async (rule, limits, partsOf) => {
    expect(await outcome(partsOf(2) as never, { limits })).toBe("accepted");
    expect(await outcome(partsOf(3) as never, { limits })).toBe(rule);
    expect(await outcome(partsOf(3) as never, { limits, relax: [rule] })).toBe("accepted");
  });

  test("a message needs a Part, and its own metadata is bounded", async () => {
    expect(await outcome([])).toBe("part.count");
    const message = { ...messageOf([{ text: "a" }]), metadata: { a: nested(64) } };
    expect(() => createPipeline().inspectMessage(message, { owner })).toThrow(/more than 64 levels/);
  });

  test("a table of 5,000 rows by 10 columns is ordinary", async () => {
    const row = (id: number) => Object.fromEntries([..."abcdefghij"].map((key) => [key, `${key}-${id}`]));
    expect(await outcome({ data: Array.from({ length: 5000 }, (_, id) => row(id)) })).toBe("accepted");
  });

  test("the wire limits follow the policy", () => {
    expect(wireLimitsFor()).toEqual({ ...REQUEST_LIMITS, relaxed: new Set() });
    const limits = wireLimitsFor({ limits: { requestSize: "1MiB" }, relax: ["part.number_range"] });
    expect(limits).toMatchObject({ bytes: 2 ** 20, relaxed: new Set(["part.number_range"]) });
  });

  test("a misspelled rule is reported with the nearest one", () => {
    expect(() => createPipeline({ policy: { relax: ["part.excutable" as never] } })).toThrow(
      /part\.executable/,
    );
  });
});
