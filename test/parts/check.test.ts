import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { checkParts, createPipeline, dataPart, explain, filePart, textPart, type Verdict } from "parley-a2a";
import { describe, expect, onTestFinished, test } from "vitest";
import { RULES } from "../../src/parts/rule-codes.ts";
import { DOCX, DOCX_TYPE, EXE, JPEG, noise, PDF, png } from "../support/files.ts";
import { file, outcome } from "./support.ts";

describe("on its own", () => {
  test("takes ProtoJSON and the official SDK's form", async () => {
    const sdkPart = (content: object, mediaType = "") => ({
      content,
      mediaType,
      filename: "",
      metadata: undefined,
    });
    const { parts } = await checkParts([
      { raw: png().toString("base64url"), media_type: "image/png" },
      sdkPart({ $case: "raw", value: png() }, "image/png"),
      sdkPart({ $case: "text", value: "a" }),
    ]);
    expect(parts).toEqual([file(png(), "image/png"), file(png(), "image/png"), { text: "a" }]);
  });

  test.each([
    [{ text: "a", content: { $case: "url", value: "b" } }, "part.oneof"],
    [{ content: undefined }, "part.oneof"],
    [null, "part.type"],
    [{ raw: "*", mediaType: "a/b" }, "part.base64"],
    [{ text: "\ud83d" }, "part.encoding"],
    [{ data: 1n }, "part.number_range"],
  ])("reports what is no Part (case %#)", async (part, rule) => {
    const verdicts = [{ path: "message.parts[1]", rule }];
    expect(await checkParts([{ text: "a" }, part])).toMatchObject({
      accepted: false,
      error: { rule },
      verdicts,
    });
  });

  test("explains a verdict stage by stage", async () => {
    const outcomes = async (type: string) =>
      explain((await checkParts([file(JPEG, type)])).verdicts[0] as Verdict)
        .map((row) => row.outcome)
        .join(" ");
    expect(await outcomes("image/jpeg")).toBe("passed passed skipped passed skipped passed skipped");
    expect(await outcomes("image/png")).toBe("passed passed skipped refused skipped skipped skipped");
  });

  test("never throws, and changes nothing the second time", async () => {
    const pipeline = createPipeline({ policy: { urls: "pass", duplicates: "drop" } });
    const text = fc.string({
      unit: fc.oneof(fc.constantFrom(..."/\\.e\u0301\u202e\0 "), fc.string({ unit: "binary", maxLength: 1 })),
    });
    const bytes = fc
      .tuple(fc.constantFrom(png(), JPEG, PDF, EXE, DOCX), fc.nat(300), fc.uint8Array())
      .map(([sample, length, tail]) => Buffer.concat([sample.subarray(0, length), tail]));
    const type = fc.constantFrom(
      "image/png",
      "text/plain; charset=utf-16",
      "application/json",
      DOCX_TYPE,
      "a/b",
    );
    const labels = fc.record(
      { mediaType: fc.oneof(type, type, text), filename: text },
      { requiredKeys: ["mediaType"] },
    );
    const content = fc.oneof(
      fc.record({ text }),
      fc.record({ raw: bytes }),
      fc.record({ url: fc.oneof(fc.webUrl(), text) }),
      fc.record({ data: fc.anything() }),
    );
    const part = fc.tuple(content, labels).map(([one, other]) => ({ ...one, ...other }));
    let accepted = 0;
    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.oneof(part, part, part, fc.anything()), { maxLength: 2 }),
        async (inputs) => {
          const first = await checkParts(inputs, { pipeline });
          if (!first.accepted) return void expect(Object.keys(RULES)).toContain(first.error?.rule);
          accepted++;
          expect((await checkParts(first.parts, { pipeline })).parts).toEqual(first.parts);
        },
      ),
      { numRuns: 1500 },
    );
    expect(accepted).toBeGreaterThan(50);
  });
});

describe("sending", () => {
  test.each([
    ["a.docx", DOCX, DOCX_TYPE],
    ["misnamed.png", JPEG, "image/jpeg"],
    ["a.CSV", "BM,MZ\n", "text/csv"],
    ["main.ts", "export {};\n", "text/plain"],
    ["linker.map", "Memory Configuration\n", "text/plain"],
    ["README", "a", "text/plain"],
    ["a.png", noise(100), "application/octet-stream"],
    ["empty.json", "", "application/json"],
  ])("%s gets a type that the pipeline accepts", async (name, content, mediaType) => {
    const folder = await mkdtemp(join(tmpdir(), "parley-"));
    onTestFinished(() => rm(folder, { recursive: true }));
    await writeFile(join(folder, name), content);
    const part = await filePart(join(folder, name));
    expect(part).toEqual(file(content, mediaType, name));
    expect(await outcome(part)).toBe("accepted");
  });

  test("a large file goes as a link, or is refused with advice", async () => {
    const upload = async ({ mediaType }: { mediaType: string }) => `https://files.example/${mediaType}`;
    const link = { url: "https://files.example/image/png", mediaType: "image/png" };
    expect(await filePart(png(), { upload, inlineLimit: 10 })).toEqual(link);
    expect(await filePart(png(), { upload })).toEqual(file(png(), "image/png"));
    await expect(filePart(png(), { inlineLimit: 10 })).rejects.toMatchObject({ rule: "part.size" });
  });

  test("the receiver's modes and JSON's limits are checked first", async () => {
    const accepts = { defaultInputModes: ["text"] };
    expect(textPart("a", { accepts })).toEqual({ text: "a", mediaType: "text/plain" });
    expect(() => dataPart({}, { accepts })).toThrow(/accepts only text/);
    expect(() => dataPart({ n: Number.NaN })).toThrow(/send it as a string/);
    await expect(filePart(png(), { accepts: ["text"] })).rejects.toMatchObject({
      reason: "CONTENT_TYPE_NOT_SUPPORTED",
    });
  });
});

test("the manual's table has every rule", async () => {
  const manual = await readFile(new URL("../../docs/parts.md", import.meta.url), "utf8");
  expect([...manual.matchAll(/^\| `(part\.\w+)`/gm)].map(([, rule]) => rule)).toEqual(Object.keys(RULES));
});
