// `npm run bench`: Parley beside the official SDKs and a bare floor, each in a process of its own.
import { mkdtemp, rm } from "node:fs/promises";
import { resolve } from "node:path";
import { InvalidArgumentError, Option, program } from "commander";
import { NotInstalled, startServer } from "../test/support/programs.ts";
import { inProject } from "../test/support/project-root.ts";
import {
  benchProgram,
  CONTENDERS,
  type Contender,
  commandFor,
  type Subject,
  startSubject,
} from "./contenders.ts";
import { measure } from "./measure.ts";
import { describeMachine, describeResults, describeTargets, type Results } from "./report.ts";
import { WORKLOADS, type Workload } from "./workloads.ts";

interface Options {
  readonly workloads: string[];
  readonly contenders: Contender[];
  readonly rounds: number;
  readonly seconds: number;
  readonly warmUp: number;
  readonly inFlight?: number;
  readonly profile?: string;
}

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("It must be a positive number.");
}

function someOf(flags: string, description: string, names: readonly string[]): Option {
  return new Option(flags, description).choices(names).default(names, "all");
}

async function runWorkload(
  name: string,
  workload: Workload,
  upstream: string,
  options: Options,
): Promise<Results> {
  const { contenders, inFlight = workload.inFlight, profile } = options;
  console.log(`\n${workload.title}, ${inFlight} in flight\n`);
  const parleyFlags = profile
    ? ["--cpu-prof", `--cpu-prof-dir=${resolve(profile)}`, `--cpu-prof-name=${name}.cpuprofile`]
    : [];
  // The system's temporary folder may be in memory, where a sync costs nothing.
  const folder = await mkdtemp(inProject(".cache/bench-run-"));
  const subjects = new Map<Contender, Subject>();
  try {
    for (const contender of contenders) {
      try {
        const command = commandFor(contender, { workload, upstream, parleyFlags });
        if (command) subjects.set(contender, await startSubject(command, workload, folder));
      } catch (error) {
        if (!(error instanceof NotInstalled)) throw error;
        console.log(`Without ${contender}: ${error.message}`);
      }
    }
    return await measure(subjects, { ...options, inFlight, warmUpCalls: workload.warmUpCalls });
  } finally {
    await Promise.all([...subjects.values()].map((subject) => subject.close()));
    await rm(folder, { recursive: true });
  }
}

const options = program
  .name("npm run bench --")
  .addOption(someOf("-w, --workloads <name...>", "what to measure", Object.keys(WORKLOADS)))
  .addOption(someOf("-c, --contenders <name...>", "whom to measure", CONTENDERS))
  .option("-r, --rounds <count>", "measured rounds for each contender", positive, 5)
  .option("-s, --seconds <length>", "length of a round", positive, 1)
  .option("--warm-up <factor>", "scales the warm-up; below 1, figures are too high", positive, 1)
  .option("--in-flight <count>", "requests at once, in place of each workload's own number", positive)
  .option("--profile <folder>", "write a CPU profile of Parley's process for each workload")
  .parse()
  .opts<Options>();

if (process.platform !== "linux")
  program.error("The benchmark reads CPU time from /proc, so it needs Linux.");

console.log(describeMachine());
const all = new Map<Workload, Results>();
const upstream = await startServer(benchProgram("floor", []));
try {
  for (const [name, workload] of Object.entries(WORKLOADS)) {
    if (!options.workloads.includes(name)) continue;
    const results = await runWorkload(name, workload, upstream.url, options);
    console.log(describeResults(results));
    all.set(workload, results);
  }
} finally {
  await upstream.close();
}
console.log(`\n${describeTargets(all)}`);
