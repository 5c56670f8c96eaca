import { createRequire } from "node:module";
import { Command, CommanderError } from "commander";
import { EXIT, reportFailure, usageError } from "./failure.ts";
import { card, chat, negotiate, part, send, task } from "./grammar/calling.ts";
import { check } from "./grammar/checking.ts";
import { completion } from "./grammar/completion.ts";
import { inspect } from "./grammar/inspecting.ts";
import { approve, audit, demo, erase, gateway, init, key } from "./grammar/operating.ts";
import type { Format } from "./terminal/output.ts";
import { paint } from "./terminal/text.ts";

/** The commands, under their headings in --help. These are only grammar: each loads its code when it runs. */
const COMMANDS: Readonly<Record<string, readonly (() => Command)[]>> = {
  "Serve agents:": [gateway, demo, init],
  "Call an agent:": [send, chat, inspect, task, card, negotiate, check, part],
  "Look after a gateway:": [audit, approve, key, erase],
  "Other:": [completion],
};

function createProgram(): Command {
  const { version } = createRequire(import.meta.url)("../../package.json") as { version: string };
  const program = new Command("parley")
    .description("A gateway and client for the Agent2Agent (A2A) protocol.")
    .version(version, "-v, --version", "print the version")
    .helpOption("-h, --help", "show this help")
    .enablePositionalOptions()
    .addHelpText(
      "after",
      `
Examples:
  parley gateway                         try it, in front of a demo agent
  parley gateway http://localhost:9999   put it in front of your own agent
  parley send -a localhost:8080 "hello"  talk to any agent`,
    );
  for (const [heading, commands] of Object.entries(COMMANDS)) {
    program.commandsGroup(heading);
    for (const command of commands) program.addCommand(command());
  }
  return program.helpCommand("help [command]", "show help for a command");
}

function withDescendants(command: Command): Command[] {
  return [command, ...command.commands.flatMap(withDescendants)];
}

function fullName(command: Command): string {
  return command.parent ? `${fullName(command.parent)} ${command.name()}` : command.name();
}

/** Read apart from the grammar, so that even a mistake in the arguments is reported in the format asked for. */
function formatIn(args: readonly string[]): Format {
  const asked = /(?:^|\0)(?:-o\0?|--output[\0=])(jsonl?)(?:\0|$)/i.exec(args.join("\0"))?.[1]?.toLowerCase();
  if (asked === undefined) return "text";
  return asked === "jsonl" || args.includes("--stream") ? "jsonl" : "json";
}

/** Runs the command line and gives its exit code. */
export async function run(args: readonly string[]): Promise<number> {
  const program = createProgram();
  for (const command of withDescendants(program)) {
    command
      .helpOption("-h, --help", "show this help")
      .configureHelp({ styleTitle: (title) => paint("bold", title), subcommandTerm: termFor })
      .configureOutput({ outputError: () => {} })
      .exitOverride((error) => {
        if (error.exitCode === EXIT.success || error.code === "commander.help") throw error;
        const problem = error.message.replace(/^error: (.)/, (_, first: string) => first.toUpperCase());
        throw usageError(
          problem.replace(/\.?(?:\n\((.*)\))?$/, ". $1").trim(),
          `See \`${fullName(command)} --help\`.`,
        );
      });
  }
  try {
    await program.parseAsync(args.length > 0 ? args : ["--help"], { from: "user" });
    return Number(process.exitCode ?? EXIT.success);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usage;
    return reportFailure(error, { output: formatIn(args), debug: args.includes("--debug") });
  }
}

function termFor(command: Command): string {
  const operands = command.registeredArguments.map((operand) =>
    operand.required ? `<${operand.name()}>` : `[${operand.name()}]`,
  );
  return [command.name(), ...operands].join(" ");
}
