import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { checkSettings } from "../../src/protocol/settings/check.ts";
import { byteSize, duration } from "../../src/protocol/settings/pieces.ts";

describe("byteSize", () => {
  it.each([
    ["32MiB", 33_554_432],
    ["10 MB", 10_000_000],
    ["1.5kib", 1536],
    [" 12 B ", 12],
    ["2048", 2048],
    [2048, 2048],
  ])("reads %j", (written, bytes) => expect(byteSize.parse(written)).toBe(bytes));

  it.each(["10M", "1,000", "1,5 MB", "-1", "", "MB", "1e3", 1.5, -1, null, true, "9999999TiB"])(
    "refuses %j",
    (written) => expect(byteSize.safeParse(written).error?.message).toContain("32MiB"),
  );
});

describe("duration", () => {
  it.each([
    ["500ms", 500],
    ["30s", 30_000],
    ["30 Seconds", 30_000],
    ["1h30m", 5_400_000],
    ["1.5h", 5_400_000],
    ["7D", 604_800_000],
    ["0", 0],
    [250, 250],
  ])("reads %j", (written, milliseconds) => expect(duration.parse(written)).toBe(milliseconds));

  it.each(["30", "6M", "1 month", "5m3", "-5s", "", "s", "1,5h", -1])("refuses %j", (written) =>
    expect(duration.safeParse(written).error?.message).toContain("with a unit"),
  );
});

it("reads its own output unchanged, and never throws", () => {
  const written = fc.oneof(fc.anything(), fc.stringMatching(/^\d{1,4}(\.\d)? ?(ms|s|h|d|kb|MiB)$/));
  fc.assert(
    fc.property(fc.constantFrom(byteSize, duration), written, (piece, value) => {
      const { success, data } = piece.safeParse(value);
      if (success) expect(piece.parse(data)).toBe(data);
    }),
  );
});

describe("checkSettings", () => {
  const schema = z.strictObject({ port: z.int().default(8080), timeout: duration.prefault("30s") });

  it("fills in defaults", () => expect(checkSettings(schema, {})).toEqual({ port: 8080, timeout: 30_000 }));

  it("names every mistake and its fix", () =>
    expect(() => checkSettings(schema, { port: "80", timeuot: 5 })).toThrow(
      expect.objectContaining({
        reason: "INVALID_CONFIGURATION",
        field: "port",
        message: 'port must be a number.\ntimeuot is not a setting. Did you mean "timeout"?',
      }),
    ));
});
