import { Downgrades } from "../../gateway/downgrades.ts";
import type { Loss } from "../../negotiation/downgrade.ts";
import { usageError } from "../failure.ts";
import { type StoreFlags, withStoredAgents } from "../stored-agents.ts";
import { confirm } from "../terminal/confirm.ts";
import { printField, printResult, remark } from "../terminal/output.ts";

export function approve(wanted: string | undefined, flags: StoreFlags & { yes?: boolean }): Promise<void> {
  return withStoredAgents(wanted, flags, async (agents) => {
    const blocked: { agent: string; losses: readonly Loss[]; downgrades: Downgrades }[] = [];
    for (const { name, store } of agents) {
      const downgrades = new Downgrades(store);
      const losses = await downgrades.blocked();
      if (losses) blocked.push({ agent: name, losses, downgrades });
    }
    if (flags.yes && blocked.length > 1) {
      const names = blocked.map(({ agent }) => agent).join(", ");
      throw usageError("Several agents have a blocked downgrade.", `With --yes, name one of them: ${names}.`);
    }

    const approved: object[] = [];
    for (const { agent, losses, downgrades } of blocked) {
      remark(
        "Blocked",
        [`The card of ${agent} has become weaker.`, ...losses.map(({ message }) => `- ${message}`)].join(
          "\n",
        ),
        "yellow",
      );
      if (!(await confirm("Accept it?", flags))) continue;
      await downgrades.approve(losses);
      approved.push({ agent, losses });
      if (flags.output === "text") printField("Approved", `${agent}. Its gateway follows within seconds.`);
    }
    printResult(flags, { approved }, () => {
      if (blocked.length === 0) remark("Note", "No downgrade is waiting for approval.");
    });
  });
}
