// Start-up is quick because of what is not loaded.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { folderWith, PARLEY } from "../support/cli.ts";

const LIBRARY = new URL("../../dist/index.js", import.meta.url);

/** The paths of the modules that a run of Node loads, whether by import or by require. */
async function loadedBy(...args: string[]) {
  const cwd = folderWith({
    "a.txt": "text",
    "hooks.mjs": `import { writeSync } from "node:fs";
      export const load = (url, context, next) => (writeSync(2, url + "\\n"), next(url, context));`,
    "register.mjs": `import { writeSync } from "node:fs";
      import { createRequire, register } from "node:module";
      register("./hooks.mjs", import.meta.url);
      const required = () => Object.keys(createRequire(import.meta.url).cache);
      process.on("exit", () => writeSync(2, [...new Set(required().map((path) => path.replace(/(node_modules.[\\w@-]+).*/, "$1")))].join("\\n")));`,
  });
  return (await promisify(execFile)(process.execPath, ["--import", "./register.mjs", ...args], { cwd }))
    .stderr;
}

it("--help loads no dependency but commander", async () => {
  const loaded = await loadedBy(PARLEY, "--help");
  expect(new Set(loaded.match(/(?<=node_modules\/)[\w@-]+/g))).toEqual(new Set(["commander"]));
});

it("a command that works on files loads no HTTP client", async () => {
  const loaded = await loadedBy(PARLEY, "part", "check", "a.txt");
  expect(loaded).toContain("dist/parts/check.js");
  expect(loaded).not.toContain("node_modules/undici");
});

it("importing the library loads no server, store or gateway", async () => {
  const loaded = await loadedBy("--input-type=module", "--eval", `import "${LIBRARY}"`);
  expect(loaded).toContain("dist/client/connect.js");
  expect(loaded).not.toMatch(/dist\/(server\/hub|store\/open|gateway\/)|node_modules\/(pino|undici)/);
});
