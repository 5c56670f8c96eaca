import { startInspector } from "../../console/console.ts";
import type { PartOptions } from "../../parts/policy.ts";
import { createLogger } from "../../server/telemetry/logger.ts";
import { type AgentFlags, agentIn, credentialsIn, policyIn } from "../agent-flags.ts";
import { stopSignal, withFlagHint } from "../serving.ts";
import { printLine } from "../terminal/output.ts";

export async function inspect(
  reference: string | undefined,
  flags: AgentFlags & { readonly port?: number },
): Promise<void> {
  const stopped = stopSignal(["SIGINT", "SIGTERM", "SIGHUP"]);
  const inspector = await startInspector(agentIn(flags, reference), {
    port: flags.port,
    logger: createLogger("warn"),
    policy: await policyIn(flags),
    credentials: credentialsIn(flags),
    extensions: flags.extension,
    parts: { relax: flags.relax } as PartOptions,
  }).catch(withFlagHint);
  printLine(["bold", "Console: "], ["cyan", inspector.url]);
  printLine("Open it in a browser. Ctrl-C stops it.");
  await stopped;
  inspector.close();
}
