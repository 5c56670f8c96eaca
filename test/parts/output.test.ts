import { hash } from "node:crypto";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import type { Inspection, Verdict } from "../../src/parts/inspection.ts";
import { createPipeline } from "../../src/parts/pipeline.ts";
import type { PartOptions } from "../../src/parts/policy.ts";
import { MiB } from "../../src/protocol/limits.ts";
import type { Part, StreamResponse, Task, TaskState } from "../../src/protocol/model.ts";
import { DOCX, DOCX_TYPE, ELF, EXE, JPEG, noise, PDF, png, tar, WAV, zip } from "../support/files.ts";
import { file, messageOf, owner } from "./support.ts";

const ids = { taskId: "t", contextId: "c" };

function chunk(parts: Part[], flags: { append?: boolean; lastChunk?: boolean } = {}): StreamResponse {
  return { artifactUpdate: { ...ids, artifact: { artifactId: "a", parts }, ...flags } };
}

function status(state: TaskState, ...parts: Part[]): StreamResponse {
  return {
    statusUpdate: { ...ids, status: { state, ...(parts.length > 0 && { message: messageOf(parts) }) } },
  };
}

function taskWith(state: TaskState, parts: Part[]): Task {
  return { id: "t", status: { state }, artifacts: [{ artifactId: "a", parts }] };
}

const DONE = status("TASK_STATE_COMPLETED");

/** The first piece has the type. Later ones repeat it only if asked to. */
function pieces(content: Buffer, mediaType: string, cuts: number[], repeatsType = false): Part[] {
  const starts = [0, ...cuts.toSorted((one, other) => one - other)];
  return starts.map((start, at) => ({
    raw: content.subarray(start, starts[at + 1]),
    ...((at === 0 || repeatsType) && { mediaType }),
  }));
}

const streamed = (parts: Part[]) => [...parts.map((part, at) => chunk([part], { append: at > 0 })), DONE];

async function run(events: StreamResponse[], policy?: PartOptions, more?: Partial<Inspection>, task?: Task) {
  const verdicts: Verdict[] = [];
  const inspector = createPipeline({ policy }).inspectOutput({ owner, verdicts, ...more }, task);
  const batches: StreamResponse[][] = [];
  let error: unknown;
  try {
    for (const event of events) batches.push([...(await inspector.inspect(event))]);
  } catch (thrown) {
    error = thrown;
  }
  return { delivered: batches.flat(), sizes: batches.map(({ length }) => length), verdicts, error };
}

test("a chunk of text passes as it is, without a promise", () => {
  const event = chunk([{ text: "a" }], { append: true });
  const events = createPipeline().inspectOutput({ owner }).inspect(event);
  expect((events as StreamResponse[])[0]).toBe(event);
});

test("a bad artifact is not delivered, and the error names Part and rule", async () => {
  const good = chunk([{ text: "a" }]);
  const { delivered, error, verdicts } = await run([
    good,
    chunk([{ text: "b" }, file(JPEG, "image/png")]),
    DONE,
  ]);
  expect(delivered).toEqual([good]);
  const rule = "part.media_type_mismatch";
  expect(error).toMatchObject({
    reason: "INVALID_AGENT_RESPONSE",
    rule,
    field: "artifact.parts[1]",
    metadata: { artifactId: "a" },
  });
  expect(verdicts).toMatchObject([{ accepted: false, rule, sha256: hash("sha256", JPEG) }]);
});

describe("a file in chunks", () => {
  const FILES: [Buffer, string, string | undefined][] = [
    [png(20_000), "image/png", undefined],
    [Buffer.from("한글 😀 ".repeat(2000)), "text/plain; charset=utf-8", undefined],
    [DOCX, DOCX_TYPE, undefined],
    [tar({ program: ELF, picture: png() }), "application/x-tar", undefined],
    [gzipSync(noise(20_000)), "application/gzip", undefined],
    [JPEG, "image/png", "part.media_type_mismatch"],
    [EXE, "text/plain", "part.executable"],
    [
      Buffer.concat([Buffer.alloc(20_000, "a"), Buffer.from([0xed])]),
      "text/plain; charset=utf-8",
      "part.encoding",
    ],
    [gzipSync(Buffer.alloc(17 * MiB)), "application/octet-stream", "part.archive_limit"],
  ];

  test("gets the verdict of the whole, wherever it is cut", async () => {
    const cuts = fc.array(fc.oneof(fc.nat(12), fc.constantFrom(512, 1024), fc.nat(30_000)), { maxLength: 6 });
    await fc.assert(
      fc.asyncProperty(fc.nat(FILES.length - 1), cuts, fc.boolean(), async (which, at, repeats) => {
        const [content, type, rule] = FILES[which] as (typeof FILES)[number];
        const parts = pieces(content, type, at, repeats);
        for (const events of [streamed(parts), [{ task: taskWith("TASK_STATE_COMPLETED", parts) }]]) {
          const { delivered, error, verdicts } = await run(events);
          expect((error as { rule?: string })?.rule ?? error).toBe(rule);
          if (rule) continue;
          expect(delivered.length).toBe(events.length);
          expect(verdicts).toMatchObject([{ size: content.length, sha256: hash("sha256", content) }]);
        }
      }),
      { numRuns: 150 },
    );
  });

  test("flows when its beginning is enough, and waits for its end when it is an archive", async () => {
    const sound = Buffer.concat([WAV, noise(30_000)]);
    expect((await run(streamed(pieces(sound, "audio/wav", [4, 1000, 10_000])))).sizes).toEqual([
      0, 2, 1, 1, 1,
    ]);
    expect((await run(streamed(pieces(DOCX, DOCX_TYPE, [50, 100])))).sizes).toEqual([0, 0, 0, 4]);
  });

  test.each([false, true])("may repeat its signature in each piece (labelled: %s)", async (repeats) => {
    const page = (flags: string) => Buffer.concat([Buffer.from(`OggS\0${flags}`), noise(94)]);
    const sound = Buffer.concat([page("\x02"), page("\0"), page("\x04")]);
    const { verdicts } = await run(streamed(pieces(sound, "audio/ogg", [100, 200], repeats)));
    expect(verdicts).toMatchObject([{ accepted: true, size: sound.length }]);
  });

  test("is scanned whole, so a marker cannot be split", async () => {
    const scan = async (content: { bytes(): Promise<Uint8Array> }) =>
      Buffer.from(await content.bytes()).includes("MARKER") ? "found" : undefined;
    const parts = pieces(Buffer.from("a MARKER"), "text/plain", [4]);
    const { delivered, error } = await run(streamed(parts), { scanner: { name: "s", scan } });
    expect(delivered).toEqual([chunk(parts.slice(0, 1), { append: false })]);
    expect(error).toMatchObject({ rule: "part.malware" });
  });

  test("may end with an empty chunk of any kind, or go on in a later turn", async () => {
    for (const parts of [[], [{ text: "" }], [{ raw: Buffer.alloc(0) }]]) {
      const events = [chunk([file(png(), "image/png")]), chunk(parts, { append: true, lastChunk: true })];
      expect((await run(events, {}, { acceptedOutputModes: ["image/png"] })).delivered).toEqual(events);
    }
    const [first, second] = pieces(PDF, "application/pdf", [100]) as [Part, Part];
    const earlier = taskWith("TASK_STATE_INPUT_REQUIRED", [first]);
    expect((await run([chunk([second], { append: true }), DONE], {}, {}, earlier)).sizes).toEqual([1, 1]);
  });

  test("that its agent abandons does not hide the agent's own failure", async () => {
    const failed = status("TASK_STATE_FAILED");
    expect((await run([chunk([file(DOCX.subarray(0, 60), DOCX_TYPE)]), failed])).delivered).toEqual([failed]);
  });

  test("of typed text is held to its schema as a whole", async () => {
    const policy = { schemas: { "application/x+json": { type: "array" } } };
    const texts = (...all: string[]) =>
      streamed(all.map((text) => ({ text, mediaType: "application/x+json" })));
    expect((await run(texts("[1,", "2]"), policy)).sizes).toEqual([0, 0, 3]);
    expect((await run(texts("{", "}"), policy)).error).toMatchObject({ rule: "part.schema" });
  });
});

describe("two files of one type and no name", () => {
  const ANY = "application/octet-stream";
  const ending = (content: Buffer, end: string) => Buffer.concat([content, Buffer.from(end, "latin1")]);
  const HALF_A_BOMB = gzipSync(Buffer.alloc(9 * MiB));

  test.each([
    [png(), png(), "image/png", undefined],
    [DOCX, zip({ a: "a" }), "application/zip", undefined],
    [gzipSync("a"), noise(100), ANY, undefined],
    [HALF_A_BOMB, HALF_A_BOMB, ANY, undefined],
    [Buffer.from("\ufeffab", "utf16le"), Buffer.from("abc"), "text/plain", undefined],
    [png(), Buffer.from("<html>"), "image/png", "part.media_type_mismatch"],
    [ending(JPEG, "\xff\xd9"), Buffer.from("<html>"), "image/jpeg", "part.media_type_mismatch"],
    [ending(PDF, "%%EOF\n"), png(), "application/pdf", "part.media_type_mismatch"],
    [PDF, EXE, "application/pdf", "part.executable"],
    [tar({ a: "a" }), gzipSync(Buffer.alloc(17 * MiB)), ANY, "part.archive_limit"],
  ])("are judged apart (case %#)", async (one, other, type, rule) => {
    const parts = [file(one, type), file(other, type)];
    for (const events of [[chunk(parts, { lastChunk: true })], streamed(parts)]) {
      const { error, verdicts } = await run(events);
      expect((error as { rule?: string })?.rule).toBe(rule);
      expect(verdicts.map(({ size }) => size)).toEqual([one.length, other.length]);
    }
  });

  test("are each held to their schema", async () => {
    const policy = { schemas: { "application/json": { type: "array" } } };
    const texts = (...all: string[]) =>
      streamed(all.map((text) => ({ text, mediaType: "application/json" })));
    expect((await run(texts("[1]", "[2]"), policy)).error).toBeUndefined();
    expect((await run(texts("[1]", "{}"), policy)).error).toMatchObject({ rule: "part.schema" });
  });
});

test("the caller's modes bind artifacts and replies, and not status messages", async () => {
  const only = { acceptedOutputModes: ["application/json"] };
  expect(
    (await run([status("TASK_STATE_WORKING", { text: "a" }), chunk([{ data: 1 }])], {}, only)).error,
  ).toBeUndefined();
  for (const event of [chunk([{ text: "a" }]), { message: messageOf([{ text: "a" }]) }]) {
    expect((await run([event], {}, only)).error).toMatchObject({ reason: "CONTENT_TYPE_NOT_SUPPORTED" });
  }
});

test("status messages and history are checked too", async () => {
  const bad = file(EXE, "image/png");
  expect((await run([status("TASK_STATE_WORKING", bad)])).error).toMatchObject({
    field: "status.message.parts[0]",
  });
  const task = { ...taskWith("TASK_STATE_WORKING", []), history: [messageOf([bad])] };
  expect((await run([{ task }])).error).toMatchObject({ field: "task.history[0].parts[0]" });
});

test.each([
  ["http://files.internal/a", undefined],
  ["s3://bucket/key", undefined],
  [`data:image/png;base64,${png().toString("base64")}`, undefined],
  [`data:image/png;base64,${EXE.toString("base64")}`, "part.executable"],
  [" JavaScript:alert(1)", "part.url_scheme"],
  ["file:///srv/a", "part.url_scheme"],
  ["https://a:b@example.com/", "part.url_credentials"],
])("an agent's URL is judged without being followed (case %#)", async (url, rule) => {
  expect(((await run([chunk([{ url }])])).error as { rule?: string })?.rule).toBe(rule);
});
