import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseEnvelope, parseJson } from "../../src/protocol/codec/json-text.ts";
import { A2AError } from "../../src/protocol/errors.ts";
import { REQUEST_LIMITS } from "../../src/protocol/limits.ts";
import { jsonValue } from "../support/arbitraries.ts";

const parse = (text, limits = {}) => parseJson(text, { ...REQUEST_LIMITS, ...limits });
const inPart = (part) => `{"message":{"parts":[{"text":"fine"},${part}]}}`;
const keys = (count) => Array.from({ length: count }, (_, index) => `"k${index}":0`).join();

describe("parsing JSON text", () => {
  it("agrees with JSON.parse on all that JSON.stringify writes", () => {
    fc.assert(
      fc.property(jsonValue, fc.nat(2), (value, indent) => {
        expect(parse(Buffer.from(JSON.stringify(value, null, indent)))).toStrictEqual(value);
      }),
      { numRuns: 1000 },
    );
  });

  it("either agrees with JSON.parse or throws its own error, on damaged text", () => {
    const damage = fc.string({ unit: fc.constantFrom(...'{}[]",:\\u0d8e-9 '), maxLength: 4 });
    fc.assert(
      fc.property(jsonValue, fc.nat(), fc.nat(3), damage, (value, position, cut, insert) => {
        const whole = JSON.stringify(value);
        const at = position % whole.length;
        const text = whole.slice(0, at) + insert + whole.slice(at + cut);
        let parsed: unknown;
        try {
          parsed = parse(text);
        } catch (error) {
          expect(error).toBeInstanceOf(A2AError);
          return;
        }
        expect(parsed).toStrictEqual(JSON.parse(text));
      }),
      { numRuns: 3000 },
    );
  });

  it("skips a byte order mark", () => {
    expect(parse(Buffer.from('\ufeff{"a":1}'))).toStrictEqual({ a: 1 });
  });

  it("keeps the input out of a syntax error", () => {
    expect(() => parse('{"token": secret}')).toThrow(
      expect.objectContaining({ reason: "PARSE_ERROR", message: expect.not.stringContaining("secret") }),
    );
  });

  it.each([
    ["a repeated content key", '{"url":"a","url":"b"}', "part.oneof"],
    ["a repeated key spelled with an escape", '{"data":{"a":1,"\\u0061":2}}', "part.duplicate_key"],
    ["a repeated key among many", `{"data":{${keys(40)},"k3":1}}`, "part.duplicate_key"],
    ["a repeated key that only looks like content", '{"data":{"url":1,"url":2}}', "part.duplicate_key"],
    ["an integer that would be rounded", '{"data":[9007199254740993]}', "part.number_range"],
    ["an integer that would be written back changed", '{"data":1152921504606846976}', "part.number_range"],
    ["the same with a point", '{"data":9007199254740993.0}', "part.number_range"],
    ["an underflow", '{"data":1e-999}', "part.number_range"],
    ["an overflow", '{"data":{"n":-1e999}}', "part.number_range"],
    ["half a surrogate pair in a key", '{"data":{"\\udc00":1}}', "part.encoding"],
    ["deep nesting", `{"data":${"[".repeat(100_000)}${"]".repeat(100_000)}}`, "part.json_depth"],
    ["too many keys", `{"data":{${keys(100_001)}}}`, "part.json_keys"],
    ["too many values", `{"data":[${"0,".repeat(2_100_000)}0]}`, "part.json_values"],
  ])("refuses %s, naming the Part", (_, part, rule) => {
    expect(() => parse(inPart(part))).toThrow(expect.objectContaining({ rule, field: "message.parts[1]" }));
  });

  it("names the Part that holds bytes that are not UTF-8", () => {
    const bytes = Buffer.from(inPart('{"text":"caf\xe9"}'), "latin1");
    expect(() => parse(bytes)).toThrow(
      expect.objectContaining({ rule: "part.encoding", field: "message.parts[1]" }),
    );
  });

  it.each([
    "9007199254740992",
    "100000000000000000000",
    "1e21",
    "0e-999",
    "9007199254740992.0",
    "0.12345678901234567890",
    '"\\\\ud800"',
  ])("accepts %s", (literal) => {
    expect(parse(`[${literal}]`)).toStrictEqual(JSON.parse(`[${literal}]`));
  });

  it("lets a relaxed rule pass", () => {
    const relaxed = new Set(["part.duplicate_key", "part.number_range"]);
    expect(parse('{"a":1,"a":9007199254740993}', { relaxed })).toStrictEqual({ a: 2 ** 53 });
  });

  it("still gives an envelope's id when its payload is refused", () => {
    const text = `{"params":${inPart('{"data":1e999}')},"id":"7","method":"SendMessage"}`;
    const { value, fault } = parseEnvelope(text, REQUEST_LIMITS, "params");
    expect(value).toStrictEqual({ params: null, id: "7", method: "SendMessage" });
    expect(fault).toMatchObject({ rule: "part.number_range", field: "message.parts[1]" });
  });
});
