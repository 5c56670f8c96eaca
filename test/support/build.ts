import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { TestProject } from "vitest/node";

/** Brings dist up to date before any test starts the command as a real process, or opens the console. */
export default function build(project: TestProject) {
  // Each project inherits this set-up from the root, and once is enough.
  if (!project.isRootProject()) return;
  const files = project.vitest.state.getPaths();
  if (files.some((file) => file.includes("/console/")))
    execFileSync(process.execPath, ["--import", "tsx", "scripts/build-console.ts"], { stdio: "inherit" });
  if (!files.some((file) => /(run|start|spawn)Parley/.test(readFileSync(file, "utf8")))) return;
  const compiler = createRequire(import.meta.url).resolve("typescript/bin/tsc");
  execFileSync(process.execPath, [compiler, "--noCheck"], { stdio: "inherit" });
}
