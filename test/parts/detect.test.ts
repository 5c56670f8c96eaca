import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import {
  DOCX,
  DOCX_TYPE,
  ELF,
  EXE,
  GIF,
  JPEG,
  MACH_O,
  MP4,
  noise,
  PDF,
  png,
  tar,
  WAV,
  zip,
} from "../support/files.ts";
import { file, inspect, outcome } from "./support.ts";

const HTML = "<!DOCTYPE html><title>Not found</title>";
const SCRIPT = Buffer.from("#!/bin/sh\necho hi\n");
const utf16 = (text: string) => Buffer.from(text, "utf16le");
const latin1 = (text: string) => Buffer.from(text, "latin1");

describe("what real senders produce is accepted", () => {
  test.each([
    ["image/jpg", JPEG],
    ["IMAGE/PNG; x=1", png()],
    ["image/x-icon", png()],
    ["image/png", ""],
    ["audio/x-wav", WAV],
    ["audio/mp4", MP4],
    ["audio/L16; rate=16000", noise(500)],
    ["application/octet-stream", PDF],
    ["application/vnd.acme.thing", zip({ a: "a" })],
    ["application/pdf", Buffer.concat([Buffer.from("junk\n"), PDF])],
    ["application/zip", DOCX],
    ["application/zip", zip({})],
    ["application/msword", DOCX],
    [DOCX_TYPE, DOCX],
    ["application/vnd.ms-excel", "a,b\r\n"],
    ["application/x-tar", gzipSync(tar({ a: "a" }))],
    ["image/svg+xml", "\ufeff\n<!-- a --><svg/>"],
    ["image/svg+xml", gzipSync("<svg/>")],
    ["application/json", "\ufeff{}"],
    ["application/json", utf16("\ufeff{}")],
    ["text/plain", latin1("caf\xe9")],
    ["text/plain", utf16("no mark and no label")],
    ["text/plain", "one\0two\0"],
    ["text/plain; charset=utf-16", utf16("\ufeffab").swap16()],
    ["text/plain; charset=x-unheard-of", latin1("\xff")],
    ["text/csv; charset=shift_jis", latin1("\x93\xfa\x96\x7b")],
    ["application/json", "// a comment\n{}"],
    ["text/plain", SCRIPT],
    ["video/mp2t", SCRIPT],
    ["application/x-executable", ELF],
    ["application/octet-stream", EXE],
  ])("%s (case %#)", async (type, content) => expect(await outcome(file(content, type))).toBe("accepted"));

  test.each([
    "BMI,",
    "MZ,",
    "ID3,",
    "GIFT,",
    "GIF89a,",
    "The free,",
    "SQLite is,",
    "solid ",
    "%PDF-1.7 is,",
    "PK,",
  ])("a CSV that starts with %j", async (start) => {
    const { verdicts } = await inspect([file(`${start}b\n${"1,2\n".repeat(200)}`, "text/csv")]);
    expect(verdicts[0]?.accepted).toBe(true);
    expect(verdicts[0]?.detectedType).toBeUndefined();
  });

  test.each(["setup.exe", "libz.so.1.2", "tool"])("a program named %s", async (name) => {
    expect(await outcome(file(EXE, "application/octet-stream", name))).toBe("accepted");
  });
});

describe("contradictions are refused", () => {
  test.each([
    ["image/png", JPEG],
    ["image/jpg", GIF],
    ["image/webp", WAV],
    ["image/png", HTML],
    ["image/png", noise(100)],
    ["image/x-unheard-of", PDF],
    ["audio/mpeg", HTML],
    ["video/mp4", png()],
    ["application/pdf", HTML],
    ["application/zip", gzipSync("a")],
    [DOCX_TYPE, zip({ "a.csv": "a" })],
    ["application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", DOCX],
    ["text/plain", PDF],
    ["text/plain", noise(2000)],
    ["text/csv; charset=utf-16le", png()],
    ["application/json", zip({ a: "a" })],
    ["application/json", HTML],
    ["application/json", "not found"],
    ["application/rtf", png()],
    ["image/svg+xml", HTML],
  ])("%s (case %#)", async (type, content) => {
    expect(await outcome(file(content, type))).toBe("part.media_type_mismatch");
  });

  test("text that claims to be an image", async () => {
    expect(await outcome({ text: "a", mediaType: "image/png" })).toBe("part.media_type_mismatch");
  });

  test.each([
    ["text/plain; charset=UTF-8", latin1("caf\xe9")],
    ["text/plain; charset=utf-8", Buffer.concat([Buffer.alloc(300_000, "a"), latin1("\xc0\xaf")])],
    ["text/plain; charset=us-ascii", Buffer.from("é")],
    ["text/plain; charset=utf-16le", latin1("a\0b")],
    ["application/json", latin1('"\xe9"')],
  ])("bytes that are not %s", async (type, content) => {
    expect(await outcome(file(content, type))).toBe("part.encoding");
  });

  test.each([
    [EXE, "application/pdf", undefined],
    [ELF, "text/plain", undefined],
    [MACH_O, "image/jpeg", undefined],
    [EXE, "application/octet-stream", "invoice.PDF"],
    [EXE, "application/octet-stream", "invoice.pdf. "],
    [EXE, "application/x-msdownload", "invoice.pdf.exe"],
    [SCRIPT, "image/png", undefined],
    [SCRIPT, "application/msword", undefined],
    [SCRIPT, "application/octet-stream", "invoice.pdf"],
  ])("a disguised program (case %#)", async (content, type, name) => {
    expect(await outcome(file(content, type, name))).toBe("part.executable");
  });

  test("a relaxed rule lets the Part pass, and the verdict says so", async () => {
    const { verdicts } = await inspect([file(JPEG, "image/png")], {
      policy: { relax: ["part.media_type_mismatch"] },
    });
    expect(verdicts).toMatchObject([{ accepted: true, relaxed: ["part.media_type_mismatch"] }]);
  });
});

describe("files in data", () => {
  test.each([
    png().toString("base64"),
    EXE.toString("base64url"),
    `data:application/pdf;base64,${PDF.toString("base64")}`,
    png(4000).toString("base64").replace(/.{76}/g, "$&\r\n"),
    png(4000).toString("base64").replace(/.{64}/g, "\n    $&"),
    `DATA:image/jpeg;BASE64,${encodeURIComponent(JPEG.toString("base64"))}`,
    btoa(png().toString("base64")),
    DOCX.toString("base64"),
  ])("are found however they are written (case %#)", async (encoded) => {
    expect(await outcome({ data: { list: [{ encoded }] } })).toBe("part.binary_in_data");
  });

  test.each([noise(3000).toString("base64"), "ACGT".repeat(1000), btoa(`MZ,${"some text ".repeat(20)}`)])(
    "are not seen in what only looks like one (case %#)",
    async (data) => expect(await outcome({ data })).toBe("accepted"),
  );
});
