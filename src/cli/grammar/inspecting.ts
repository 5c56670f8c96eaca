import { Command } from "commander";
import { lazily, wholeNumber, withAgent } from "./options.ts";

/** The rest are chosen on the page. */
const FOR_INSPECT = [
  "--agent-card",
  "--bearer",
  "--api-key",
  "--policy",
  "--extension",
  "--svc-param",
  "--relax",
];

export function inspect(): Command {
  const command = new Command("inspect")
    .description("open the web console on any agent")
    .argument("[agent]", "a host, URL, card URL or card file; or use -a")
    .option(
      "--port <port>",
      "the console's port on loopback (default: 7279, or a free one)",
      wholeNumber(0, 65_535),
    );
  for (const option of withAgent(new Command()).options)
    if (FOR_INSPECT.includes(option.long ?? "")) command.addOption(option);
  return command.action(lazily(() => import("../commands/inspect.ts"), "inspect"));
}
