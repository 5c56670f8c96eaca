// The grammar of the commands that run a server or look after one.
import { Command } from "commander";
import { choice, fromEnvironment, lazily, repeatable, wholeNumber, withOutput } from "./options.ts";

const STORE = "memory, a SQLite file or a postgres:// URL (default: under ./.parley)";

// No defaults here: a flag that is absent must leave the configuration file's value in force.
function withServer(command: Command): Command {
  return (
    command
      .addOption(fromEnvironment("--host <address>", "the address to listen on (default: 127.0.0.1)"))
      // No PARLEY_PORT: Kubernetes sets it, to a URL, beside any service called parley.
      .option("--port <port>", "0 takes a free one (default: 8080)", wholeNumber(0, 65_535))
      .addOption(fromEnvironment("--public-url <url>", "where callers reach it, if behind a proxy"))
      .addOption(fromEnvironment("--store <location>", STORE))
      .addOption(
        choice("--url-parts <mode>", "what to do with URL Parts; fetch by default", [
          "fetch",
          "pass",
          "deny",
        ]),
      )
      .option("--websocket", "also serve the experimental WebSocket binding")
      .option("--anonymous", "let callers without credentials in on an address other than loopback")
      .option("--debug", "log in detail")
  );
}

function withConfig(command: Command): Command {
  return command.option("-c, --config <file>", "the configuration (default: ./parley.yaml, if it exists)");
}

/** The flags that find a gateway's stored data: the same that it was started with. */
function aboutGateway(name: string, description: string): Command {
  const command = new Command(name)
    .description(description)
    .argument("[agent]", "an agent's name or URL; by default, all that this folder's gateways front");
  return withConfig(command).addOption(fromEnvironment("--store <location>", STORE));
}

export function gateway(): Command {
  const command = new Command("gateway")
    .description("front an agent on every binding, checking every Part")
    .argument("[agent-url]", "the agent; without it or a configuration, a demo agent");
  return withServer(withConfig(command))
    .option("--policy <file>", "a negotiation policy for reaching the agent, in YAML or JSON")
    .option("--no-console", "serve no web console, and no operator port unless one is configured")
    .addHelpText("after", "\nSIGHUP reloads the configuration. SIGTERM and Ctrl-C let running tasks finish.")
    .action(lazily(() => import("../commands/gateway.ts"), "gateway"));
}

export function demo(): Command {
  const command = new Command("demo").description("run an agent that echoes what it is sent");
  return withServer(command).action(lazily(() => import("../commands/demo.ts"), "demo"));
}

export function init(): Command {
  return new Command("init")
    .description("write a commented parley.yaml to start from")
    .argument("[agent-url]", "the first agent to front", "http://localhost:9999")
    .option("-c, --config <file>", "the file to write", "parley.yaml")
    .action(lazily(() => import("../commands/init.ts"), "init"));
}

export function audit(): Command {
  const command = aboutGateway("audit", "search the record of every message and its verdicts")
    .optionsGroup("Filters:")
    .option("--task-id <id>", "messages of this task")
    .option("--caller <principal>", "messages from this caller, such as key:billing or anonymous")
    .option("--rule <rule>", "messages that broke this rule, such as part.media_type_mismatch")
    .option("--hash <sha256>", "messages with a Part of this SHA-256")
    .option("--since <when>", "messages since a time, or within a duration such as 2h")
    .option("--limit <n>", "how many of the latest to show", wholeNumber(1, 100_000), 20);
  return withOutput(command).action(lazily(() => import("../commands/audit.ts"), "audit"));
}

export function approve(): Command {
  const command = aboutGateway("approve", "review and accept a blocked downgrade of a card");
  return withOutput(command.option("-y, --yes", "accept without asking")).action(
    lazily(() => import("../commands/approve.ts"), "approve"),
  );
}

export function key(): Command {
  const command = new Command("key")
    .description("make an API key, and its hash for parley.yaml")
    .argument("<name>", "who it is for")
    .option("--scope <scope>", "a scope that it holds (repeatable)", repeatable);
  return withOutput(command).action(lazily(() => import("../commands/key.ts"), "key"));
}

export function erase(): Command {
  const command = aboutGateway("delete", "delete stored tasks, files and audit records")
    .optionsGroup("What to delete:")
    .option("--task-id <id>", "this task and its audit records")
    .option("--caller <principal>", "all that belongs to this caller, files included")
    .option("--before <when>", "all that was last used before a time, or a duration ago such as 30d")
    .option("-y, --yes", "delete without asking");
  return withOutput(command).action(lazily(() => import("../commands/delete.ts"), "erase"));
}
