// What several commands' grammars share. Nothing here may import more than commander, or --help gets slow.
import { Command, InvalidArgumentError, Option } from "commander";

/** A command's code. It takes the operands, then the flags, and gives an exit code unless it succeeded. */
type Handler = (...input: never[]) => Promise<number | undefined> | Promise<void>;

/** An action that loads its module only when it runs. */
export function lazily<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, Handler>>,
  name: Name,
): (...input: unknown[]) => Promise<void> {
  return async (...input) => {
    process.exitCode = (await (await load())[name](...(input as never[]))) ?? undefined;
  };
}

export function group(name: string, description: string, commands: readonly Command[]): Command {
  const parent = new Command(name).description(description);
  for (const command of commands) parent.addCommand(command);
  return parent;
}

export function repeatable(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(least: number, most = 2 ** 31 - 1): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

/** An option with a fixed set of values, in any letter case. */
export function choice(flags: string, description: string, values: readonly string[]): Option {
  return new Option(flags, description).choices(values).argParser((value) => {
    const chosen = value.toLowerCase().replaceAll("_", "-");
    if (values.includes(chosen)) return chosen;
    throw new InvalidArgumentError(`Choose from: ${values.join(", ")}.`);
  });
}

/** An option that PARLEY_<NAME> can also set, or the official command line's A2ACLI_<NAME>. */
export function fromEnvironment(flags: string, description: string): Option {
  const option = new Option(flags, description);
  const name = option.name().toUpperCase().replaceAll("-", "_");
  const [ours, official] = [`PARLEY_${name}`, `A2ACLI_${name}`];
  return option.env(official in process.env && !(ours in process.env) ? official : ours);
}

export function withOutput(command: Command): Command {
  return command
    .optionsGroup("Output:")
    .addOption(
      choice("-o, --output <format>", "how to print the result", ["text", "json", "jsonl"]).default("text"),
    )
    .option("--debug", "show the details on stderr, without credentials");
}

/** The flags that say which agent to reach, and on what terms. */
export function withAgent(command: Command): Command {
  return withOutput(
    command
      .optionsGroup("Connection:")
      .addOption(fromEnvironment("-a, --agent-card <ref>", "the agent: a host, URL, card URL or card file"))
      .addOption(fromEnvironment("--bearer <token>", "a bearer token"))
      .addOption(fromEnvironment("--api-key <key>", "an API key"))
      .addOption(fromEnvironment("--policy <file>", "a negotiation policy, in YAML or JSON"))
      .option(
        "--transport <binding>",
        "jsonrpc, rest, grpc, websocket or mqtt; repeat it in order of preference",
        repeatable,
      )
      .addOption(fromEnvironment("--a2a-version <version>", "use this protocol version: 1.0 or 0.3"))
      .option("--extension <uri>", "activate an extension (repeatable)", repeatable)
      .option("--svc-param <name:value>", "add a header or its like (repeatable)", repeatable)
      .option("--relax <rule>", "do not enforce this Part rule here (repeatable)", repeatable)
      .addOption(fromEnvironment("--timeout <duration>", "give up after this long, such as 30s or 5m")),
  );
}

/** A Part as the command line names it. */
export interface PartFlag {
  readonly kind: "text" | "file" | "data";
  readonly value: string;
  mediaType?: string;
}

/** Gathers --text, --file and --data into the one flag `parts`, in the order they were written. */
export function withParts(command: Command): Command {
  const parts: PartFlag[] = [];
  command.setOptionValue("parts", parts);
  for (const [kind, operand, description] of [
    ["text", "<text>", "add a text Part"],
    ["file", "<path|url|->", "add a file, or a link to one"],
    ["data", "<path|json|->", "add a JSON Part"],
  ] as const) {
    const add = (value: string): number => parts.push({ kind, value });
    command.option(`--${kind} ${operand}`, description, add);
    command.addOption(new Option(`--${kind}-part ${operand}`).argParser(add).hideHelp());
  }
  // One that follows no Part flag is left in the flag `mediaType`, for the operands.
  const bind = (mediaType: string, unbound?: string): string => {
    const last = parts.at(-1);
    if (last?.mediaType ?? (!last && unbound))
      throw new InvalidArgumentError("That Part has a type already.");
    if (!last) return mediaType;
    last.mediaType = mediaType;
    return unbound ?? "";
  };
  return command.option("--media-type <type>", "the media type of the Part just before it", bind);
}
