// The grammar of the commands that call an agent. It follows the official A2A command line's.
import { Command, Option } from "commander";
import {
  choice,
  fromEnvironment,
  group,
  lazily,
  repeatable,
  wholeNumber,
  withAgent,
  withOutput,
  withParts,
} from "./options.ts";

const CARD_REFERENCE = "a host, URL, card URL or card file; or use -a";
const STATES = [
  "submitted",
  "working",
  "input-required",
  "auth-required",
  "completed",
  "failed",
  "canceled",
  "rejected",
];

function history(): Option {
  return new Option("--history <n>", "show this many of the latest messages").argParser(wholeNumber(0));
}

export function send(): Command {
  const command = new Command("send")
    .description("send a message and show the result")
    .argument("[text...]", "the message's text, or - to read it from stdin")
    .optionsGroup("Message:");
  withParts(command)
    .option("--task-id <id>", "continue a task that waits for input")
    .option("--context-id <id>", "start a new task in this context")
    .option("--metadata <json>", "a JSON object to attach to the message")
    .option("--accept <media-type>", "an output type that you can use (repeatable)", repeatable)
    .optionsGroup("Result:")
    .option("--stream", "show events as they arrive")
    .addOption(new Option("--async", "give the task's id without waiting").conflicts(["stream", "wait"]))
    .addOption(new Option("--wait", "wait for the result, which is the default").hideHelp())
    .addOption(history());
  return withAgent(command)
    .addHelpText(
      "after",
      `
Examples:
  parley send -a localhost:8080 "hello"
  parley send -a localhost:8080 --stream "Summarise this" --file report.pdf
  parley send -a localhost:8080 --data order.json -o json`,
    )
    .action(lazily(() => import("../commands/send.ts"), "send"));
}

export function chat(): Command {
  const command = new Command("chat")
    .description("hold a conversation, one message for each line")
    .option("--task-id <id>", "begin by answering this task")
    .option("--context-id <id>", "carry on in this context");
  return withAgent(command).action(lazily(() => import("../commands/chat.ts"), "chat"));
}

function aboutTask(name: string, description: string): Command {
  return new Command(name).description(description).argument("<task-id>", "the task");
}

function pushConfig(): Command {
  const load = (): Promise<typeof import("../commands/push-config.ts")> =>
    import("../commands/push-config.ts");
  const commands = [
    aboutTask("create", "have a task's events posted to a webhook")
      .requiredOption("--url <url>", "the webhook")
      .option("--id <id>", "a name for this config")
      .addOption(fromEnvironment("--webhook-token <token>", "a token that deliveries carry"))
      .addOption(fromEnvironment("--webhook-auth <header>", 'their Authorization, such as "Bearer abc"'))
      .action(lazily(load, "create")),
    aboutTask("get", "show a webhook").argument("<config-id>", "the config").action(lazily(load, "get")),
    aboutTask("list", "list a task's webhooks").action(lazily(load, "list")),
    aboutTask("delete", "remove a webhook")
      .argument("<config-id>", "the config")
      .action(lazily(load, "remove")),
  ];
  return group("push-config", "manage a task's webhooks", commands.map(withAgent));
}

export function task(): Command {
  const load = (): Promise<typeof import("../commands/task.ts")> => import("../commands/task.ts");
  const commands = [
    aboutTask("get", "show a task and its artifacts")
      .option("--wait", "wait until it ends or needs input")
      .addOption(history())
      .action(lazily(load, "get")),
    new Command("list")
      .description("list tasks, newest first")
      .option("--context-id <id>", "only those of this context")
      .addOption(choice("--status <state>", "only those in this state", STATES))
      .option("--since <when>", "only those changed since a time, or within a duration such as 2h")
      .option("--limit <n>", "the size of a page", wholeNumber(1, 100))
      .option("--page-token <token>", "the page to show")
      .action(lazily(load, "list")),
    aboutTask("cancel", "cancel a task").action(lazily(load, "cancel")),
    aboutTask("subscribe", "follow a task until it ends or needs input")
      .option("--stream", "with -o json, print each event and not only the final task")
      .action(lazily(load, "subscribe")),
    aboutTask("download", "save a task's artifacts as files")
      .option("-d, --dir <folder>", "where to save them; nothing is overwritten", ".")
      .option("--artifact <id|name>", "only this artifact (repeatable)", repeatable)
      .action(lazily(() => import("../commands/download.ts"), "download")),
  ];
  return group("task", "get, list, cancel, follow and download tasks", [
    ...commands.map(withAgent),
    pushConfig(),
  ]);
}

export function card(): Command {
  const load = (): Promise<typeof import("../commands/card.ts")> => import("../commands/card.ts");
  const about = (name: string, description: string): Command =>
    new Command(name).description(description).argument("[card]", CARD_REFERENCE);
  const commands = [
    about("get", "show what an agent offers")
      .option("--extended", "get the card that signed-in callers see")
      .option("--validate", "also lint the card, and fail if it has errors")
      .action(lazily(load, "get")),
    about("lint", "find the faults in a card")
      .option("--strict", "fail on warnings too")
      .action(lazily(load, "lint")),
    about("sign", "print a card with a signature added")
      .requiredOption("--key <file>", "a private key, as PEM or JWK")
      .option("--kid <id>", "the key's id; by default its thumbprint")
      .option("--jku <url>", "where your public keys are published")
      .action(lazily(load, "sign")),
    about("verify", "check a card's signature against keys that you trust")
      .option("--key <file>", "a public key, as PEM, JWK or JWK set (repeatable)", repeatable)
      .option("--key-set <url>", "the URL of a JWK set (repeatable)", repeatable)
      .action(lazily(load, "verify")),
  ];
  return group("card", "get, lint, sign and verify agent cards", commands.map(withAgent));
}

export function negotiate(): Command {
  const command = new Command("negotiate")
    .description("show on what terms an agent would be reached, and why")
    .argument("[card]", CARD_REFERENCE)
    .optionsGroup("What the job needs:")
    .option("--input <media-type>", "the agent must take this (repeatable)", repeatable)
    .option("--accept <media-type>", "the agent must give one of these (repeatable)", repeatable)
    .option("--skill <id>", "hold the job to this skill's modes and security")
    .option("--feature <name>", "streaming, pushNotifications or extendedAgentCard (repeatable)", repeatable);
  return withAgent(command).action(lazily(() => import("../commands/negotiate.ts"), "negotiate"));
}

export function part(): Command {
  const check = new Command("check")
    .description("show what the Part pipeline makes of a file, stage by stage")
    .argument("[files...]", "files or URLs to check");
  withParts(check)
    .option("-a, --agent-card <ref>", "also hold them to this agent's input modes")
    .option("-c, --config <file>", "use the Part policy of this gateway configuration")
    .option("--agent <name>", "which of its agents, if it has several")
    .action(lazily(() => import("../commands/part.ts"), "check"));
  return group("part", "check files as a gateway would", [withOutput(check)]);
}
