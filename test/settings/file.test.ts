// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings files use the same syntax
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { z } from "zod";
import { readSettingsFile } from "../../src/protocol/settings/file.ts";
import { byteSize, duration, filePath } from "../../src/protocol/settings/pieces.ts";
import { folderWith } from "../support/cli.ts";

const schema = z.strictObject({
  port: z.int().default(8080),
  publicUrl: z.url().optional(),
  version: z.string().optional(),
  minVersion: z.enum(["0.3", "1.0"]).optional(),
  mode: z.enum(["fetch", "pass", "deny"]).optional(),
  strict: z.boolean().optional(),
  token: z.string().optional(),
  tags: z.array(z.string()).optional(),
  free: z.unknown().optional(),
  blobs: z.union([z.literal("memory"), filePath, z.strictObject({ bucket: z.string() })]).optional(),
  limits: z.strictObject({ size: byteSize.prefault("1KiB"), time: duration.optional() }).prefault({}),
  agents: z.record(z.string(), z.strictObject({ url: z.string(), label: z.string().optional() })).optional(),
});
const DEFAULTS = { port: 8080, limits: { size: 1024 } };

function read(content: string | Uint8Array, others = {}) {
  const folder = folderWith({ "a.yaml": content, ...others });
  return { folder, settings: readSettingsFile(schema, join(folder, "a.yaml")) };
}

afterEach(() => vi.unstubAllEnvs());

describe("a file as people save it", () => {
  it.each([
    ["only a comment", "# nothing yet", {}],
    ["only comments", "# port: 1\n", {}],
    ["an empty section", "limits:\n", {}],
    ["a blank value", "port:\ntoken: ~", {}],
    ["a BOM and CRLF", "\ufeffport: 1\r\nmode: pass\r\n", { port: 1, mode: "pass" }],
    ["CR alone", "port: 1\rmode: pass\r", { port: 1, mode: "pass" }],
    ["JSON with tabs", '{\n\t"port": 1,\n\t"tags": ["a"]\n}', { port: 1, tags: ["a"] }],
    [
      "letter case",
      "MODE: Deny\npublic_url: https://a.example",
      { mode: "deny", publicUrl: "https://a.example" },
    ],
    ["unquoted versions", "version: 1.10\nminVersion: 1.0", { version: "1.10", minVersion: "1.0" }],
    [
      "text that looks like something else",
      "token: 007\ntags: [no, true, 1e3]",
      { token: "007", tags: ["no", "true", "1e3"] },
    ],
    ["yes", "strict: Yes", { strict: true }],
    ["off", "strict: off", { strict: false }],
    ["a quoted number", 'port: "81"', { port: 81 }],
    ["one value for a list", "tags: a", { tags: ["a"] }],
    ["a numeric name", "agents: { 1.10: { url: a } }", { agents: { "1.10": { url: "a" } } }],
    [
      "a free-form value",
      "free: { A_b: [1.0, yes, '${X}', null] }",
      { free: { A_b: [1, "yes", "${X}", null] } },
    ],
    [
      "anchors and merges",
      "agents:\n  a: &a { url: x, label: 1.0 }\n  b: { <<: *a, url: y }",
      { agents: { a: { url: "x", label: "1.0" }, b: { url: "y", label: "1.0" } } },
    ],
  ])("reads %s", async (_, text, expected) => {
    expect(await read(text).settings).toEqual({ ...DEFAULTS, ...expected });
  });

  it("lets a thousand agents share an anchor", async () => {
    const others = Array.from({ length: 999 }, (_, at) => `  a${at}: *a\n`).join("");
    expect(
      Object.keys((await read(`agents:\n  a: &a { url: x }\n${others}`).settings).agents ?? {}),
    ).toHaveLength(1000);
  });

  it("finds paths from the file, and leaves a keyword alone", async () => {
    const { folder, settings } = read("blobs: data/blobs");
    expect((await settings).blobs).toBe(join(folder, "data/blobs"));
    expect((await read("blobs: Memory").settings).blobs).toBe("memory");
  });

  it("takes secrets from the environment and from files, and does not expand what they hold", async () => {
    vi.stubEnv("TEST_PORT", "81");
    vi.stubEnv("TEST_SECRET", "a: $& ${TEST_PORT}");
    const text =
      "port: ${TEST_PORT}\ntoken: ${file:secret}\ntags:\n- ${TEST_SECRET}\n- ${TEST_UNSET:-x}\n- $${TEST_PORT}";
    expect(await read(text, { secret: "\ufeffs3cret\r\n" }).settings).toMatchObject({
      port: 81,
      token: "s3cret",
      tags: ["a: $& ${TEST_PORT}", "x", "${TEST_PORT}"],
    });
  });
});

describe("a mistake", () => {
  it.each(["port: 1\nmode:\u00a0pass", "limits:\n\u00a0\u00a0time: 1s"])(
    "that is a no-break space is named",
    async (text) => {
      await expect(read(text).settings).rejects.toMatchObject({
        hint: expect.stringContaining("a.yaml:2: Replace the no-break"),
      });
    },
  );

  it.each([
    ["\nprot: 1", 'a.yaml:2: prot is not a setting. Did you mean "port"?'],
    [
      "agents:\n  a:\n    url: x\n    lable: y",
      'a.yaml:4: agents.a.lable is not a setting. Did you mean "label"?',
    ],
    ["agents:\n  a:\n", "a.yaml:2: agents.a.url is required."],
    ["mode: fech", 'a.yaml:1: mode has an unknown value. Did you mean "fetch"?'],
    ["mode: never", "a.yaml:1: mode has an unknown value. Choose from: fetch, pass, deny."],
    ["Limits:\n  time: 30", "a.yaml:2: limits.time must be a duration with a unit"],
    ["blobs:\n  bukket: x\n  bucket: x", 'a.yaml:2: blobs.bukket is not a setting. Did you mean "bucket"?'],
    ["tags:\n- a\n- [b]", "a.yaml:3: tags[1] must be text."],
    ["port: 1\nport: 2", "a.yaml:2: Map keys must be unique. Remove one"],
    ["port: 1\nPort: 2", "a.yaml:2: Port is set twice."],
    ["limits:\n\ttime: 1s", "a.yaml:2: Tabs are not allowed as indentation. Indent with spaces."],
    ["tags: &a [*a]", "a.yaml:1: The anchors cannot be expanded."],
    ["token: *nothing", "a.yaml:1: No anchor has this name."],
    ["token: ${TEST_UNSET}", "a.yaml:1: token needs the environment variable TEST_UNSET, which is not set."],
    ["token: ${file:absent}", "absent: no such file or directory."],
    ["- port", "a.yaml:1: The top level must be a section of settings, with any of: "],
    [" \n", "a.yaml is empty."],
    ["```yaml\nport: 1\n```", "a.yaml:1: This is a Markdown code fence. Remove the ``` lines."],
    [Buffer.from("\ufeffport: 1", "utf16le"), "a.yaml is not UTF-8 text."],
  ])("in %j is located and explained", async (text, message) => {
    await expect(read(text).settings).rejects.toMatchObject({
      reason: "INVALID_CONFIGURATION",
      message: expect.stringContaining(message),
    });
  });

  it.each([
    "port: s3cret",
    "mode: s3cret",
    "token: !s3cret x",
    'token: "s3cret',
    "token: s3cret: x",
    "token: |s3cret",
  ])("in %j is reported without the value", async (text) => {
    await expect(read(text).settings).rejects.toThrow(/^(?![\s\S]*s3cret).*a\.yaml:1/);
  });
});
