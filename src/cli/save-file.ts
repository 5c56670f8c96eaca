import { rmSync } from "node:fs";
import { type FileHandle, mkdir, open, writeFile } from "node:fs/promises";
import { join, parse } from "node:path";
import { fileError } from "../protocol/settings/text-file.ts";
import { tidyingOnInterrupt } from "./terminal/interrupt.ts";

/** File systems allow 255 bytes, and a counter may be added. */
const LONGEST_STEM_BYTES = 200;
const LONGEST_EXTENSION = 12;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;

/** A name that an agent chose, as one plain file name: no folder, no hidden file, no flag, no device. */
export function plainName(chosen: string): string {
  const name = (chosen.split(/[/\\]/).at(-1) ?? "")
    .replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}<>:"|?*]/gu, "_")
    .replace(/^[.\s-]+/, "")
    .replace(WINDOWS_DEVICE, "_$&");
  const { ext } = parse(name);
  const extension = ext.length <= LONGEST_EXTENSION ? ext : "";
  const stem = name.slice(0, name.length - extension.length);
  const { read } = new TextEncoder().encodeInto(stem, new Uint8Array(LONGEST_STEM_BYTES));
  return (stem.slice(0, read) + extension).replace(/[.\s]+$/, "") || "artifact";
}

/** Saves files in one folder. It never overwrites a file, and never writes through a link. */
export class DownloadFolder {
  private readonly folder: string;
  /** The last counter tried for each name, so that many files of one name do not search from the start. */
  private readonly counters = new Map<string, number>();

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Gives the path that it used. Neither a failure nor Ctrl-C leaves a half-written file. */
  async save(name: string, content: AsyncIterable<Uint8Array>): Promise<string> {
    const { path, handle } = await this.create(plainName(name));
    const remove = (): void => rmSync(path, { force: true });
    try {
      await tidyingOnInterrupt(() => writeFile(handle, content).finally(() => handle.close()), remove);
      return path;
    } catch (error) {
      remove();
      throw (error as NodeJS.ErrnoException).syscall === "write" ? fileError("write", path, error) : error;
    }
  }

  private async create(name: string): Promise<{ path: string; handle: FileHandle }> {
    await mkdir(this.folder, { recursive: true }).catch((cause: unknown) => {
      throw fileError("create", this.folder, cause);
    });
    const { name: stem, ext } = parse(name);
    for (;;) {
      const counter = (this.counters.get(name) ?? 0) + 1;
      this.counters.set(name, counter);
      const path = join(this.folder, counter === 1 ? name : `${stem}-${counter}${ext}`);
      try {
        return { path, handle: await open(path, "wx") };
      } catch (cause) {
        if ((cause as NodeJS.ErrnoException).code !== "EEXIST") throw fileError("write", path, cause);
      }
    }
  }
}
