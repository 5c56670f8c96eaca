import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import type { GatewayOptions, ServeOptions } from "../../../src/index.ts";
import { inProject } from "../../../test/support/project-root.ts";
import type { Answers } from "../programs/probe.ts";

const program = (name: string): URL => new URL(`../programs/${name}.js`, import.meta.url);

export function temporaryFolder(): Disposable & { readonly path: string } {
  const path = mkdtempSync(join(tmpdir(), "parley-scale-"));
  return { path, [Symbol.dispose]: () => rmSync(path, { recursive: true }) };
}

/** A server in a process and a folder of its own. */
export class Subject implements AsyncDisposable {
  url = "";
  readonly folder = temporaryFolder();
  #child!: ChildProcess;

  get pid(): number {
    return this.#child.pid as number;
  }

  async start(path: string, args: string[], flags: readonly string[]): Promise<this> {
    this.#child = fork(path, args, {
      cwd: this.folder.path,
      execArgv: ["--expose-gc", "--no-warnings", `--import=${program("probe")}`, ...flags],
      stdio: ["ignore", "pipe", "inherit", "ipc"],
    });
    const output = this.#child.stdout as Readable;
    for await (const line of createInterface(output)) {
      this.url = /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0] ?? "";
      if (this.url) break;
    }
    if (!this.url) throw new Error(`${path} did not start`);
    output.resume();
    return this;
  }

  async ask<Question extends keyof Answers>(question: Question): Promise<Answers[Question]> {
    this.#child.send(question);
    return (await once(this.#child, "message"))[0];
  }

  /** What its descriptors lead to, such as a path or `socket:[1234]`. */
  descriptors(): string[] {
    const folder = `/proc/${this.pid}/fd`;
    return readdirSync(folder).flatMap((name) => {
      try {
        return [readlinkSync(join(folder, name))];
      } catch {
        return []; // Closed since the listing.
      }
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (this.#child.connected) {
      this.#child.disconnect();
      await once(this.#child, "exit");
    }
    this.folder[Symbol.dispose]();
  }
}

export function startAgent(
  options: Partial<ServeOptions> = {},
  flags: readonly string[] = [],
): Promise<Subject> {
  const settings = JSON.stringify({ logLevel: "error", ...options });
  return new Subject().start(fileURLToPath(program("agent")), [settings], flags);
}

/** Runs `parley gateway` with this as its configuration file. */
export function startGateway(settings: GatewayOptions, flags: readonly string[] = []): Promise<Subject> {
  const subject = new Subject();
  const file = JSON.stringify({ port: 0, logLevel: "error", ...settings });
  writeFileSync(join(subject.folder.path, "parley.yaml"), file);
  return subject.start(inProject("dist/cli/main.js"), ["gateway"], flags);
}
