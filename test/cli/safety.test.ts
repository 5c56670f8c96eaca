import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { basename, join } from "node:path";
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, it } from "vitest";
import { DownloadFolder, plainName } from "../../src/cli/save-file.ts";
import { inert } from "../../src/cli/terminal/text.ts";
import { folderWith } from "../support/cli.ts";

const troublesome = fc.constantFrom(..."./\\- \r\n\x1b\x9b\x7f\0\u202eé界");
const anyText = fc.string({
  unit: fc.oneof(troublesome, fc.string({ unit: "binary", maxLength: 1 })),
  size: "large",
});

it("inert text has no control character but tab and newline, and inert JSON keeps its value", () => {
  fc.assert(
    fc.property(anyText, (text) => {
      expect(inert(text)).not.toMatch(/[^\P{Cc}\t\n]/u);
      expect(JSON.parse(inert(JSON.stringify(text)))).toBe(text);
    }),
  );
  expect(inert("שלום 👩‍💻\tb\r\n")).toBe("שלום 👩‍💻\tb\n");
});

it("a plain name is one short, visible path element", () => {
  fc.assert(
    fc.property(anyText, (chosen) => {
      const name = plainName(chosen);
      expect(name).toMatch(/^[^./\\\p{Cc}-][^/\\\p{Cc}]*$/u);
      expect(Buffer.byteLength(name)).toBeLessThan(250);
    }),
  );
  expect(["報告 1.pdf", "C:\\a\\con.txt", "..", "-rf"].map(plainName)).toEqual([
    "報告 1.pdf",
    "_con.txt",
    "artifact",
    "rf",
  ]);
});

it("a download is never written through a link", async () => {
  const [folder, elsewhere] = [folderWith(), folderWith()];
  symlinkSync(join(elsewhere, "target"), join(folder, "a.txt"));
  const path = await new DownloadFolder(folder).save("a.txt", Readable.from([Buffer.from("new")]));
  expect([basename(path), readFileSync(path, "utf8"), readdirSync(elsewhere)]).toEqual([
    "a-2.txt",
    "new",
    [],
  ]);
});

it("a download that fails leaves no file", async () => {
  const folder = folderWith();
  async function* broken() {
    yield Buffer.from("half");
    throw new Error("cut");
  }
  await expect(new DownloadFolder(folder).save("a.txt", broken())).rejects.toThrow("cut");
  expect(readdirSync(folder)).toEqual([]);
});
