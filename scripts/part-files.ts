// Checks that ordinary files are accepted, each under the type that file(1) gives it, under the type of
// its extension, and under the type that filePart infers. Usage: tsx scripts/part-files.ts [folder...]
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { basename, extname } from "node:path";
import { lookup } from "mime-types";
import { checkParts, createPipeline, filePart } from "../src/index.ts";

const PER_EXTENSION = 25;
const MOST_EXTENSIONS = 300;
/** Extensions that mean one thing everywhere. */
const UNAMBIGUOUS =
  /^\.(png|jpe?g|gif|svg|webp|ico|ttf|otf|woff2?|pdf|zip|jar|gz|xz|bz2|tar|json|xml|html|css|csv|md|txt|wav|ogg|mp3)$/;

const folders = process.argv.length > 2 ? process.argv.slice(2) : ["/usr/share", "/usr/lib", "/usr/bin"];
const run = (command: string, args: string[], input?: string): string[] =>
  execFileSync(command, args, { input, encoding: "utf8", maxBuffer: 2 ** 30 })
    .split("\n")
    .filter(Boolean);

// Test suites are left out, since their files are often broken on purpose.
const found = run("find", [
  ...folders,
  "(",
  "-iname",
  "*test*",
  "-o",
  "!",
  "-readable",
  ")",
  "-prune",
  "-o",
  "-type",
  "f",
  "-size",
  "-20M",
  "-print",
]);
const byExtension = new Map<string, string[]>();
for (const path of found.sort()) {
  const same = byExtension.get(extname(path)) ?? [];
  byExtension.set(extname(path), same);
  same.push(path);
}
const paths = [...byExtension]
  .sort(([, one], [, other]) => other.length - one.length)
  .filter(([extension], rank) => rank < MOST_EXTENSIONS || UNAMBIGUOUS.test(extension))
  .flatMap(([, all]) => all.filter((_, at) => at % Math.ceil(all.length / PER_EXTENSION) === 0));
// file(1) calls any text that mentions an svg element an image.
const trueTypes = run("file", ["--brief", "--mime-type", "--files-from", "-"], paths.join("\n")).map(
  (type, at) => (type === "image/svg+xml" && extname(paths[at] as string) !== ".svg" ? "text/plain" : type),
);

const pipeline = createPipeline();
let refused = 0;
let pastLimits = 0;
for (const [at, path] of paths.entries()) {
  const named = UNAMBIGUOUS.test(extname(path)) && lookup(path);
  const raw = readFileSync(path);
  for (const mediaType of new Set([
    trueTypes[at],
    named || trueTypes[at],
    (await filePart(path)).mediaType,
  ])) {
    const { error } = await checkParts([{ raw, mediaType, filename: basename(path) }], { pipeline });
    if (error === undefined) continue;
    if (error.rule === "part.archive_limit") pastLimits++;
    else refused++;
    console.log(`${path} as ${mediaType}: ${error.rule}: ${error.message}`);
  }
}
console.log(
  `${paths.length} files of ${new Set(trueTypes).size} types; ${pastLimits} past the archive limits, ${refused} other refusals.`,
);
process.exitCode = refused > 0 || paths.length === 0 ? 1 : 0;
