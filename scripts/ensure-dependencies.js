// Lets `npm start`, `npm test` and `npm pack` work in a fresh clone, where nothing can run TypeScript yet.
import { execSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const manifest = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));

function isInstalled([name, wanted]) {
  const folder = `node_modules/${name}`;
  // Versions are exact. An alias ends in one, as in `npm:name@1.2.3`.
  return existsSync(`${folder}/package.json`) && manifest(folder).version === wanted.split("@").at(-1);
}

const { dependencies, devDependencies } = manifest(".");
if (!Object.entries({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  // npm hands its flags down to the scripts that it runs, and these would keep the tools from arriving.
  const overrides = "--include=dev --global=false --dry-run=false";
  // Every dependency ships ready to run. The report goes to stderr, as stdout belongs to the outer command.
  execSync(`npm install ${overrides} --ignore-scripts --no-audit --no-fund --loglevel=error`, {
    stdio: ["ignore", process.stderr, process.stderr],
  });
}
