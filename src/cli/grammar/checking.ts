import { Command } from "commander";
import { lazily, withAgent } from "./options.ts";

/** A check is of all interfaces, which a policy can narrow, and it puts no Part through the pipeline. */
const NOT_FOR_CHECK = ["--transport", "--a2a-version", "--relax"];

export function check(): Command {
  const command = new Command("check")
    .description("test an agent on each of its bindings, and compare them")
    .argument("[agent]", "a host, URL, card URL or card file; or use -a")
    .optionsGroup("What to send:")
    .option("--read-only", "send no message and cancel nothing")
    .option("--task-id <id>", "an existing task to read through every binding")
    .option("--text <text>", "what to say to the agent, in place of a greeting")
    .option("--slow-text <text>", "what keeps it at work for long enough to be canceled")
    .optionsGroup("Reports:")
    .option("--html <file>", "write a page that needs nothing else")
    .option("--junit <file>", "write JUnit XML")
    .option("--json <file>", "write JSON");
  const shared = withAgent(new Command()).options.filter(({ long = "" }) => !NOT_FOR_CHECK.includes(long));
  for (const option of shared) {
    if (option.long === "--timeout")
      option.description = "the longest wait for one answer or task; 60s by default";
    command.addOption(option);
  }
  return command
    .optionsGroup("Output:")
    .addHelpText(
      "after",
      `
Examples:
  parley check localhost:8080
  parley check https://agent.example.com --read-only --html report.html`,
    )
    .action(lazily(() => import("../commands/check.ts"), "check"));
}
