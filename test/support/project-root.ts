import { createRequire } from "node:module";
import { dirname, join } from "node:path";

// The benchmark runs compiled copies of these files from another folder, so the package finds itself by name.
const root = dirname(createRequire(import.meta.url).resolve("parley-a2a/package.json"));

export function inProject(...path: string[]): string {
  return join(root, ...path);
}
