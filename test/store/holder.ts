import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";

const PROGRAM = fileURLToPath(new URL("holder-process.ts", import.meta.url));

/** Starts `holder-process.ts`, and resolves once it is appending. */
export async function startHolder(...values: string[]) {
  const child = spawn(process.execPath, ["--import", "tsx", PROGRAM, ...values], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const closed = once(child, "close");
  const kill = async () => void (await Promise.all([child.kill("SIGKILL"), closed]));
  onTestFinished(kill);
  const lines: string[] = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const acknowledged = () => Math.max(0, ...lines.map(Number).filter(Boolean));
  await expect.poll(acknowledged, { timeout: 25_000 }).toBeGreaterThan(5);
  return { child, lines, acknowledged, kill };
}

/** The log that the process writes, up to this event. */
export function logUpTo(sequence: number): string[] {
  return Array.from({ length: sequence }, (_, index) => String(index + 1).padEnd(2000));
}
