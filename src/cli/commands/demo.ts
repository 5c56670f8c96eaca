import { demoAgent, demoCard } from "../../demo-agent.ts";
import { startHost } from "../../server/host.ts";
import { hostOptionsFor } from "../../server/serve.ts";
import {
  drain,
  endpointRows,
  hostOverrides,
  printListening,
  printTrial,
  type ServerFlags,
  stopSignal,
  withFlagHint,
} from "../serving.ts";
import { printLine, printTable } from "../terminal/output.ts";

export async function demo(flags: ServerFlags): Promise<void> {
  const stopped = stopSignal(["SIGINT", "SIGTERM", "SIGHUP"]);
  const agent = { card: demoCard, agent: demoAgent, store: flags.store, parts: { urls: flags.urlParts } };
  const options = hostOptionsFor({ ...hostOverrides(flags), ...agent });
  // Under a plain name, `parley audit` finds its store.
  const agents = options.agents.map((hosted) => ({ ...hosted, name: "demo-agent" }));
  const host = await startHost({ ...options, agents }).catch(withFlagHint);
  printListening("Parley demo agent", host.url);
  printLine();
  printTable(host.agents.flatMap(endpointRows));
  printTrial(host.url);
  await stopped;
  await drain(host);
}
