import { hash } from "node:crypto";
import { describe, expect, test, vi } from "vitest";
import type { PartContext } from "../../src/parts/hooks.ts";
import { acceptsMediaType, modesOverlap } from "../../src/parts/media-types.ts";
import { createPipeline } from "../../src/parts/pipeline.ts";
import { SCHEMAS_EXTENSION, schemaEntriesOf, withSchemas } from "../../src/parts/schema-extension.ts";
import type { Part } from "../../src/protocol/model.ts";
import type { JsonValue } from "../../src/protocol/values.ts";
import { EXE, noise, png, zip } from "../support/files.ts";
import { file, inspect, LOOPBACK, listen, outcome } from "./support.ts";

describe("modes", () => {
  test.each([
    ["text", "text/markdown", true],
    ["TEXT/*", "text/xml", true],
    ["json", "application/geo+json", true],
    ["image/jpg", "image/jpeg", true],
    ["text/plain; charset=UTF8", "text/plain; charset=utf-8", true],
    ["text/plain; charset=utf-8", "text/plain", true],
    ["audio/L16; rate=16000", "audio/l16; rate=8000", false],
    ["text/plain", "text/html", false],
    ["image/*", "application/pdf", false],
  ])("%s takes %s: %s", (mode, type, expected) => expect(acceptsMediaType([mode], type)).toBe(expected));

  test("lists overlap through a wildcard on either side", () => {
    expect(modesOverlap(["image/png"], ["image"])).toBe(true);
    expect(modesOverlap(["image"], ["image/png"])).toBe(true);
    expect(modesOverlap(["image"], ["text"])).toBe(false);
  });

  const skill = { id: "a", name: "a", description: "", tags: [], inputModes: ["image/png"] };
  const card = { defaultInputModes: ["text"], defaultOutputModes: ["text/plain"], skills: [skill] };

  test("a skill's modes count, and a refusal lists them all", async () => {
    expect((await inspect([{ text: "a" }, file(png(), "image/png")], { card })).error).toBeUndefined();
    expect((await inspect([{ data: 1 }], { card })).error).toMatchObject({
      reason: "CONTENT_TYPE_NOT_SUPPORTED",
      field: "message.parts[0]",
      metadata: { allowedModes: "text, image/png" },
    });
  });

  test("a caller that accepts nothing the agent makes is told at once", async () => {
    const { error } = await inspect([{ text: "a" }], { card }, { acceptedOutputModes: ["audio/*"] });
    expect(error).toMatchObject({
      reason: "CONTENT_TYPE_NOT_SUPPORTED",
      metadata: { allowedModes: "text/plain" },
    });
  });
});

describe("schemas", () => {
  const ORDER = "application/vnd.order+json";
  const order = { type: "object", properties: { n: { type: "integer" } }, additionalProperties: false };
  const typed = (data: JsonValue): Part => ({ data, mediaType: ORDER });
  const under = (schema: object, part: Part) => outcome(part, { schemas: { [ORDER]: { ...schema } } });
  const cardWith = (entry: object) => ({
    capabilities: {
      extensions: [{ uri: SCHEMAS_EXTENSION, params: { schemas: [{ mediaType: ORDER, ...entry }] } }],
    },
  });

  test("hold however the JSON is carried", async () => {
    for (const carry of [
      typed,
      (v: JsonValue) => file(JSON.stringify(v), `${ORDER}; x=1`),
      (v: JsonValue) => ({ text: JSON.stringify(v), mediaType: ORDER.toUpperCase() }),
    ]) {
      expect(await under(order, carry({ n: 1 }))).toBe("accepted");
      expect(await under(order, carry({ n: 1, extra: 1 }))).toBe("part.schema");
    }
    expect(await under(order, file('{"n":"a","n":1}', ORDER))).toBe("part.schema");
  });

  test("are read from the card, and name the failing pointer", async () => {
    const card = withSchemas({ capabilities: {} }, { [ORDER]: order });
    const { error } = await inspect([typed({ "a/b": 1 })], { card });
    expect(error).toMatchObject({
      rule: "part.schema",
      field: "message.parts[0]",
      metadata: { pointer: "/a~1b" },
    });
    expect(schemaEntriesOf(withSchemas(card, { [ORDER]: true }))).toEqual([
      { mediaType: ORDER, schema: true },
    ]);
  });

  test("are fetched by URL and fragment, and used only if the digest matches", async () => {
    const document = JSON.stringify({
      $schema: "http://json-schema.org/draft-07/schema#",
      definitions: { order },
    });
    const url = `${await listen((_, response) => response.end(document))}/s.json#/definitions/order`;
    const rule = async (signed: string, data: JsonValue) => {
      const card = cardWith({ url, digest: `sha256-${hash("sha256", signed, "base64")}` });
      return (await inspect([typed(data)], { card, policy: { allow: LOOPBACK } })).error?.rule;
    };
    expect(await rule(document, { n: 1 })).toBeUndefined();
    expect(await rule(document, { n: "a" })).toBe("part.schema");
    expect(await rule("other", { n: 1 })).toBe("part.schema_unavailable");
  });

  test("cannot be made slow by a pattern, and keep their patterns apart", async () => {
    const hostile = typed(`${"a".repeat(100)}!`);
    expect(await under({ not: { pattern: "^(a+)+$" } }, hostile)).toBe("accepted");
    expect(await under({ pattern: "^(?=a)(a+)+$" }, hostile)).toBe("part.schema");
    expect(await under({ pattern: "^(?!b)a" }, hostile)).toBe("accepted");
    expect(await under({ allOf: [{ pattern: "^a" }, { pattern: "^b" }] }, hostile)).toBe("part.schema");
  });

  test("stop with the inspection, however many Parts are left to check", async () => {
    const stop = new AbortController();
    setImmediate(() => stop.abort());
    const policy = { schemas: { [ORDER]: true } };
    const { error } = await inspect(Array(100).fill(typed(1)), { policy }, { signal: stop.signal });
    expect(error?.reason).toBe("CANCELED");
  });

  test("that are wrong stop the start if they are the operator's, and refuse their type if a card's", async () => {
    expect(() => createPipeline({ policy: { schemas: { [ORDER]: { type: "objet" } } } })).toThrow(
      /vnd\.order/,
    );
    const card = cardWith({ schema: { $async: true, type: "string" } });
    expect((await inspect([typed(1)], { card })).error?.rule).toBe("part.schema_unavailable");
  });
});

describe("the user's own code", () => {
  test("a rule reads the content, and its failure refuses the Part without showing why", async () => {
    const short = (_: Part, { content }: PartContext) =>
      (content?.size ?? 0) > 3 ? "it is too long" : undefined;
    expect(await outcome({ text: "abc" }, { rules: { short } })).toBe("accepted");
    const { error } = await inspect([file("abcd", "a/b")], { policy: { rules: { short } } });
    expect(error?.message).toBe("message.parts[0] breaks the rule short: it is too long.");
    const broken = await inspect([{ text: "a" }], {
      policy: { rules: { x: () => Promise.reject(new Error("/etc")) } },
    });
    expect(broken.error?.message).toBe("message.parts[0] breaks the rule x: the check failed.");
  });

  test("inspection that never ends is stopped", async () => {
    const rules = { stuck: () => new Promise<undefined>(() => {}) };
    expect(await outcome({ text: "a" }, { rules, limits: { inspectionTime: 20 } })).toBe(
      "part.inspection_time",
    );
  });

  test("a conversion follows its original, names it, and is checked too", async () => {
    const original = file("a,b", "text/csv");
    const sha256 = hash("sha256", "a,b");
    const { received, forAgent, verdicts } = await inspect([original], {
      policy: { convert: [() => ({ data: ["a"] })] },
    });
    expect(received).toEqual([original]);
    expect(forAgent).toEqual([original, { data: ["a"], metadata: { "parley/derivedFrom": sha256 } }]);
    expect(verdicts).toMatchObject([{ sha256, derived: [{ sha256: hash("sha256", '["a"]') }] }]);
    expect(await outcome(original, { convert: [() => file(EXE, "image/png")] })).toBe("part.executable");
  });

  test("a scanner's finding goes to the log alone, and a scanner that cannot tell fails closed", async () => {
    const logger = { debug: vi.fn(), info: vi.fn(), warn: vi.fn(), error: vi.fn() };
    const part = file("a", "text/plain");
    const { error } = await inspect([part], {
      logger,
      policy: { scanner: { name: "s", scan: async () => "Worm.A" } },
    });
    expect(error?.rule).toBe("part.malware");
    expect(JSON.stringify([error, error?.message])).not.toContain("Worm");
    expect(logger.warn.mock.calls[0]?.[0]).toMatchObject({ finding: "Worm.A" });
    const scanner = { name: "s", maxSize: 1000, scan: () => Promise.reject(new Error("down")) };
    expect(await outcome(part, { scanner })).toBe("part.scan_unavailable");
    expect(await outcome(file(noise(1001), "a/b"), { scanner })).toBe("part.scan_limit");
    expect(await outcome(file(zip({ a: Buffer.alloc(1001) }), "a/b"), { scanner })).toBe("part.scan_limit");
  });
});

test("duplicates are kept in order, unless policy drops or refuses them", async () => {
  const parts = [{ text: "a" }, { text: "b" }, { text: "a" }, { text: "a", mediaType: "text/csv" }];
  expect((await inspect(parts)).forAgent).toEqual(parts);
  expect((await inspect(parts, { policy: { duplicates: "drop" } })).forAgent).toEqual(parts.toSpliced(2, 1));
  expect((await inspect(parts, { policy: { duplicates: "refuse" } })).error?.field).toBe("message.parts[2]");
});
