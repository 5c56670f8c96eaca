// Bundles the console's browser app into dist, with the licences of the libraries that end up in it.
import { readdir, readFile, writeFile } from "node:fs/promises";
import { build } from "esbuild";

const APP = "src/console/app";
const OUT = "dist/console/app";

async function licenceOf(name: string): Promise<string> {
  const folder = `node_modules/${name}`;
  const file = (await readdir(folder)).find((entry) => /^licen[cs]e/i.test(entry));
  if (!file) throw new Error(`${name} is bundled into the console, and has no licence file.`);
  return `${name}\n\n${(await readFile(`${folder}/${file}`, "utf8")).trim()}\n`;
}

const { metafile } = await build({
  entryPoints: ["main.tsx", "index.html", "icon.svg"].map((name) => `${APP}/${name}`),
  outdir: OUT,
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  loader: { ".html": "copy", ".svg": "copy" },
  banner: { js: "/*! The licences of the libraries in this file are in licenses.txt. */" },
  metafile: true,
});

const libraries = Object.keys(metafile.inputs).flatMap(
  (path) => /node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? [],
);
const licences = await Promise.all([...new Set(libraries)].sort().map(licenceOf));
await writeFile(`${OUT}/licenses.txt`, licences.join(`\n${"-".repeat(78)}\n\n`));
